"""The calls that check a case: which kinds of values it gets, and from which seed."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from conformance.layers.case import Case
from conformance.layers.dtypes import Array, round_to
from conformance.layers.geometry import Operands
from conformance.layers.values import MAKERS, output_gradient

KINDS = tuple(MAKERS)
WRITTEN = "written"  # in place of a kind, where the case gives every value
# For the gradients: the kind of the operands, and of the output's gradient.
_BACKWARD = {
    "integers-backward": "integers",
    "sparse-backward": "sparse",
    "signed-backward": "signed",
    "positive-backward": "positive",
    "nan-backward": "signed",
    "small-backward": "signed",
}
BACKWARD_KINDS = tuple(_BACKWARD)
ALL_KINDS = (*KINDS, *BACKWARD_KINDS)
_CHEAP = 3e5  # the work up to which a case gets every backward kind, and not just the first two


class Call(NamedTuple):
    kind: str
    operands: Operands
    upstream: Array | None = None  # the output's gradient, in a call for the gradients


def kinds_of(case: Case) -> tuple[str, ...]:
    """The kind of data in each call that checks `case`."""
    if not case.geometry.valid:
        forward = tuple(kind for kind in case.data or () if kind in KINDS)
        return (WRITTEN,) if case.fully_written else forward or KINDS[:1]
    if case.fully_written:
        asked = case.data or (WRITTEN, "signed-backward")
        return tuple(dict.fromkeys(kind if kind in _BACKWARD else WRITTEN for kind in asked))
    return case.data or (ALL_KINDS if case.geometry.work <= _CHEAP else ALL_KINDS[: len(KINDS) + 2])


def supply(case: Case, seed: int, kinds: Iterable[str] | None = None) -> Iterator[Call]:
    """The values for each call of the case, or for those of `kinds`.

    They depend on the shapes, the dtype, the kind and the seed alone. Layers that differ only in
    a parameter therefore get the same values, which a cache may mistake for the same call.
    """
    geometry = case.geometry
    shapes = zlib.crc32(repr((geometry.input_shape, geometry.weight_shape)).encode())
    bits = np.random.PCG64([seed if case.seed is None else case.seed, shapes])
    start, rng = bits.state, Generator(bits)
    written = case.input, case.weight, case.bias
    for kind in kinds_of(case) if kinds is None else kinds:
        bits.state = start
        if kind not in ("integers", "nudged", WRITTEN):  # the first two begin with the same draw
            bits.advance(ALL_KINDS.index(kind) << 64)
        maker = MAKERS.get(_BACKWARD.get(kind, kind))
        made = maker(geometry, rng) if maker else [np.empty(0)] * 3
        x, w, b = (
            round_to(geometry.dtype, tensor) if given is None else given
            for tensor, given in zip(made, written, strict=True)
        )
        upstream = output_gradient(kind, geometry, rng) if kind in _BACKWARD else None
        yield Call(kind, Operands(x, w, b if geometry.bias else None), upstream)
