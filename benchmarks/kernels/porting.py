"""Kernels with the ordinary mistakes of a port, each labelled with its name."""

import numpy as np

from .parts import add_bias, cut, dense, gemm_conv, pad, transposed
from .registry import Registry

KERNELS = Registry(__name__)
faulty = KERNELS.add


def conv(x, w, b, p, **changes):
    return gemm_conv(x, w, b, **(p | changes))


def last(t):
    return np.moveaxis(t, 1, -1)


def as_channels_last(t):
    """Its memory, taken for channels last."""
    return np.moveaxis(t.reshape(last(t).shape), -1, 1)


@faulty("conv3d", cause="kernel-flipped")
def depth_taps_reversed(x, w, b, **p):
    return conv(x, w[:, :, ::-1], b, p)


@faulty("conv_transpose2d", cause="kernel-flipped")
def transposed_as_a_convolution_without_the_flip(x, w, b, **p):
    return transposed(x, w[:, :, ::-1, ::-1], b, **p)


@faulty("conv2d", cause="kernel-axes-swapped")
def taps_indexed_column_major(x, w, b, **p):
    return conv(x, w.reshape(*w.shape[:2], w.shape[3], w.shape[2]).swapaxes(2, 3), b, p)


@faulty("conv2d", cause="weight-layout")
def weight_read_as_ohwi(x, w, b, **p):
    return conv(x, as_channels_last(w), b, p)


@faulty("conv1d", cause="weight-layout")
def weight_transposed_then_reshaped(x, w, b, **p):
    return conv(x, w.transpose(2, 1, 0).reshape(w.shape), b, p)


@faulty("linear", cause="weight-layout")
def weight_reshaped_for_a_transpose(x, w, b):
    return dense(x, w.reshape(w.shape[::-1]).T, b)


@faulty("conv_transpose2d", cause="weight-layout")
def transposed_weight_read_as_hwoi(x, w, b, **p):
    return transposed(x, w.reshape(*w.shape[2:], w.shape[1], len(w)).transpose(3, 2, 0, 1), b, **p)


@faulty("conv3d", cause="input-layout")
def input_moved_last_then_reshaped(x, w, b, **p):
    return conv(last(x).reshape(x.shape), w, b, p)


@faulty("conv2d", cause="output-layout")
def rows_of_the_product_reshaped(x, w, b, **p):
    y = conv(x, w, b, p)
    return last(y).reshape(y.shape)


@faulty("conv2d", cause="output-layout")
def output_left_channels_last(x, w, b, **p):
    return last(conv(x, w, b, p))


@faulty("conv1d", cause="output-layout")
def batch_and_channels_not_swapped_back(x, w, b, **p):
    y = conv(x, w, b, p)
    return y.swapaxes(0, 1).reshape(y.shape)


@faulty("conv2d", cause="input-layout output-layout")
def written_for_channels_last(x, w, b, **p):
    y = conv(as_channels_last(x), w, b, p)
    return last(y).reshape(y.shape)


@faulty("conv2d", cause="padding-side")
def symmetric_padding_then_cropped(x, w, b, **p):
    size = conv(x, w, b, p).shape[2:]
    y = conv(x, w, b, p, padding=[(max(pair),) * 2 for pair in p["padding"]])
    return y[:, :, : size[0], : size[1]]


@faulty("conv2d", cause="padding-side")
def only_the_first_of_each_pair_used(x, w, b, **p):
    same = [(before, before) for before, _ in p["padding"]]
    fits = all(
        n + 2 * q[0] > (k - 1) * d
        for n, q, k, d in zip(x.shape[2:], same, w.shape[2:], p["dilation"], strict=True)
    )
    return conv(x, w, b, p, padding=same if fits else p["padding"])


@faulty("conv_transpose1d", cause="padding-side")
def whole_crop_taken_from_the_end(x, w, b, *, padding, **p):
    return transposed(x, w, b, **p, padding=[(0, sum(pair)) for pair in padding])


