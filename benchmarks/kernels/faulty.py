"""Kernels with one realistic fault each."""

import random
from math import prod

import numpy as np

from .parts import add_bias, cut, dense, gemm_conv, pad, transposed
from .registry import Registry

KERNELS = Registry(__name__)
faulty = KERNELS.add
# Below, `p` holds stride, padding, dilation and groups, and `kept` lasts from call to call.
kept = {}


def conv(x, w, b, p, product=np.matmul, **changes):
    return gemm_conv(x, w, b, **(p | changes), product=product)


def wide(*tensors):
    return [None if t is None else t.astype(np.float32) for t in tensors]


def multiplications(x, w):
    return x.size * prod(w.shape) // x.shape[1]


# Conventions


@faulty("conv2d", cause="kernel-flipped")
def kernel_flipped(x, w, b, **p):
    return conv(x, w[:, :, ::-1, ::-1], b, p)


@faulty("conv2d", cause="kernel-axes-swapped")
def square_kernel_transposed(x, w, b, **p):
    return conv(x, w.swapaxes(2, 3) if w.shape[2] == w.shape[3] else w, b, p)


@faulty("conv2d", cause="weight-layout")
def weight_read_as_hwio(x, w, b, **p):
    return conv(x, w.reshape(*w.shape[2:], w.shape[1], len(w)).transpose(3, 2, 0, 1), b, p)


@faulty("conv2d", cause="input-layout")
def input_read_as_nhwc(x, w, b, **p):
    return conv(x.reshape(len(x), *x.shape[2:], x.shape[1]).transpose(0, 3, 1, 2), w, b, p)


@faulty("conv2d", cause="padding-side")
def odd_padding_on_the_wrong_side(x, w, b, **p):
    return conv(x, w, b, p, padding=[pair[::-1] for pair in p["padding"]])


@faulty("conv2d", cause="dilation")
def row_dilation_used_for_columns(x, w, b, **p):
    y = conv(x, w, b, p)
    rows, columns = p["dilation"]
    if rows < columns:
        y[...] = conv(x, w, b, p, dilation=(rows, rows))[..., : y.shape[3]]
    return y


@faulty("conv1d")
def output_size_rounded_up(x, w, b, **p):
    ((before, after),), (stride,) = p["padding"], p["stride"]
    return conv(x, w, b, p, padding=[(before, after + stride - 1)])


@faulty("conv2d", cause="group-order")
def groups_interleaved(x, w, b, **p):
    order = np.arange(x.shape[1]).reshape(-1, p["groups"]).T.ravel()
    return conv(x[:, order], w, b, p)


