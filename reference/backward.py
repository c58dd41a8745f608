"""The gradients of a convolution. Each is the forward or the transposed code, turned around."""

from math import prod

import numpy as np

from .convolution import convolve, convolve_transposed
from .geometry import Plan, Shape
from .windows import BLOCK, Array, blocks, columns, grouped, pad, windows

_LONG_ROW = 48  # cells, which pay for a product of their own


def input_gradient(dy: Array, w: Array, shape: Shape, plan: Plan, transposed: bool) -> Array:
    """For an input of `shape`. A convolution and its transpose are each other's."""
    if transposed:
        return convolve(dy, w, plan._replace(output=shape))
    if plan.padding_mode == "zeros":
        return convolve_transposed(dy, w, plan._replace(output=shape))
    padded = (n + sum(pair) for n, pair in zip(shape[2:], plan.padding, strict=True))
    uncropped = plan._replace(padding=((0, 0),) * len(plan.padding), output=(*shape[:2], *padded))
    return fold_padding(convolve_transposed(dy, w, uncropped), plan)


def fold_padding(padded: Array, plan: Plan) -> Array:
    """Adds each cell of the padding to the cell that it is a copy of."""
    for axis, pair in enumerate(plan.padding, 2):
        cells = padded.swapaxes(0, axis)
        size = len(cells) - sum(pair)
        sources = pad(np.arange(size), (pair,), plan.padding_mode)
        folded = cells[pair[0] : pair[0] + size].copy()
        for border in (slice(pair[0]), slice(pair[0] + size, None)):
            np.add.at(folded, sources[border], cells[border])
        padded = folded.swapaxes(0, axis)
    return np.ascontiguousarray(padded)


def weight_gradient(x: Array, dy: Array, shape: Shape, plan: Plan, transposed: bool) -> Array:
    """For a weight of `shape`: every window, weighted by the gradient of its output."""
    if transposed:
        x, dy = dy, x
    if shape[0] == plan.groups and dy.shape[-1] >= _LONG_ROW and plan.stride[-1] == 1:
        return _correlate_rows(x, dy, shape, plan)
    dw = np.zeros((plan.groups, shape[0] // plan.groups, prod(shape[1:])))
    weights = dy.reshape(len(dy), *dw.shape[:2], prod(dy.shape[2:]))
    for block, matrices in columns(x, shape, dy.shape[2:], plan):
        dw[block[1]] += _samples_in_a_row(weights[block]) @ _samples_in_a_row(matrices).swapaxes(
            1, 2
        )
    return dw.reshape(shape)


def _correlate_rows(x: Array, dy: Array, shape: Shape, plan: Plan) -> Array:
    """With one filter in a group, a copied window would be used once. This copies none."""
    x, dw, rank = grouped(x, plan.groups), np.zeros(shape), len(shape) - 2
    for part in blocks(x.shape[:2], BLOCK // prod(x.shape[2:])):
        padded = pad(x[part], plan.padding, plan.padding_mode)
        rows = windows(padded, 3, shape[2:], dy.shape[2:], plan.stride, plan.dilation)
        weights = np.expand_dims(dy[part], (*range(2, 3 + rank), -1))
        dw[part[1]] += (rows[..., None, :] @ weights).sum((0, *range(-1 - rank, 0)))
    return dw


def _samples_in_a_row(matrices: Array) -> Array:
    return matrices.transpose(1, 2, 0, 3).reshape(*matrices.shape[1:3], -1)
