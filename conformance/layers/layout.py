"""Layouts: named orders of axes, and the one permutation between any two."""

from typing import NamedTuple

import numpy as np

from conformance.errors import UsageError
from conformance.layers.dtypes import Array
from conformance.layers.ops import Op
from conformance.reference import Shape


def spatial_axes(count: int) -> str:
    return "DHW"[3 - count :] if count > 0 else ""


def data_axes(op: Op, ndim: int) -> str:
    """The canonical layout of an input or output."""
    if op.name == "linear":
        return "N" + spatial_axes(min(ndim - 2, 3)) + "C" if ndim > 1 else "C"
    return "NC" + spatial_axes(op.rank or min(ndim - 2, 3))


def weight_axes(op: Op) -> str:
    """The canonical layout of a weight."""
    return ("IO" if op.transposed else "OI") + spatial_axes(op.rank)


def permutation(source: str, target: str) -> Shape:
    if sorted(source) != sorted(target):
        raise UsageError(f"layout {source!r} must name the axes {target}, each once, in any order")
    return tuple(source.index(axis) for axis in target)


def relayout(array: Array, source: str | None, target: str | None) -> Array:
    """`array` with its axes moved. No layout on either side means that it stays as it is."""
    if source is None or target is None:
        return array
    order = permutation(source, target)
    if array.ndim != len(order):
        raise UsageError(f"layout {source!r} names {len(order)} axes, not {array.ndim}")
    return np.transpose(array, order)


class Layouts(NamedTuple):
    """How someone else orders an op's tensors. None is the canonical order."""

    op: Op
    input: str | None = None
    weight: str | None = None
    output: str | None = None  # by default the input's if it has as many axes; empty for canonical

    def read_input(self, x: Array) -> Array:
        if self.op.name == "linear" and self.input and x.ndim > 2 and self.input[-1] != "C":
            raise UsageError(f"layout {self.input!r} is ambiguous: linear acts on the last axis")
        return relayout(x, self.input, data_axes(self.op, x.ndim))

    def write_input(self, x: Array) -> Array:
        return relayout(x, data_axes(self.op, x.ndim), self.input)

    def read_weight(self, w: Array, input_shape: Shape) -> Array:
        """`input_shape` is the input's as written."""
        w = relayout(w, self.weight, weight_axes(self.op))
        return self._columns(w, input_shape, self.input, data_axes(self.op, len(input_shape)))

    def write_weight(self, w: Array, input_shape: Shape) -> Array:
        """`input_shape` is the canonical input's."""
        w = self._columns(w, input_shape, data_axes(self.op, len(input_shape)), self.input)
        return relayout(w, weight_axes(self.op), self.weight)

    def read_output(self, y: Array) -> Array:
        return relayout(y, self._output_layout(y), data_axes(self.op, y.ndim))

    def write_output(self, y: Array) -> Array:
        return relayout(y, data_axes(self.op, y.ndim), self._output_layout(y))

    def _output_layout(self, y: Array) -> str | None:
        inherited = self.input if self.input and len(self.input) == y.ndim else None
        return inherited if self.output is None else self.output or None

    def _columns(self, w: Array, shape: Shape, source: str | None, target: str | None) -> Array:
        """After a flatten, the weight's columns follow the input's axes wherever they move."""
        if self.op.name != "flatten_linear" or source is None or target is None:
            return w
        sample = [size for axis, size in zip(source, shape, strict=True) if axis != "N"]
        if w.shape[1:] != (np.prod(sample),):
            return w  # no such layer exists, which its geometry will say
        rows = w.reshape(len(w), *sample)
        source, target = ("N" + layout.replace("N", "") for layout in (source, target))
        return relayout(rows, source, target).reshape(w.shape)
