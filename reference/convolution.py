"""Convolution and its transpose over any number of spatial axes."""

from math import prod

import numpy as np

from .geometry import Plan, Shape
from .windows import BLOCK, Array, blocks, columns, grouped, pad, windows

_FEW_FILTERS = 8  # in a group; with no more, copying windows takes longer than multiplying them
_SOME_CHANNELS = 64  # in a group; with no more, adding up products takes longer than making them


def convolve(x: Array, w: Array, plan: Plan) -> Array:
    """Each output is a window of the padded input, multiplied by a filter and summed."""
    filters = w.reshape(plan.groups, len(w) // plan.groups, -1)
    size = plan.output[2:]
    y = np.empty((len(x), *filters.shape[:2], prod(size)))
    if _rows_are_worth_sharing(x, w, plan):
        _convolve_by_rows(x, w, plan, y)
    else:
        for block, matrices in columns(x, w.shape, size, plan):
            np.matmul(filters[block[1]], matrices, out=y[block])
    return y.reshape(plan.output)


def _rows_are_worth_sharing(x: Array, w: Array, plan: Plan) -> bool:
    overlap = plan.dilation[0] == 1 and plan.stride[0] < w.shape[2]
    row = prod(plan.output[3:])
    fits = w[0, :, 0].size * row * (x.shape[2] + sum(plan.padding[0])) <= 4 * BLOCK
    return overlap and row >= 12 and len(w) // plan.groups <= _FEW_FILTERS and fits


def _convolve_by_rows(x: Array, w: Array, plan: Plan, y: Array) -> None:
    """Copies the windows of each input row once, for all the output rows that read it."""
    x, (height, *kernel), (rows, *size) = grouped(x, plan.groups), w.shape[2:], plan.output[2:]
    filters = w.swapaxes(1, 2).reshape(plan.groups, 1, len(w) // plan.groups, -1)
    for part in blocks(x.shape[:2], BLOCK // (prod(x.shape[2:]) * prod(kernel))):
        padded = pad(x[part], plan.padding, plan.padding_mode)
        strips = windows(padded, 4, (*kernel,), (*size,), plan.stride[1:], plan.dilation[1:])
        strips = np.ascontiguousarray(strips.swapaxes(2, 3))  # [N, group, row, channel, ...]
        stacks = windows(strips, 2, (height,), (rows,), plan.stride[:1], (1,)).swapaxes(2, 3)
        matrices = stacks.reshape(*stacks.shape[:3], -1, prod(size))
        out = y[part].reshape(*stacks.shape[:2], -1, rows, prod(size)).swapaxes(2, 3)
        np.matmul(filters[part[1]], matrices, out=out)


def convolve_transposed(x: Array, w: Array, plan: Plan) -> Array:
    """Each input, multiplied by a filter, is added into a window of the output."""
    if _is_worth_mirroring(x, w, plan):
        return _convolve_mirrored(x, w, plan)
    y = np.zeros(plan.output)
    x, outputs = grouped(x, plan.groups), grouped(y, plan.groups)
    filters = w.reshape(plan.groups, len(w) // plan.groups, -1).swapaxes(1, 2)
    room = max(BLOCK // w[0].size, min(x.shape[2], 256))
    for samples, groups, *positions in blocks((*x.shape[:2], *x.shape[3:]), room):
        part = x[samples, groups, :, *positions]
        multiply = np.multiply if x.shape[2] == 1 else np.matmul  # which is slow on one term
        products = multiply(filters[groups], part.reshape(*part.shape[:3], -1))
        sums = products.reshape(*part.shape[:2], *w.shape[1:], *part.shape[3:])
        for axis in reversed(range(len(positions))):
            sums = _overlap_add(sums, 3 + axis, plan.stride[axis], plan.dilation[axis], axis)
        axes = zip(positions, plan.stride, plan.padding, strict=True)
        corner = tuple(cut.start * step - before for cut, step, (before, _) in axes)
        _add_at(outputs[samples, groups], sums, corner)
    return y


def _is_worth_mirroring(x: Array, w: Array, plan: Plan) -> bool:
    if max(plan.stride) > 1 or x.size < BLOCK // 16 or x.shape[1] > plan.groups * _SOME_CHANNELS:
        return False
    shallow = all(max(pair) < span for pair, span in zip(plan.padding, plan.span, strict=True))
    alike = prod(plan.output[2:]) < 1.5 * prod(x.shape[2:])
    # The mirrored layer multiplies the weights by padding, which must give zero.
    return shallow and alike and bool(np.isfinite(w).all())


def _convolve_mirrored(x: Array, w: Array, plan: Plan) -> Array:
    """Without a stride, it is a convolution with the kernel reversed, and needs no adding up."""
    sides = w.reshape(plan.groups, -1, *w.shape[1:]).swapaxes(1, 2)
    mirrored = np.flip(sides.reshape(-1, *sides.shape[2:]), tuple(range(2, w.ndim)))
    axes = zip(x.shape[2:], plan.output[2:], plan.span, plan.padding, strict=True)
    padding = tuple((k - 1 - crop, cells - size + crop) for size, cells, k, (crop, _) in axes)
    return convolve(x, mirrored, plan._replace(padding=padding, padding_mode="zeros"))


def _overlap_add(terms: Array, tap: int, stride: int, dilation: int, axis: int) -> Array:
    """Sums the axis `tap` and the position axis that goes with it into one axis of cells."""
    position = tap + 1 + axis
    terms = terms.transpose(
        *range(tap), *range(tap + 1, position), tap, *range(position, terms.ndim)
    )
    first = position - 1
    taps, positions = terms.shape[first : first + 2]
    cells = (positions - 1) * stride + (taps - 1) * dilation + 1
    sums = np.zeros((*terms.shape[:first], cells, *terms.shape[first + 2 :]))
    targets = windows(sums, first, (taps,), (positions,), (stride,), (dilation,))
    shorter = first + (positions < taps)  # no two cells along the other one coincide
    for target, term in zip(targets.swapaxes(0, shorter), terms.swapaxes(0, shorter), strict=True):
        target += term
    return sums


def _add_at(y: Array, patch: Array, corner: Shape) -> None:
    """Adds `patch` to the last axes of `y` from `corner` on. What falls outside is cropped."""
    inside, kept = [], []
    for start, cells, size in zip(corner, patch.shape[3:], y.shape[3:], strict=True):
        low, high = max(start, 0), max(min(start + cells, size), start, 0)
        inside.append(slice(low, high))
        kept.append(slice(low - start, high - start))
    y[:, :, :, *inside] += patch[:, :, :, *kept]
