"""Convolution and its transpose over any number of spatial axes."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .geometry import Plan, Shape

Array = NDArray[np.float64]

_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}
_BLOCK = 2**18  # window cells copied at a time, so that memory does not grow with the kernel


def convolve(x: Array, w: Array, plan: Plan) -> Array:
    """Each output is a window of the padded input, multiplied by a filter and summed."""
    if not len(x):
        return np.zeros(plan.output)
    windows = _windows(_pad(x, plan), plan)
    filters = w.reshape(plan.groups, len(w) // plan.groups, -1)
    y = np.empty(plan.output)
    for block in _blocks(windows, w):
        y[block] = (filters @ _columns(windows[block], plan.groups)).reshape(y[block].shape)
    return y


def convolve_transposed(x: Array, w: Array, plan: Plan) -> Array:
    """Each input, multiplied by a filter, is added into a window of the uncropped output."""
    if not len(x):
        return np.zeros(plan.output)
    y, cropped = _with_border(plan.output, plan)
    addresses = _windows(np.arange(y.size).reshape(y.shape), plan)
    addresses = addresses[:, :, *(slice(size) for size in x.shape[2:])]
    filters = w.reshape(plan.groups, len(w) // plan.groups, -1).swapaxes(1, 2)
    for block in _blocks(addresses, w):
        products = filters @ x[block].reshape(len(x[block]), plan.groups, filters.shape[2], -1)
        np.add.at(y.reshape(-1), _columns(addresses[block], plan.groups).ravel(), products.ravel())
    return cropped


def _with_border(shape: Shape, plan: Plan) -> tuple[Array, Array]:
    """Zeros of `shape` plus the padding, and a view of the part inside the padding."""
    axes = list(zip(shape[2:], plan.padding, strict=True))
    whole = np.zeros((*shape[:2], *[before + n + after for n, (before, after) in axes]))
    return whole, whole[:, :, *[slice(before, before + n) for n, (before, _) in axes]]


def _pad(x: Array, plan: Plan) -> Array:
    if not any(map(any, plan.padding)):
        return x
    if plan.padding_mode != "zeros":
        return np.pad(x, ((0, 0), (0, 0), *plan.padding), _NUMPY_MODES[plan.padding_mode])
    padded, inside = _with_border(x.shape, plan)
    inside[...] = x
    return padded


def _windows(x: NDArray[Any], plan: Plan) -> NDArray[Any]:
    """A view `[N, C, *position, *tap]` of the cells under each tap of the kernel."""
    every_window: Any = sliding_window_view(x, (1, 1, *plan.span))
    positions = [slice(None, None, step) for step in plan.stride]
    taps = [slice(None, None, step) for step in plan.dilation]
    return np.asarray(every_window[:, :, *positions, 0, 0, *taps])


def _columns(windows: NDArray[Any], groups: int) -> NDArray[Any]:
    """Windows as matrices `[N, group, channel and tap, position]`."""
    first_tap = windows.ndim // 2 + 1
    taps_first = windows.transpose(0, 1, *range(first_tap, windows.ndim), *range(2, first_tap))
    return taps_first.reshape(len(windows), groups, -1, prod(windows.shape[2:first_tap]))


def _blocks(windows: NDArray[Any], w: Array) -> Iterator[tuple[slice, ...]]:
    """Slices of the batch and the positions that cut the windows into blocks."""
    room = max(_BLOCK, w.size) // (windows.shape[1] * prod(w.shape[2:]))
    cuts = []
    for size in (len(windows), *windows.shape[2 : w.ndim])[::-1]:
        step = max(room, 1)
        cuts.append([slice(start, start + step) for start in range(0, size, step)])
        room //= size
    return ((batch, slice(None), *positions) for batch, *positions in product(*cuts[::-1]))
