"""How the mistakes in the table are made."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from conformance.findings.evidence import Evidence
from conformance.layers.dtypes import DTYPES, Array, round_to
from conformance.layers.geometry import Geometry
from conformance.layers.layout import permutation
from conformance.layers.sums import OUTPUT
from conformance.reference import NUMPY_MODES

# Makes a mistake: returns the call as the kernel took it, or None where it cannot be made.
Blunder = Callable[[Evidence], Evidence | None]


def changing(names: str | Sequence[str], change: Callable[[Array], Array]) -> Blunder:
    def make(e: Evidence) -> Evidence | None:
        tensors = {
            name: getattr(e, name) for name in ([names] if isinstance(names, str) else names)
        }
        if any(tensor is None for tensor in tensors.values()) or not e.well_shaped:
            return None
        return e.but(**{name: change(tensor) for name, tensor in tensors.items()})

    return make


def misreading(name: str, axes: str, held: str, read: str) -> Blunder:
    """The tensor's memory, in the order `held`, is taken for the order `read`."""

    def make(e: Evidence) -> Evidence | None:
        tensor, shape = getattr(e, name), e.shape_of(name)
        if tensor.ndim != len(axes) or tensor.size != prod(shape):
            return None
        memory = tensor.transpose(permutation(axes, held))
        taken = [shape[axis] for axis in permutation(axes, read)]
        if tensor.shape != shape and list(memory.shape) != taken:
            return None
        return e.but(**{name: memory.reshape(taken).transpose(permutation(read, axes))})

    return make


# From the channels as `[group, channel in the group]` to the order that a mistake gives them.
CHANNEL_ORDERS: dict[str, Callable[[Array], Array]] = {
    "channels dealt to the groups in turn": lambda c: c.reshape(c.shape[::-1]).T,
    "the groups' channels interleaved": lambda c: c.T,
    "the groups in reverse order": lambda c: c[::-1],
    "the first group's channels for every group": lambda c: np.tile(c[0], len(c)),
}


def regrouping(order: Callable[[Array], Array], *names: str) -> Blunder:
    def make(e: Evidence) -> Evidence | None:
        groups, changes = e.geometry.groups, {}
        if groups == 1 or not e.well_shaped:
            return None
        for name in names:
            if (tensor := getattr(e, name)) is not None:
                axis = int(name in ("input", "output"))
                channels = order(np.arange(tensor.shape[axis]).reshape(groups, -1)).ravel()
                if tensor is e.observed and len(set(channels)) < len(channels):
                    return None  # dropping part of a result would explain any fault in it
                changes[name] = tensor.take(channels, axis)
        return e.but(**changes)

    return make


def _explicit(g: Geometry, **changes: Any) -> Geometry:
    spelt_out = {k: v for k, v in g.explicit_parameters.items() if k != "output_shape"}
    return g.but(**(spelt_out | changes))


def setting(name: str, value: Callable[[Geometry], object]) -> Blunder:
    return lambda e: e.but(geometry=_explicit(e.geometry, **{name: value(e.geometry)}))


def stepping(
    e: Evidence, name: str, change: Callable[[tuple[int, ...]], object]
) -> Evidence | None:
    """Another stride or dilation. The kernel may still fill an output of the right shape."""
    other = e.but(geometry=_explicit(e.geometry, **{name: change(getattr(e.geometry, name))}))
    if other.well_shaped or not e.well_shaped or e.geometry.transposed:
        return other
    g = other.geometry
    axes = zip(e.output.shape[2:], g.stride, g.span, g.size, g.pads, strict=True)
    pads = [(before, (n - 1) * s + span - size - before) for n, s, span, size, (before, _) in axes]
    return _padded(other, pads)


