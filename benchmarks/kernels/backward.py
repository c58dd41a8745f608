"""Kernels whose forward pass is right and whose gradients have one fault each."""

import numpy as np

from .parts import conv_gradients, cut, dense, dense_gradients, gemm_conv
from .registry import Registry

KERNELS = Registry(__name__)


def conv(x, w, b, **p):
    return gemm_conv(x, w, b, **p)


def faulty(cause="", op="conv2d"):
    return KERNELS.add(op, cause=cause, forward=dense if op == "linear" else conv)


@faulty("kernel-flipped")
def input_gradient_without_the_flip(x, w, dy, **p):
    return conv_gradients(x, w[:, :, ::-1, ::-1], dy, **p)


@faulty("weight-layout")
def weight_gradient_left_as_ohwi(x, w, dy, **p):
    dx, dw, db = conv_gradients(x, w, dy, **p)
    return dx, np.moveaxis(dw, 1, -1).reshape(w.shape), db


@faulty("padding-side", "conv1d")
def gradients_cropped_from_the_wrong_end(x, w, dy, *, padding, **p):
    return conv_gradients(x, w, dy, padding=[pair[::-1] for pair in padding], **p)


@faulty()
def bias_gradient_averaged_over_the_batch(x, w, dy, **p):
    dx, dw, db = conv_gradients(x, w, dy, **p)
    return dx, dw, db / max(len(x), 1)


@faulty()
def weight_gradient_drops_the_batch_tail(x, w, dy, **p):
    dx, _, db = conv_gradients(x, w, dy, **p)
    whole = max(len(x) // 16 * 16, 16)
    return dx, conv_gradients(x[:whole], w, dy[:whole], **p)[1], db


@faulty()
def cells_that_no_window_reads_left_unwritten(x, w, dy, **p):
    dx, dw, db = conv_gradients(x, w, dy, **p)
    read = conv_gradients(x, np.ones_like(w), np.ones_like(dy), **p)[0] > 0
    return np.where(read, dx, np.float32(1e-3)), dw, db


@faulty("reduced-precision")
def tf32_in_the_weight_gradient(x, w, dy, **p):
    dx, _, db = conv_gradients(x, w, dy, **p)
    return dx, conv_gradients(cut(x, 11), w, cut(dy, 11), **p)[1], db


@faulty(op="linear")
def nan_in_the_gradient_zeroed(x, w, dy):
    return dense_gradients(x, w, np.nan_to_num(dy))


@faulty(op="linear")
def tiny_gradients_flushed(x, w, dy):
    return dense_gradients(x, w, np.where(abs(dy) < 1e-12, 0, dy))


@faulty(op="linear")
def output_gradient_scaled_in_place(x, w, dy):
    dy *= 2
    return dense_gradients(x, w, dy / 2)
