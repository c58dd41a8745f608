"""The expected, actual and error maps of a finding, small enough to travel in a report."""

from math import isfinite
from typing import Any

import numpy as np

from conformance.layers.dtypes import Array

# Every result that shares a finding carries its maps in the JSON report.
_SIDE = 12
_PLANES = 6
_CELLS = 200
_BANDS = 48  # along one axis


@np.errstate(all="ignore")
def error_maps(expected: Array, actual: Array, limit: Array) -> dict[str, Any] | None:
    """The elements around the worst one, and where along each axis the wrong ones lie.

    All three have the result's canonical shape. Fit for JSON; None for an empty result.
    """
    shape = np.shape(expected)
    expected, actual, limit = (
        np.atleast_1d(np.asarray(tensor, np.float64)) for tensor in (expected, actual, limit)
    )
    if not expected.size:
        return None
    # As in the verdict, a NaN will do for an infinity.
    agree = (actual == expected) | (np.isnan(actual) & ~np.isfinite(expected))
    error = np.where(agree, 0, actual - expected)
    wrong = ~(agree | (np.isfinite(error) & (np.abs(error) <= limit)))
    badness = np.where(wrong, np.abs(error) / limit, 0)
    badness[np.isnan(badness)] = np.inf
    worst = [int(i) for i in np.unravel_index(np.argmax(badness), expected.shape)]
    box = _box(expected.shape, worst)
    fits_float32 = np.array_equal(actual[box].astype(np.float32), actual[box], equal_nan=True)
    digits = 9 if fits_float32 else 17
    return {
        "shape": list(shape),
        "count": int(wrong.sum()),
        "worst": worst[: len(shape)],
        "box": [[cut.start, cut.stop] for cut in box[: len(shape)]],
        "expected": _numbers(expected[box], digits),
        "actual": _numbers(actual[box], digits),
        "error": _numbers(error[box], digits=3),
        "limit": _numbers(limit[box], digits=2),
        "wrong": np.flatnonzero(wrong[box]).tolist(),
        "spread": [_spread(wrong, axis) for axis in range(len(shape))],
    }


def _box(shape: tuple[int, ...], centre: list[int]) -> tuple[slice, ...]:
    """The last two axes make a plane, and the others get what room is left."""
    cuts: list[slice] = []
    room = _CELLS
    for size, middle in zip(shape[::-1], centre[::-1], strict=True):
        room = min(room, _PLANES) if len(cuts) == 2 else room
        length = min(size, room, _SIDE)
        start = min(max(middle - length // 2, 0), size - length)
        cuts.insert(0, slice(start, start + length))
        room //= length
    return tuple(cuts)


def _spread(wrong: Array, axis: int) -> dict[str, Any]:
    """How many elements are wrong in each band of `step` indices along `axis`."""
    counts = wrong.sum(tuple(other for other in range(wrong.ndim) if other != axis))
    step = -(-len(counts) // _BANDS)
    bands = np.add.reduceat(counts, np.arange(0, len(counts), step))
    first, last = np.flatnonzero(counts)[[0, -1]].tolist() if counts.any() else (None, None)
    return {"step": step, "counts": bands.tolist(), "first": first, "last": last}


def _numbers(values: Array, digits: int) -> list[float | str]:
    """Row-major, with "nan", "inf" and "-inf" as text, which JSON has no numbers for."""
    texts = (f"{value:.{digits}g}" for value in values.flat)
    return [float(text) if isfinite(float(text)) else text for text in texts]
