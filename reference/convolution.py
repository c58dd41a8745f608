"""Convolution and its transpose over any number of spatial axes."""

from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .geometry import Plan

Array = NDArray[np.float64]

_NUMPY_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}
_BLOCK = 2**19  # window cells copied at a time, so that memory does not grow with the kernel


def convolve(x: Array, w: Array, plan: Plan) -> Array:
    """Each output is a window of the padded input, multiplied by a filter and summed."""
    return _contract(_windows(_pad(x, plan), plan), w, plan.groups)


def convolve_transposed(x: Array, w: Array, plan: Plan) -> Array:
    """Each input, multiplied by a filter, is added into a window of the output."""
    batch, channels, *size = x.shape
    per_group = channels // plan.groups
    inputs = x.reshape(batch, plan.groups, per_group, prod(size))
    filters = w.reshape(plan.groups, per_group, *w.shape[1:]).swapaxes(1, 2)

    y, cropped = _with_border(plan.output, plan)
    windows = _windows(y, plan)[:, :, *(slice(cells) for cells in size)]
    for tap in np.ndindex(w.shape[2:]):
        windows[..., *tap] += (filters[..., *tap] @ inputs).reshape(*y.shape[:2], *size)
    return cropped


def _with_border(shape: tuple[int, ...], plan: Plan) -> tuple[Array, Array]:
    """Zeros of `shape` plus the padding, and a view of the part inside the padding."""
    axes = list(zip(shape[2:], plan.padding, strict=True))
    whole = np.zeros((*shape[:2], *(before + n + after for n, (before, after) in axes)))
    return whole, whole[:, :, *(slice(before, before + n) for n, (before, _) in axes)]


def _pad(x: Array, plan: Plan) -> Array:
    if plan.padding_mode != "zeros":
        widths = ((0, 0), (0, 0), *plan.padding)
        return np.pad(x, widths, _NUMPY_MODES[plan.padding_mode])  # type: ignore[call-overload,no-any-return]
    padded, inside = _with_border(x.shape, plan)
    inside[...] = x
    return padded


def _windows(x: Array, plan: Plan) -> Array:
    """A view `[N, C, *position, *tap]` of the cells under each tap of the kernel."""
    spatial = tuple(range(2, x.ndim))
    every_window: Array = sliding_window_view(x, plan.span, spatial, writeable=True)  # type: ignore[call-overload]
    return every_window[:, :, *(slice(None, None, step) for step in plan.stride + plan.dilation)]


def _contract(windows: Array, w: Array, groups: int) -> Array:
    """Sum over the channels of each group and over the taps, as one matrix product."""
    batch, positions = len(windows), windows.shape[2 : w.ndim]
    if windows.size > max(_BLOCK, w.size):
        axis = next((a for a in (0, *range(2, w.ndim)) if windows.shape[a] > 1), None)
        if axis is not None:
            halves = np.array_split(windows, 2, axis)
            return np.concatenate([_contract(half, w, groups) for half in halves], axis)
    taps_first = windows.transpose(0, 1, *range(w.ndim, windows.ndim), *range(2, w.ndim))
    columns = taps_first.reshape(batch, groups, w[0].size, prod(positions))
    filters = w.reshape(groups, len(w) // groups, w[0].size)
    return (filters @ columns).reshape(batch, len(w), *positions)
