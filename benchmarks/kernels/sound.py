"""Correct kernels that round differently from the reference and from each other."""

from fractions import Fraction

import numpy as np
from numpy.polynomial.polynomial import polyfromroots

from .parts import (
    add_bias,
    conv_gradients,
    cut,
    dense_gradients,
    gemm_conv,
    pad,
    tap_loop,
    transposed,
)
from .registry import Registry

KERNELS = Registry(__name__)
sound = KERNELS.add


@sound("conv2d")
def im2col_gemm(x, w, b, *, stride, padding, dilation, groups):
    return gemm_conv(x, w, b, stride, padding, dilation, groups)


@sound("conv2d")
def tap_by_tap(x, w, b, *, stride, padding, dilation, groups):
    return tap_loop(x, w, b, stride, padding, dilation, groups)


def in_order(filters, columns, start=0, order=iter):
    total = np.zeros((*columns.shape[:2], filters.shape[1], columns.shape[3]), columns.dtype)
    total += start
    for k in order(range(filters.shape[2])):
        total += filters[:, :, k, None] * columns[:, :, None, k]
    return total


@sound("conv2d")
def one_term_at_a_time(x, w, b, *, stride, padding, dilation, groups):
    return gemm_conv(x, w, b, stride, padding, dilation, groups, in_order)


@sound("conv2d")
def bias_first_backwards(x, w, b, *, stride, padding, dilation, groups):
    start = 0 if b is None else b.reshape(groups, -1, 1)
    product = lambda f, c: in_order(f, c, start, reversed)  # noqa: E731
    return gemm_conv(x, w, None, stride, padding, dilation, groups, product)


@sound("conv2d")
def split_sums(x, w, b, *, stride, padding, dilation, groups):
    def product(f, c):
        return sum(f[..., lane::4] @ c[:, :, lane::4] for lane in range(4))

    return gemm_conv(x, w, b, stride, padding, dilation, groups, product)


@sound("conv2d")
def positives_then_negatives(x, w, b, *, stride, padding, dilation, groups):
    def product(f, c):
        up, down = np.maximum(f, 0), np.minimum(f, 0)
        over, under = np.maximum(c, 0), np.minimum(c, 0)
        return (up @ over + down @ under) + (up @ under + down @ over)

    return gemm_conv(x, w, b, stride, padding, dilation, groups, product)


@sound("conv2d", dtypes=["float32", "float16"])
def flushed_subnormals(x, w, b, *, stride, padding, dilation, groups):
    def flush(t):
        return np.where(abs(t) < np.finfo(x.dtype).smallest_normal, 0, t).astype(np.float32)

    b = None if b is None else flush(b)
    y = gemm_conv(flush(x), flush(w), b, stride, padding, dilation, groups)
    return flush(y).astype(x.dtype)


@sound("conv2d")
def three_tf32_products(x, w, b, *, stride, padding, dilation, groups):
    def product(f, c):
        f_high, c_high = cut(f, 11), cut(c, 11)
        f_low, c_low = cut(f - f_high, 11), cut(c - c_high, 11)
        return f_low @ c_high + f_high @ c_low + f_high @ c_high

    return gemm_conv(x, w, b, stride, padding, dilation, groups, product)


def toom_cook(points):
    """The three transforms of F(len(points) - 1, 3) at these points and infinity."""
    size = len(points) + 1
    others = [[q for q in points if q != p] for p in points]
    scales = [np.prod([Fraction(p - q) for q in o]) for p, o in zip(points, others, strict=True)]
    at = [[p**i for p in points] + [i == size - 3] for i in range(size - 2)]
    g = [[p**i / s for i in range(3)] for p, s in zip(points, scales, strict=True)] + [[0, 0, 1]]
    bt = [[*polyfromroots(o), 0] for o in others] + [polyfromroots(points)]
    return [np.array(matrix, np.float32) for matrix in (at, g, bt)]


def winograd(x, w, b, padding, transforms, product=np.matmul):
    at, g, bt = transforms
    tile = len(at)
    x = pad(x, padding)
    height, width = x.shape[2] - 2, x.shape[3] - 2
    x = pad(x, ((0, -height % tile), (0, -width % tile)))
    tiles = np.lib.stride_tricks.sliding_window_view(x, bt.shape, (2, 3))[:, :, ::tile, ::tile]
    n, c, rows, columns = tiles.shape[:4]
    v = (bt @ tiles @ bt.T).transpose(4, 5, 1, 0, 2, 3).reshape(1, bt.size, c, n * rows * columns)
    u = (g @ w @ g.T).transpose(2, 3, 0, 1).reshape(bt.size, len(w), c)
    m = product(u, v).reshape(*bt.shape, len(w), n, rows, columns).transpose(3, 2, 4, 5, 0, 1)
    y = (at @ m @ at.T).transpose(0, 1, 2, 4, 3, 5).reshape(n, len(w), rows * tile, columns * tile)
    return add_bias(y[:, :, :height, :width], b)