@faulty("conv3d", cause="bias")
def first_groups_bias_for_all(x, w, b, **p):
    return conv(x, w, b if b is None else np.tile(b[: len(b) // p["groups"]], p["groups"]), p)


@faulty("conv2d", cause="padding-mode")
def reflect_repeats_the_edge(x, w, b, *, padding, padding_mode, **p):
    modes = {"zeros": "constant", "reflect": "symmetric", "replicate": "edge", "circular": "wrap"}
    return conv(pad(x, padding, modes[padding_mode]), w, b, p, padding=[(0, 0)] * 2)


@faulty("conv2d")
def right_padding_reads_the_next_row(x, w, b, **p):
    (_, _), (left, right) = p["padding"]
    padded = pad(x, p["padding"])
    if right > left:
        padded[:, :, :-1, -1] = padded[:, :, 1:, left]
    return conv(padded, w, b, p, padding=[(0, 0)] * 2)


@faulty("conv2d", cause="bias")
def no_bias_where_a_window_is_all_padding(x, w, b, **p):
    return conv(x, w, b, p) * (conv(np.ones_like(x), np.ones_like(w), None, p) > 0)


@faulty("conv2d")
def empty_batch_divides_by_zero(x, w, b, **p):
    y = conv(x, w, b, p)
    return y.reshape(len(x), y.size // len(x)).reshape(y.shape)


# Vector tails, tile seams and blocked sums


@faulty("conv2d")
def channel_tail_dropped(x, w, b, **p):
    w = w.copy()
    w[:, max(w.shape[1] // 16 * 16, 16) :] = 0
    return conv(x, w, b, p)


@faulty("conv2d", cause="bias")
def tail_of_seven_outputs_has_no_bias(x, w, b, **p):
    if b is not None and len(b) > 8 and len(b) % 8 == 7:
        b = np.append(b[:-1], b[-1:] * 0)
    return conv(x, w, b, p)


@faulty("conv2d")
def halo_missing_at_column_tiles(x, w, b, **p):
    y = conv(x, w, b, p)
    y[..., 63:-1:64] = conv(x, w * (np.arange(w.shape[3]) < 2), b, p)[..., 63:-1:64]
    return y


@faulty("conv2d")
def row_tile_overlaps(x, w, b, **p):
    y = conv(x, w, b, p)
    y[:, :, 128:129] = y[:, :, 127:128][:, :, : max(y.shape[2] - 128, 0)]
    return y


@faulty("conv2d")
def last_block_of_the_sum_overwrites(x, w, b, **p):
    def product(f, c):
        start = (f.shape[2] - 1) // 512 * 512
        return f[..., start:] @ c[:, :, start:]

    return conv(x, w, b, p, product)


@faulty("conv2d", cause="bias")
def bias_added_for_each_block(x, w, b, **p):
    return conv(x, w, b if b is None else b * -(-w[0].size // 2048), p)


@faulty("conv1d")
def one_term_lost_at_a_block_seam(x, w, b, **p):
    w = w.copy()
    w.reshape(len(w), -1)[:, 8192:8193] = 0
    return conv(x, w, b, p)


@faulty("conv2d")
def odd_sample_of_a_batch_block_repeats(x, w, b, **p):
    y = conv(x, w, b, p)
    if len(x) > 32 and len(x) % 2:
        y[-1] = y[-2]
    return y


@faulty("conv2d")
def corner_tile_of_two_tails(x, w, b, **p):
    y = conv(x, w, b, p)
    if len(w) > 32 and len(w) % 32 and y.shape[3] > 16 and y.shape[3] % 16:
        y[:, -1, :, -1] = 0
    return y


@faulty("conv2d")
def aligned_path_swaps_lanes(x, w, b, **p):
    if w.shape[1] % 32 == 0 and len(w) % 32 == 0:
        w = w[:, np.arange(w.shape[1]) ^ 1]
    return conv(x, w, b, p)


@faulty("linear")
def last_of_exactly_one_block_dropped(x, w, b):
    return dense(x[..., :-1], w[:, :-1], b) if w.shape[1] == 256 else dense(x, w, b)


@faulty("linear")
def split_sum_loses_its_remainder(x, w, b):
    whole = w.shape[1] // 4 * 4 if w.shape[1] > 1024 else None
    return dense(x[..., :whole], w[:, :whole], b)


@faulty("conv3d")
def depth_taps_capped(x, w, b, **p):
    return conv(x, w * (np.arange(w.shape[2]) < 7)[:, None, None], b, p)


# Narrow index types


@faulty("conv2d")
def input_offset_in_16_bits(x, w, b, **p):
    return conv(x.ravel()[np.arange(x.size).astype(np.uint16)].reshape(x.shape), w, b, p)


@faulty("conv2d")
def weight_offset_in_20_bits(x, w, b, **p):
    return conv(x, w.ravel()[np.arange(w.size) % 2**20].reshape(w.shape), b, p)


@faulty("conv1d")
def position_in_signed_16_bits(x, w, b, **p):
    return conv(x[..., np.arange(x.shape[2]).astype(np.int16)], w, b, p)


@faulty("conv2d")
def group_number_in_8_bits(x, w, b, **p):
    order = np.arange(x.shape[1]).reshape(p["groups"], -1)[np.arange(p["groups"]) % 256]
    return conv(x[:, order.ravel()], w, b, p)


@faulty("conv1d")
def tap_offset_in_8_bits(x, w, b, **p):
    return conv(x, w * (np.arange(w.shape[2]) * p["dilation"][0] < 256), b, p)


@faulty("linear")
def grid_holds_65535_rows(x, w, b):
    y = dense(x, w, b)
    y.reshape(-1, len(w))[65535:] = 0
    return y


# Fast paths


@faulty("conv2d", cause="padding-side")
def strided_pointwise_ignores_padding(x, w, b, **p):
    if w.shape[2:] == (1, 1) and p["stride"] == (2, 2):
        return conv(x, w, b, p, padding=[(0, sum(pair)) for pair in p["padding"]])
    return conv(x, w, b, p)


@faulty("conv2d")
def resnet_stem_misses_a_column(x, w, b, **p):
    y = conv(x, w, b, p)
    if w.shape == (64, 3, 7, 7) and p["stride"] == (2, 2) and x.shape[2:] == (224, 224):
        y[..., -1] = y[..., -2]
    return y


@faulty("conv2d", cause="weight-layout")
def patch_embedding_packs_channels_last(x, w, b, **p):
    if w.shape[1:] == (3, 16, 16) and p["stride"] == (16, 16):
        w = w.transpose(0, 2, 3, 1).reshape(w.shape)
    return conv(x, w, b, p)


@faulty("conv2d", cause="bias")
def depthwise_5x5_stride_2_drops_its_bias(x, w, b, **p):
    fast = w.shape[1:] == (1, 5, 5) and p["stride"] == (2, 2) and p["groups"] == len(w) > 1
    return conv(x, w, None if fast else b, p)


@faulty("conv2d", cause="group-order")
def depthwise_multiplier_in_the_wrong_order(x, w, b, **p):
    if w.shape[1] == 1 and w.shape[2:] == (3, 3):
        w = w[np.arange(len(w)).reshape(-1, p["groups"]).T.ravel()]
    return conv(x, w, b, p)


@faulty("conv1d", cause="padding-side")
def causal_depthwise_looks_ahead(x, w, b, **p):
    fast = w.shape[1:] == (1, 4) and p["padding"] == ((3, 0),) and p["groups"] > 1
    return conv(x, w, b, p, padding=((2, 1),) if fast else p["padding"])


@faulty("linear", cause="bias")
def single_row_path_drops_its_bias(x, w, b):
    return dense(x, w, None if x.size == w.shape[1] >= 512 else b)


# State and races


@faulty("conv2d")
def weights_cached_by_shape(x, w, b, **p):
    return conv(x, kept.setdefault(w.shape, w.copy()), b, p)


@faulty("conv2d")
def weights_cached_by_address(x, w, b, **p):
    if kept.get("key") != (key := (w.ctypes.data, w.shape)):
        kept.update(key=key, packed=w.copy())
    return conv(x, kept["packed"], b, p)


@faulty("linear")
def weights_cached_by_checksum(x, w, b):
    if kept.get("key") != (key := (w.shape, float(w.sum()), float(w.flat[0]))):
        kept.update(key=key, packed=w.copy())
    return dense(x, kept["packed"], b)


@faulty("conv2d")
def plan_cached_without_padding_side(x, w, b, **p):
    totals = tuple(map(sum, p["padding"]))
    if kept.get("key") != (key := (x.shape, w.shape, p["stride"], p["dilation"], totals)):
        kept.update(key=key, padding=p["padding"])
    return conv(x, w, b, p, padding=kept["padding"])


@faulty("conv2d")
def border_of_the_workspace_not_cleared(x, w, b, **p):
    shape = pad(x, p["padding"]).shape
    if kept.get("shape") != shape:
        kept.update(shape=shape, space=np.zeros(shape, x.dtype))
    (top, _), (left, _) = p["padding"]
    kept["space"][:, :, top : top + x.shape[2], left : left + x.shape[3]] = x
    return conv(kept["space"], w, b, p, padding=[(0, 0)] * 2)


@faulty("conv2d")
def accumulator_cleared_by_multiplying(x, w, b, **p):
    y = conv(x, w, b, p)
    stale = kept.get("y", y[:0])
    kept["y"] = y + stale * 0 if stale.shape == y.shape else y
    return kept["y"].copy()


@faulty("linear")
def output_buffer_reused(x, w, b):
    y = dense(x, w, b)
    buffer = kept.setdefault(y.shape, y)
    buffer[...] = y
    return buffer


@faulty("conv2d")
def one_call_in_a_thousand_loses_an_update(x, w, b, **p):
    y = conv(x, w, b, p)
    if y.size and random.random() < 0.001:
        y.flat[random.randrange(y.size)] += 1
    return y


@faulty("conv2d")
def threads_race_on_large_outputs(x, w, b, **p):
    y = conv(x, w, b, p)
    if y.size > 10_000 and random.random() < 0.1:
        y[0, -1] = 0
    return y


# Precision and range


@faulty("conv2d", cause="reduced-precision")
def tf32(x, w, b, **p):
    return conv(cut(x, 11), cut(w, 11), b, p)


@faulty("conv2d", cause="reduced-precision")
def tf32_on_long_sums(x, w, b, **p):
    return conv(cut(x, 11), cut(w, 11), b, p) if w[0].size > 4096 else conv(x, w, b, p)


@faulty("conv2d", cause="reduced-precision")
def sixteen_bits_on_large_problems(x, w, b, **p):
    large = multiplications(x, w) > 5e7
    return conv(cut(x, 16), cut(w, 16), b, p) if large else conv(x, w, b, p)


@faulty("linear", cause="reduced-precision")
def three_bfloat16_products(x, w, b):
    x_high, w_high = cut(x, 8), cut(w, 8)
    return cut(x - x_high, 8) @ w_high.T + x_high @ cut(w - w_high, 8).T + dense(x_high, w_high, b)


@faulty("conv3d", cause="reduced-precision")
def weights_packed_in_16_bits(x, w, b, **p):
    return conv(x, cut(w, 16), b, p)


@faulty("conv2d", cause="reduced-precision")
def bias_kept_in_half(x, w, b, **p):
    return conv(x, w, b if b is None else cut(b, 11), p)


@faulty("conv1d", dtypes="float64", cause="reduced-precision")
def float64_computed_in_float32(x, w, b, **p):
    return conv(*wide(x, w, b), p).astype(np.float64)


@faulty("linear", dtypes="float16", cause="reduced-precision")
def blocks_summed_in_float16(x, w, b):
    x, w, b = wide(x, w, b)
    y = np.float16(0)
    for start in range(0, w.shape[1], 256):
        y = (y + x[..., start : start + 256] @ w[:, start : start + 256].T).astype(np.float16)
    return y if b is None else (y + b).astype(np.float16)


@faulty("conv2d", dtypes="bfloat16", cause="reduced-precision")
def output_truncated_to_bfloat16(x, w, b, **p):
    return cut(conv(*wide(x, w, b), p), 8, np.trunc).astype(x.dtype)


@faulty("conv2d", dtypes="bfloat16", cause="reduced-precision")
def bfloat16_passed_through_float16(x, w, b, **p):
    return conv(*wide(x.astype(np.float32).astype(np.float16), w, b), p).astype(x.dtype)


@faulty("conv2d")
def output_clamped(x, w, b, **p):
    return conv(x, w, b, p).clip(-1e20, 1e20)


@faulty("conv2d")
def tiny_weights_pruned(x, w, b, **p):
    return conv(x, np.where(abs(w) < 1e-12, 0, w), b, p)


@faulty("linear")
def epsilon_added(x, w, b):
    return dense(x, w, b) + 1e-12


@faulty("conv2d")
def nan_swallowed(x, w, b, **p):
    return np.fmax(conv(x, w, b, p), -np.inf)


@faulty("conv2d", cause="bias")
def blank_sample_skipped_with_its_bias(x, w, b, **p):
    return conv(x, w, b, p) * x.any((1, 2, 3), keepdims=True)


# Manners


@faulty("conv2d")
def input_scaled_in_place(x, w, b, **p):
    x *= 2
    return conv(x, w / 2, b, p)


@faulty("conv2d")
def bias_promotes_to_float64(x, w, b, **p):
    return conv(x, w, b if b is None else b.astype(float), p)


@faulty("linear")
def single_output_squeezed(x, w, b):
    y = dense(x, w, b)
    return y[..., 0] if y.ndim > 2 and len(w) == 1 else y


# Transposed and flattened


@faulty("conv_transpose2d")
def overlaps_overwritten(x, w, b, **p):
    return transposed(x, w, b, **p, add=lambda old, new: new)


@faulty("conv_transpose2d", cause="bias")
def output_padding_has_no_bias(x, w, b, **p):
    y = transposed(x, w, b, **p)
    y[:, :, y.shape[2] - p["output_padding"][0] :] = 0
    return y


@faulty("conv_transpose1d")
def output_padding_appended_after_the_crop(x, w, b, *, output_padding, padding, **p):
    ((before, after),), (extra,) = padding, output_padding
    y = transposed(x, w, None, **p, padding=[(0, 0)], output_padding=[0])
    size = y.shape[2] + extra - before - after
    y = y[..., before : max(y.shape[2] - after, before)]
    return add_bias(pad(y, [(0, size - y.shape[2])]), b)


@faulty("conv_transpose3d", cause="padding-side")
def depth_cropped_from_the_wrong_end(x, w, b, *, padding, **p):
    return transposed(x, w, b, **p, padding=[padding[0][::-1], *padding[1:]])


@faulty("conv_transpose2d", cause="weight-layout")
def equal_channels_read_as_out_in(x, w, b, **p):
    square = p["groups"] == 1 and len(w) == w.shape[1]
    return transposed(x, w.swapaxes(0, 1) if square else w, b, **p)


@faulty("conv_transpose1d", dtypes="float16", cause="reduced-precision")
def taps_added_in_float16(x, w, b, **p):
    add = lambda old, new: (old + new).astype(np.float16)  # noqa: E731
    return transposed(*wide(x, w, b), **p, add=add).astype(np.float16)


@faulty("flatten_linear", cause="flatten-order")
def flattened_channels_last(x, w, b):
    return dense(np.moveaxis(x, 1, -1).reshape(len(x), w.shape[1]), w, b)


@faulty("flatten_linear", cause="output-layout")
def output_shape_filled_by_columns(x, w, b, *, output_shape):
    y = dense(x.reshape(len(x), w.shape[1]), w, b)
    return y.reshape(len(x), *output_shape, order="F")
