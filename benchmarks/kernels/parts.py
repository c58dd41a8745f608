"""Correct building blocks, for any number of spatial axes."""

from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def pad(x, padding, mode="constant", **options):
    return np.pad(x, ((0, 0), (0, 0), *padding), mode, **options)


def add_bias(y, b):
    return y if b is None else y + b.reshape(-1, *[1] * (y.ndim - 2))


def cut(t, bits, rounding=np.round):
    """`t` with this many significant bits."""
    mantissa, exponent = np.frexp(t)
    return np.ldexp(rounding(mantissa * 2**bits), exponent - bits).astype(t.dtype)


def windows(x, w, stride, dilation):
    span = [(k - 1) * d + 1 for k, d in zip(w.shape[2:], dilation, strict=True)]
    every = sliding_window_view(x, span, tuple(range(2, x.ndim)))
    return every[:, :, *(slice(None, None, step) for step in (*stride, *dilation))]


def gemm_conv(x, w, b, stride, padding, dilation, groups, product=np.matmul):
    """`product` gets filters `[group, out, term]` and columns `[n, group, term, position]`."""
    view = windows(pad(x, padding), w, stride, dilation)
    size = view.shape[2 : x.ndim]
    view = view.transpose(0, 1, *range(x.ndim, view.ndim), *range(2, x.ndim))
    columns = view.reshape(len(x), groups, w[0].size, prod(size))
    y = product(w.reshape(groups, -1, w[0].size), columns)
    return add_bias(y.reshape(len(x), len(w), *size), b)


def tap_loop(x, w, b, stride, padding, dilation, groups):
    view = windows(pad(x, padding), w, stride, dilation)
    size = view.shape[2 : x.ndim]
    y = 0
    for tap in np.ndindex(w.shape[2:]):
        cells = view[..., *tap].reshape(len(x), groups, w.shape[1], prod(size))
        y = y + w[..., *tap].reshape(groups, -1, w.shape[1]) @ cells
    return add_bias(y.reshape(len(x), len(w), *size), b)


def transposed(x, w, b, stride, padding, dilation, groups, output_padding, add=np.add):
    n, channels, *size = x.shape
    axes = zip(size, w.shape[2:], stride, dilation, output_padding, strict=True)
    full = [(i - 1) * s + (k - 1) * d + 1 + extra for i, k, s, d, extra in axes]
    y = np.zeros((n, w.shape[1] * groups, *full), x.dtype)
    cells = x.reshape(n, groups, channels // groups, prod(size))
    for tap in np.ndindex(w.shape[2:]):
        filters = w[..., *tap].reshape(groups, -1, w.shape[1]).swapaxes(1, 2)
        axes = zip(tap, size, stride, dilation, strict=True)
        target = y[:, :, *(slice(t * d, t * d + (i - 1) * s + 1, s) for t, i, s, d in axes)]
        target[...] = add(target, (filters @ cells).reshape(target.shape))
    crop = (slice(before, i - after) for i, (before, after) in zip(full, padding, strict=True))
    return add_bias(y[:, :, *crop], b)


def dense(x, w, b):
    y = x @ w.T
    return y if b is None else y + b


def conv_gradients(x, w, dy, stride, padding, dilation, groups):
    padded = pad(x, padding)
    dx, dw = np.zeros_like(padded), np.empty_like(w)
    cells = dy.reshape(len(x), groups, len(w) // groups, prod(dy.shape[2:]))
    for tap in np.ndindex(w.shape[2:]):
        axes = zip(tap, dy.shape[2:], stride, dilation, strict=True)
        under = ..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, n, s, d in axes)
        inputs = padded[under].reshape(len(x), groups, w.shape[1], cells.shape[3])
        filters = w[..., *tap].reshape(groups, -1, w.shape[1])
        dx[under] += (filters.swapaxes(1, 2) @ cells).reshape(dx[under].shape)
        dw[..., *tap] = (cells @ inputs.swapaxes(2, 3)).sum(0).reshape(w.shape[:2])
    inside = (
        slice(before, before + n) for n, (before, _) in zip(x.shape[2:], padding, strict=True)
    )
    return dx[..., *inside], dw, dy.sum((0, *range(2, dy.ndim)))


def dense_gradients(x, w, dy):
    rows = dy.reshape(-1, len(w))
    return dy @ w, rows.T @ x.reshape(-1, w.shape[1]), rows.sum(0)