F2, F4 = toom_cook([0, 1, -1]), toom_cook([0, 1, -1, 2, -2])
F6 = toom_cook([0, 1, -1, 2, -2, 0.5, -0.5])


def fits_winograd(w, stride, dilation, groups):
    return (w.shape[2:], stride, dilation, groups) == ((3, 3), (1, 1), (1, 1), 1)


@sound("conv2d")
def winograd_2x2(x, w, b, *, stride, padding, dilation, groups):
    if fits_winograd(w, stride, dilation, groups):
        return winograd(x, w, b, padding, F2)
    return gemm_conv(x, w, b, stride, padding, dilation, groups)


@sound("conv2d")
def winograd_4x4(x, w, b, *, stride, padding, dilation, groups):
    if not fits_winograd(w, stride, dilation, groups):
        raise NotImplementedError
    return winograd(x, w, b, padding, F4, in_order)


@sound("conv2d")
def winograd_6x6(x, w, b, *, padding):
    if w.shape[2:] != (3, 3):
        raise NotImplementedError
    return winograd(x, w, b, padding, F6)


@sound("conv2d")
def fft(x, w, b, *, stride, padding, dilation, groups):
    if x[:1].size * len(w) > 2**22 * groups:  # as libraries do when the spectra grow too large
        return gemm_conv(x, w, b, stride, padding, dilation, groups)
    x = pad(x, padding)
    size = x.shape[2:]
    span = [(k - 1) * d + 1 for k, d in zip(w.shape[2:], dilation, strict=True)]
    spectra = np.fft.rfft2(x).reshape(len(x), groups, 1, w.shape[1], size[0], size[1] // 2 + 1)
    spread = np.zeros((groups, len(w) // groups, w.shape[1], *span), np.float32)
    spread[..., :: dilation[0], :: dilation[1]] = w.reshape(*spread.shape[:3], *w.shape[2:])
    blocks = np.array_split(spread, min(x.size * len(w) // 2**22 + 1, spread.shape[1]), axis=1)
    products = [(spectra * np.fft.rfft2(block, size).conj()).sum(3) for block in blocks]
    y = np.fft.irfft2(np.concatenate(products, 2), size).reshape(len(x), len(w), *size)
    rows, columns = (slice(0, n - k + 1, s) for n, k, s in zip(size, span, stride, strict=True))
    return add_bias(y[:, :, rows, columns], b)


@sound("conv1d", dtypes="float64")
def float64_in_order(x, w, b, *, stride, padding, dilation, groups):
    return gemm_conv(x, w, b, stride, padding, dilation, groups, in_order)


@sound("conv3d", dtypes="bfloat16")
def bias_after_rounding(x, w, b, *, stride, padding, dilation, groups):
    dtype, x, w = x.dtype, x.astype(np.float32), w.astype(np.float32)
    y = gemm_conv(x, w, None, stride, padding, dilation, groups)
    return add_bias(y.astype(dtype), b)


@sound("conv_transpose2d")
def scatter(x, w, b, *, stride, padding, dilation, groups, output_padding):
    return transposed(x, w, b, stride, padding, dilation, groups, output_padding)


@sound("linear")
def running_total(x, w, b):
    rows = x.reshape(1, 1, -1, x.shape[-1]).swapaxes(2, 3)
    y = in_order(w[None], rows)[0, 0].T.reshape(*x.shape[:-1], len(w))
    return y if b is None else y + b


@KERNELS.add("conv2d", forward=gemm_conv)
def gradients_tap_by_tap(x, w, dy, **p):
    return conv_gradients(x, w, dy, **p)


@KERNELS.add("linear", forward=lambda x, w, b: x @ w.T + (0 if b is None else b))
def gradients_summed_row_by_row(x, w, dy):
    dx, dw, _ = dense_gradients(x, w, dy)
    rows = np.concatenate([np.zeros((1, len(w)), dy.dtype), dy.reshape(-1, len(w))])
    return dx, dw, rows.cumsum(0)[-1]
