"""Names the mistake behind wrong values, by making each mistake and comparing."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from conformance.layers.case import Case
from conformance.layers.data import supply
from conformance.layers.dtypes import Array
from conformance.layers.geometry import Geometry, Operands
from conformance.reference import PADDING_MODES, Shape
from conformance.verdicts.checking import Check
from conformance.verdicts.verdict import Expectation

_AFFORDABLE = 3e6  # the work of a case on which every mistake is tried


def causes(witnesses: Sequence[tuple[Case, Check]], exact_on_integers: bool) -> list[str]:
    """Mistakes coincide on a shrunk case, so later witnesses narrow down what the first shows."""
    names: list[str] = []
    for index, (case, check) in enumerate(witnesses):
        if index == 0 or (names and case.geometry.work < _AFFORDABLE):
            assert isinstance(check.output, np.ndarray)
            found = _reproducing(case.geometry, next(supply(case, 0))[1], check.output)
            names = found if index == 0 else [name for name in names if name in found] or names
    if not names and exact_on_integers and witnesses[0][1].verdict.symptom == "imprecise":
        return ["reduced-precision"]
    return names


def _reproducing(geometry: Geometry, operands: Operands, y: Array) -> list[str]:
    def fits(layer: Geometry, given: Operands, output: Array) -> bool:
        return layer.valid and not Expectation(layer, given).judge(output).symptom

    if geometry.work > 100 * _AFFORDABLE:
        return []
    x, w, b = operands
    names = [name for name, other in _parameters(geometry) if fits(other, operands, y)]
    names += [name for name, v in _inputs(geometry, x) if fits(geometry, Operands(v, w, b), y)]
    names += [name for name, v in _weights(geometry, w) if fits(geometry, Operands(x, v, b), y)]
    names += ["bias" for v in _biases(geometry, b) if fits(geometry, Operands(x, w, v), y)]
    names += [name for name, v in _outputs(geometry, y) if fits(geometry, operands, v)]
    return sorted(set(names))


def _misread(tensor: Array, order: Shape) -> Iterator[Array]:
    """Its memory taken for another layout, and another layout's taken for it."""
    yield tensor.transpose(order).reshape(tensor.shape)
    yield tensor.reshape([tensor.shape[axis] for axis in order]).transpose(np.argsort(order))


def _channels_last(tensor: Array) -> Iterator[Array]:
    if tensor.ndim > 1:
        yield from _misread(tensor, (0, *range(2, tensor.ndim), 1) if tensor.ndim > 2 else (1, 0))


def _regrouped(tensor: Array, axis: int, groups: int) -> Iterator[Array]:
    """Channels interleaved either way, the groups reversed, or the first group for all."""
    if groups > 1:
        channels = np.arange(tensor.shape[axis]).reshape(groups, -1)
        dealt, first = channels.T.ravel(), np.tile(channels[0], groups)
        for order in (dealt, np.argsort(dealt), channels[::-1].ravel(), first):
            yield tensor.take(order, axis)


def _parameters(geometry: Geometry) -> Iterator[tuple[str, Geometry]]:
    if not geometry.rank:
        return
    pads, extra = geometry.pads, geometry.explicit_parameters.get("output_padding", 0)
    moves = [[pair[::-1] for pair in pads], [(sum(pair), 0) for pair in pads]]
    for moved in (*moves, [(0, sum(pair)) for pair in pads]):
        yield "padding-side", geometry.but(padding=moved, output_padding=extra)
    for mode in () if geometry.transposed else PADDING_MODES:
        yield "padding-mode", geometry.but(padding_mode=mode)


def _inputs(geometry: Geometry, x: Array) -> Iterator[tuple[str, Array]]:
    if geometry.op == "flatten_linear":
        backwards = _misread(x, (0, *range(x.ndim - 1, 0, -1)))
        yield from (("flatten-order", other) for other in (*_channels_last(x), *backwards))
    else:
        yield from (("input-layout", other) for other in _channels_last(x))
        yield from (("group-order", other) for other in _regrouped(x, 1, geometry.groups))


def _weights(geometry: Geometry, w: Array) -> Iterator[tuple[str, Array]]:
    taps = tuple(range(2, w.ndim))
    for count in range(1, len(taps) + 1):
        yield from (("kernel-flipped", np.flip(w, axes)) for axes in combinations(taps, count))
    for order in permutations(taps):
        yield from (("kernel-axes-swapped", other) for other in _misread(w, (0, 1, *order)))
    for order in ((1, 0, *taps), (*taps, 1, 0), (*taps, 0, 1), (0, *taps, 1), (1, *taps, 0)):
        yield from (("weight-layout", other) for other in _misread(w, order))
    yield from (("group-order", other) for other in _regrouped(w, 0, geometry.groups))


def _biases(geometry: Geometry, b: Array | None) -> Iterator[Array]:
    if b is not None:
        factors = {0, -1, 2, geometry.groups, geometry.terms, int(np.prod(geometry.kernel))}
        yield from (b * factor for factor in factors)
        yield from (b[::-1], np.full_like(b, b[0]), *_regrouped(b, 0, geometry.groups))


def _outputs(geometry: Geometry, y: Array) -> Iterator[tuple[str, Array]]:
    yield from (("output-layout", other) for other in _channels_last(y))
    yield from (("group-order", other) for other in _regrouped(y, 1, geometry.groups))
