"""Each result of a layer as sums of products of two tensors, which is all a verdict needs."""

from math import prod
from typing import Protocol

import numpy as np

from conformance import reference
from conformance.layers.dtypes import Array
from conformance.layers.geometry import Geometry, Operands
from conformance.reference import Shape

OUTPUT = "output"
GRADIENTS = ("input-gradient", "weight-gradient", "bias-gradient")
RESULTS = (OUTPUT, *GRADIENTS)


class Sums(Protocol):
    """Each sample meets each filter. A `Geometry` is this for its own output."""

    @property
    def dtype(self) -> str: ...

    @property
    def result_shape(self) -> Shape: ...

    @property
    def copies(self) -> Array | None:
        """How many finished sums are added up for each position, if that is ever several."""

    def evaluate(self, x: Array, w: Array) -> Array:
        """The reference, as `[sample, filter, position]`."""

    def by_channel(self, y: Array) -> Array:
        """A result as `[sample, filter, position]`."""

    def samples(self, x: Array) -> Array:
        """The first tensor as `[sample, group, channel, cell]`."""

    def filters(self, w: Array) -> Array:
        """The second tensor as `[filter, term]`."""


class _InputGradient:
    """The output's gradient meets the weight."""

    def __init__(self, layer: Geometry) -> None:
        self.layer, self.dtype, self.result_shape = layer, layer.dtype, layer.input_shape
        self.copies: Array | None = None
        if layer.padding_mode != "zeros":
            padded = (n + sum(pair) for n, pair in zip(layer.size, layer.pads, strict=True))
            self.copies = reference.fold_padding(np.ones((1, 1, *padded)), layer.plan).ravel()

    def evaluate(self, x: Array, w: Array) -> Array:
        layer = self.layer
        if not layer.rank:
            return self.by_channel(reference.linear(x.reshape(layer.batch, len(w)), w.T))
        shape, plan = layer.input_shape, layer.plan
        return self.by_channel(reference.input_gradient(x, w, shape, plan, layer.transposed))

    def by_channel(self, y: Array) -> Array:
        return y.reshape(self.layer.batch, self.layer.in_channels, prod(self.layer.size))

    def samples(self, x: Array) -> Array:
        layer, x = self.layer, self.layer.by_channel(x)
        if not layer.rank:
            return x.reshape(layer.batch, 1, 1, layer.out_channels)
        return x.reshape(layer.batch, layer.groups, layer.out_channels // layer.groups, x.shape[2])

    def filters(self, w: Array) -> Array:
        if not self.layer.transposed:
            w = np.swapaxes(w.reshape(self.layer.groups, -1, *w.shape[1:]), 1, 2)
        return w.reshape(self.layer.in_channels, -1)


class _WeightGradient:
    """The input meets the output's gradient, or the other way round for a transposed layer.

    The sums run over the batch, so here a channel is a sample and a sample is a channel.
    """

    copies = None

    def __init__(self, layer: Geometry, result_shape: Shape) -> None:
        self.layer, self.dtype, self.result_shape = layer, layer.dtype, result_shape

    def evaluate(self, x: Array, w: Array) -> Array:
        layer = self.layer
        if not layer.rank:
            return self.by_channel(self.filters(w) @ x.reshape(layer.batch, layer.terms))
        x, dy = (w, x) if layer.transposed else (x, w)
        shape, plan = layer.weight_shape, layer.plan
        return self.by_channel(reference.weight_gradient(x, dy, shape, plan, layer.transposed))

    def by_channel(self, y: Array) -> Array:
        return y.reshape(*self.layer.weight_shape[:2], -1).swapaxes(0, 1)

    def samples(self, x: Array) -> Array:
        layer, channels = self.layer, self.layer.weight_shape[1]
        if not layer.rank:
            return x.reshape(layer.batch, 1, 1, channels).transpose(3, 1, 2, 0)
        return x.reshape(layer.batch, layer.groups, channels, prod(x.shape[2:])).swapaxes(0, 2)

    def filters(self, w: Array) -> Array:
        layer, count = self.layer, self.layer.weight_shape[0]
        positions = prod(w.shape[2:]) if layer.rank else 1
        by_sample = w.reshape(layer.batch, count, positions)
        return by_sample.swapaxes(0, 1).reshape(count, layer.batch * positions)


def sums_of(
    result: str, layer: Geometry, operands: Operands, upstream: Array | None
) -> tuple[Sums, Operands]:
    """One of `RESULTS`, and its operands. `upstream` is the output's gradient."""
    if result == OUTPUT:
        return layer, operands
    assert upstream is not None
    x, w, _ = operands
    if result == "input-gradient":
        return _InputGradient(layer), Operands(upstream, w, None)
    if result == "weight-gradient":
        pair = (upstream, x) if layer.transposed else (x, upstream)
        return _WeightGradient(layer, layer.weight_shape), Operands(*pair, None)
    # A bias is the weight of an input that is all ones.
    rows = layer.by_channel(upstream).swapaxes(1, 2).reshape(-1, layer.out_channels)
    ones = Geometry("linear", (len(rows), 1), (layer.out_channels, 1), dtype=layer.dtype)
    return _WeightGradient(ones, (layer.out_channels,)), Operands(np.ones(len(rows)), rows, None)