@faulty("conv2d", cause="padding-mode")
def indices_clamped_to_the_edge(x, w, b, **p):
    return conv(pad(x, p["padding"], "edge"), w, b, p, padding=[(0, 0)] * 2)


@faulty("conv1d", cause="padding-mode")
def negative_indices_wrap(x, w, b, **p):
    ((before, after),) = p["padding"]
    x = pad(pad(x, [(before, 0)], "wrap"), [(0, after)])
    return conv(x, w, b, p, padding=[(0, 0)])


@faulty("conv2d", cause="padding-mode")
def padding_mode_ignored(x, w, b, *, padding_mode, **p):
    return conv(x, w, b, p)


@faulty("conv2d", cause="bias")
def bias_added_for_each_input_channel(x, w, b, **p):
    return conv(x, w, b if b is None else b * w.shape[1], p)


@faulty("conv_transpose2d", cause="bias")
def bias_added_with_each_tap(x, w, b, **p):
    counts = transposed(np.ones_like(x), np.ones_like(w), None, **p) / (len(w) // p["groups"])
    return transposed(x, w, None, **p) + counts * add_bias(np.zeros_like(counts), b)


@faulty("linear", "bfloat16", cause="bias")
def bias_dropped(x, w, b):
    return dense(x.astype(np.float32), w.astype(np.float32), None).astype(x.dtype)


@faulty("conv1d", cause="bias")
def bias_broadcast_along_the_width(x, w, b, **p):
    y = conv(x, w, None, p)
    return y + b if b is not None and len(b) == y.shape[2] else add_bias(y, b)


@faulty("conv2d", cause="group-order")
def outputs_dealt_to_the_groups_in_turn(x, w, b, **p):
    order = np.arange(len(w)).reshape(-1, p["groups"]).T.ravel()
    return add_bias(conv(x, w[order], None, p)[:, np.argsort(order)], b)


@faulty("conv2d", cause="group-order")
def group_outputs_stacked_on_the_wrong_axis(x, w, b, **p):
    order = np.arange(len(w)).reshape(p["groups"], -1).T.ravel()
    return add_bias(conv(x, w, None, p)[:, order], b)


@faulty("conv1d", cause="group-order")
def group_offset_forgotten(x, w, b, **p):
    return conv(np.tile(x[:, : w.shape[1]], (1, p["groups"], 1)), w, b, p)


@faulty("conv_transpose1d", cause="group-order")
def transposed_outputs_interleaved(x, w, b, **p):
    y = transposed(x, w, None, **p)
    return add_bias(y[:, np.arange(y.shape[1]).reshape(p["groups"], -1).T.ravel()], b)


@faulty("flatten_linear", cause="flatten-order")
def flattened_column_major(x, w, b):
    return dense(x.reshape(len(x), w.shape[1], order="F"), w, b)


@faulty("conv2d", cause="stride")
def stride_of_the_rows_used_for_columns(x, w, b, **p):
    y, (rows, columns) = conv(x, w, b, p), p["stride"]
    return conv(x, w, b, p, stride=(rows, min(rows, columns)))[..., : y.shape[3]]


@faulty("conv2d", cause="reduced-precision")
def operands_truncated_to_bfloat16(x, w, b, **p):
    return conv(cut(x, 8, np.trunc), cut(w, 8, np.trunc), b, p)


@faulty("linear", cause="reduced-precision")
def output_stored_in_float16(x, w, b):
    return dense(x, w, b).astype(np.float16).astype(x.dtype)


@faulty("conv1d", cause="reduced-precision")
def computed_in_float16(x, w, b, **p):
    x, w, b = (t if t is None else t.astype(np.float16) for t in (x, w, b))
    return conv(x, w, b, p).astype(np.float32)


@faulty("conv2d", cause="kernel-flipped bias")
def flipped_and_without_its_bias(x, w, b, **p):
    return conv(x, w[:, :, ::-1, ::-1], None, p)
