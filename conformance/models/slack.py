"""Whether two tensors hold the same values but for rounding, in the same order or in another."""

from collections.abc import Iterator
from itertools import permutations
from math import prod
from typing import NamedTuple

import numpy as np

from conformance.layers.dtypes import Array
from conformance.reference import Shape

# The largest of many errors varies more from run to run than their root mean square does.
_PEAK_MARGIN = 4


class Slack(NamedTuple):
    rms: float
    peak: float

    @classmethod
    def measured(cls, true: Array, shaken: Array, share: float, least: float) -> "Slack":
        """What shaking moved it by, and a `share` of its own size, and `least`."""
        moved, size = errors(true, shaken), np.abs(_wide(true))
        if not np.isfinite(moved.max(initial=0) + size.max(initial=0)):
            moved, size = moved[np.isfinite(moved)], size[np.isfinite(size)]
        peak = float(moved.max(initial=0)) + share * float(size.max(initial=0)) + least
        return cls(rms(moved) + share * rms(size) + least, _PEAK_MARGIN * peak)

    def allows(self, one: Array, other: Array) -> bool:
        if one.shape != other.shape:
            return False
        error = errors(one, other)
        return bool(error.max(initial=0) <= self.peak and rms(error) <= self.rms)


def _wide(values: Array) -> Array:
    return values if values.dtype in (np.float32, np.float64) else values.astype(np.float32)


def errors(one: Array, other: Array) -> Array:
    with np.errstate(all="ignore"):
        error = np.atleast_1d(np.abs(_wide(one) - _wide(other)))
    if not np.isfinite(error).all():
        error[np.isnan(error)] = np.inf
        error[(one == other) | (np.isnan(_wide(one)) & np.isnan(_wide(other)))] = 0
    return error


def rms(values: Array) -> float:
    flat = _wide(values).ravel("K")
    return float(np.sqrt(np.einsum("i,i->", flat, flat, dtype=np.float64) / max(flat.size, 1)))


def rearranged(true: Array, like: Array, slack: Slack) -> Array | None:
    """`true` in the order and shape of `like`, if they hold the same values to within `slack`.

    Values that are too close to tell apart may change places, which is rounding too.
    """
    if true.size != like.size or abs(rms(true) - rms(like)) > slack.rms:
        return None
    wanted = np.sort(_wide(true), axis=None)
    if not slack.allows(wanted, np.sort(_wide(like), axis=None)):
        return None
    result = np.empty(like.size, like.dtype)
    result[np.argsort(_wide(like), axis=None)] = wanted
    return result.reshape(like.shape)


class Flattening(NamedTuple):
    """Columns that were flattened from `axes`, and are flattened again in this `order`."""

    axes: Shape
    order: Shape

    def __call__(self, rows: Array) -> Array:
        moved = rows.reshape(-1, *self.axes).transpose(0, *(1 + axis for axis in self.order))
        return moved.reshape(rows.shape)


def flattening(true: Array, other: Array, slack: Slack) -> Flattening | None:
    """How the last axis of `true` becomes that of `other`, if by moving two or three axes."""
    if true.size != other.size or true.shape[-1] != other.shape[-1] or not true.size:
        return None
    true, other = (_wide(t).reshape(-1, t.shape[-1]) for t in (true, other))
    probes = np.argsort(np.abs(other[0]))[-16:]  # which settle most candidates
    for count in (2, 3):
        for axes in _factors(true.shape[1], count):
            for order in [*permutations(range(count))][1:]:
                probed = true[0].reshape(axes).transpose(order).flat[probes]
                found = Flattening(axes, order)
                near = (np.abs(probed - other[0, probes]) <= slack.peak).all()
                if near and slack.allows(found(true), other):
                    return found
    return None


def _factors(number: int, count: int, chosen: Shape = ()) -> Iterator[Shape]:
    rest = number // prod(chosen)
    if count == 1:
        yield (*chosen, rest)
        return
    candidates = np.arange(2, rest // 2 + 1)
    for size in candidates[rest % candidates == 0]:
        yield from _factors(number, count - 1, (*chosen, int(size)))