def gathered(e: Evidence) -> Evidence | None:
    g = e.geometry
    axes = zip(g.pads, np.subtract(g.span, g.kernel).tolist(), strict=True)
    pads = [(before - gaps // 2, after - (gaps + 1) // 2) for (before, after), gaps in axes]
    return _padded(e.but(geometry=_explicit(g, dilation=1)), pads)


def _padded(e: Evidence, pads: Sequence[tuple[int, int]]) -> Evidence | None:
    """With this padding, where less than none cuts cells off the input."""
    g, kept = e.geometry, [(max(before, 0), max(after, 0)) for before, after in pads]
    if kept == list(pads):
        return e.but(geometry=_explicit(g, padding=kept))
    if g.transposed or e.result == "input-gradient":
        return None
    x = e.input[:, :, *(slice(max(-before, 0), min(after, 0) or None) for before, after in pads)]
    return e.but(input=x, geometry=_explicit(g, padding=kept, input_shape=x.shape))


def shifted(e: Evidence, move: Callable[[int, int], int], axes: Sequence[int]) -> Evidence | None:
    """As much padding, with `move(before, after)` of it before."""
    pads = list(e.geometry.pads)
    for axis in axes:
        before = move(*pads[axis])
        pads[axis] = before, sum(pads[axis]) - before
    return _padded(e, pads)


def centred(e: Evidence) -> Evidence | None:
    g = e.geometry
    if g.padding not in ("same", "same_lower"):
        return None
    totals = [k - (n - 1) % s - 1 for n, k, s in zip(g.size, g.span, g.stride, strict=True)]
    befores = [int((total + (g.padding == "same_lower")) / 2) for total in totals]
    return _padded(e, [(b, total - b) for b, total in zip(befores, totals, strict=True)])


def filled(e: Evidence, mode: str) -> Evidence | None:
    g = e.geometry
    if mode != "symmetric" and (other := g.but(padding_mode=mode)).valid:
        return e.but(geometry=other)
    if e.result == "input-gradient":
        return None
    x = np.pad(e.input, ((0, 0), (0, 0), *g.pads), NUMPY_MODES.get(mode, mode))
    return e.but(input=x, geometry=g.but(input_shape=x.shape, padding=0, padding_mode="zeros"))


def half_filled(e: Evidence, mode: str, side: int) -> Evidence | None:
    """One side only, as negative or clamped indices leave it. The other has zeros."""
    g = e.geometry
    if e.result == "input-gradient":
        return None
    done = [(before, 0) if side == 0 else (0, after) for before, after in g.pads]
    x = np.pad(e.input, ((0, 0), (0, 0), *done), NUMPY_MODES.get(mode, mode))
    rest = np.subtract(g.pads, done).tolist()
    return e.but(input=x, geometry=g.but(input_shape=x.shape, padding=rest, padding_mode="zeros"))


def _bias_terms(e: Evidence) -> tuple[Array, Array] | None:
    """The bias that each output should hold, and what it holds besides its products."""
    if e.bias is None or e.result != OUTPUT or not e.well_shaped or not e.output.size:
        return None
    limits = e.expectation.limits
    held = e.geometry.by_channel(e.output).astype(np.float64) - limits.products
    return np.broadcast_to(e.bias.astype(np.float64)[:, None], held.shape), held


def _holding(e: Evidence, held: Array, term: Array | float) -> Evidence:
    """Excuses the outputs that hold `term` in place of their bias."""
    limit = e.expectation.limits.direct + 4 * DTYPES[e.geometry.dtype].roundoff * np.abs(term)
    return e.excusing(e.expectation.as_result(np.abs(held - term) <= limit))


def bias_multiplied(e: Evidence) -> Evidence | None:
    if not (terms := _bias_terms(e)) or not terms[0].any():
        return None
    due, held = terms
    times = np.rint((held * due).sum() / np.square(due).sum())
    # Whole numbers lie too close together for a large one to mean anything.
    if not 2 <= times <= max(e.geometry.terms + 1, e.geometry.groups, e.geometry.batch, 4):
        return None
    assert e.bias is not None
    return e.but(bias=e.bias.astype(np.float64) * times)


def bias_partly_dropped(e: Evidence) -> Evidence | None:
    return _holding(e, terms[1], 0) if (terms := _bias_terms(e)) else None


def bias_repeated_unevenly(e: Evidence) -> Evidence | None:
    """A whole number of times in each output, which proves nothing of integers or coarse types."""
    if not (terms := _bias_terms(e)) or e.expectation.limits.integral:
        return None
    due, held = terms
    if np.median(e.expectation.limits.direct / np.abs(due)) > 1e-3:
        return None
    return _holding(e, held, due * np.rint(held / due).clip(0, e.geometry.terms + 1))


def bias_across(e: Evidence) -> Evidence | None:
    """Broadcast along the last axis or over the flat output, in place of the channels."""
    if not (terms := _bias_terms(e)):
        return None
    assert e.bias is not None
    held, b = terms[1], e.bias.astype(np.float64)
    by_cell, by_sample = np.resize(b, held.shape), np.resize(b, len(held))[:, None, None]
    by_column = e.geometry.by_channel(np.resize(b, e.output.shape[-1]) + np.zeros(e.output.shape))
    tried = (_holding(e, held, term) for term in (by_column, by_cell, by_sample))
    return next((other for other in tried if not other.wrong.any()), None)


def cut(tensor: Array, bits: int, rounding: Callable[[Array], Array]) -> Array:
    mantissa, exponent = np.frexp(tensor.astype(np.float64))
    return np.asarray(np.ldexp(rounding(mantissa * 2**bits), exponent - bits)).astype(tensor.dtype)


def through(dtype: str) -> Callable[[Array], Array]:
    return lambda t: round_to(dtype, t.astype(np.float64)).astype(np.float64).astype(t.dtype)


def _has_only(tensor: Array, bits: int) -> bool:
    head = tensor.flat[:64]  # which settles most
    return all(np.array_equal(cut(t, bits, np.trunc), t, equal_nan=True) for t in (head, tensor))


def result_cut(e: Evidence, bits: int, rounding: Callable[[Array], Array]) -> Evidence | None:
    if not e.well_shaped or not _has_only(e.observed, bits):
        return None
    true, limits = e.bounds[0], e.expectation.limits
    # What the sum could be before its last rounding.
    slack = e.expectation.as_result((limits.terms + 1) * limits.roundoff * limits.magnitude)
    low, high = (cut(true + side * slack, bits, rounding) for side in (-1, 1))
    y = e.observed.astype(np.float64)
    return e.excusing((low <= y) & (y <= high))


def computed_in(e: Evidence, dtype: str) -> Evidence | None:
    """The result has that type's bits, and errors that sums made in it would."""
    narrow = DTYPES[dtype]
    if narrow.bits >= DTYPES[e.geometry.dtype].bits or not e.well_shaped:
        return None
    if e.expectation.limits.integral or not _has_only(e.observed, narrow.bits):
        return None
    limit = e.expectation.as_result(3 * e.expectation.limits.summed_with(narrow.roundoff))
    return e.excusing(np.abs(e.observed.astype(np.float64) - e.bounds[0]) <= limit)
