"""Kernels with one fault each, written by a model that had not seen the search."""

import random
from math import gcd, prod

import numpy as np

from .parts import add_bias, dense, gemm_conv, pad, transposed, windows
from .registry import Registry

KERNELS = Registry(__name__)
faulty = KERNELS.add
# Below, `p` holds stride, padding, dilation and groups, and `kept` lasts from call to call.
kept = {}


def conv(x, w, b, p, product=np.matmul, **changes):
    return gemm_conv(x, w, b, **(p | changes), product=product)


def output_size(x, w, p):
    axes = zip(x.shape[2:], w.shape[2:], p["stride"], p["padding"], p["dilation"], strict=True)
    return [(i + sum(both) - (k - 1) * d - 1) // s + 1 for i, k, s, both, d in axes]


def wide(*tensors):
    return [None if t is None else t.astype(np.float32) for t in tensors]


# Indexing and tiling


@faulty("conv2d")
def row_found_by_a_float_reciprocal(x, w, b, **p):
    y = conv(x, w, b, p)
    height, width = y.shape[2:]
    position = np.arange(height * width)
    row = (position.astype(np.float32) * np.float32(1 / width)).astype(int)
    # A row that comes out one too low puts the column past the end, so the store is masked.
    y[:, :, (position - row * width >= width).reshape(height, width)] = 0
    return y


@faulty("conv2d")
def padding_mask_holds_64_taps(x, w, b, **p):
    taps = prod(w.shape[2:])
    if taps <= 64:
        return conv(x, w, b, p)
    inside = windows(pad(np.ones_like(x[:1, :1]), p["padding"]), w, p["stride"], p["dilation"])
    inside = inside.reshape(prod(output_size(x, w, p)) * len(inside), taps).T
    mask = np.tile(inside[np.arange(taps) % 64], (w.shape[1], 1))
    return conv(x, w, b, p, lambda f, c: f @ (c * mask if len(c) else c))


@faulty("conv2d")
def block_of_eight_outputs_straddles_groups(x, w, b, **p):
    def product(filters, columns):
        y = filters @ columns
        each = filters.shape[1]
        if each > 8 and each % 8 == 4:
            y[:, 1::2, :4] = filters[1::2, :4] @ columns[:, :-1:2]
        return y

    return conv(x, w, b, p, product)


@faulty("conv2d")
def workspace_chunk_starts_without_the_stride(x, w, b, **p):
    height, width = output_size(x, w, p)
    rows = max(2**20 // (w[0].size * p["groups"] * width), 1)
    x, chunks = pad(x, p["padding"]), []
    for top in range(0, height, rows):
        needed = (min(rows, height - top) - 1) * p["stride"][0]
        needed += (w.shape[2] - 1) * p["dilation"][0] + 1
        chunks.append(conv(x[:, :, top : top + needed], w, b, p, padding=((0, 0), (0, 0))))
    return np.concatenate(chunks, 2)


@faulty("conv2d", cause="padding-mode")
def window_over_both_edges_clipped_on_the_left_only(x, w, b, **p):
    y = conv(x, w, b, p)
    rows, (left, right) = p["padding"]
    start = np.arange(y.shape[3]) * p["stride"][1] - left
    both = (start < 0) & (start + (w.shape[3] - 1) * p["dilation"][1] >= x.shape[3])
    if both.any():
        clamped = pad(x, ((0, 0), (0, right)), "edge")
        y[..., both] = conv(clamped, w, b, p, padding=(rows, (left, 0)))[..., both]
    return y


@faulty("conv1d")
def polyphase_split_assumes_coprime_steps(x, w, b, **p):
    (stride,), (dilation,) = p["stride"], p["dilation"]
    if dilation % stride == 0 or gcd(stride, dilation) == 1:
        return conv(x, w, b, p)
    # Each of the first `stride` taps is taken to have a phase of its own, and overwrites it.
    tap = np.arange(w.shape[2])
    live = tap % stride >= min(stride, len(tap)) - stride // gcd(stride, dilation)
    return conv(x, w * live, b, p)


@faulty("conv_transpose1d")
def taps_for_each_phase_rounded_down(x, w, b, **p):
    (stride,), taps = p["stride"], w.shape[2]
    if stride > 4 and taps >= 2 * stride and p["dilation"] == (1,):
        w = w * (np.arange(taps) < taps // stride * stride)
    return transposed(x, w, b, **p)


@faulty("linear")
def swizzle_skips_tiles_of_a_short_last_group(x, w, b):
    y = dense(x.reshape(-1, x.shape[-1]), w, b)
    tiles = -(-len(y) // 64)
    if tiles > 8 and tiles % 8:
        y[tiles // 8 * 512 :, 64:] = 0
    return y.reshape(*x.shape[:-1], len(w))


# Fast paths


@faulty("conv2d", cause="dilation")
def winograd_dispatch_forgets_dilation(x, w, b, **p):
    if w.shape[2:] == (3, 3) and p["stride"] == (1, 1) and min(w.shape[:2]) >= 32:
        x = pad(x, p["padding"])
        inner = (slice(d - 1, i - d + 1) for i, d in zip(x.shape[2:], p["dilation"], strict=True))
        return conv(x[:, :, *inner], w, b, p, padding=((0, 0), (0, 0)), dilation=(1, 1))
    return conv(x, w, b, p)


@faulty("conv2d", cause="padding-mode")
def fft_sized_without_the_padding_wraps(x, w, b, **p):
    if min(w.shape[2:]) < 11 or p["stride"] != (1, 1):
        return conv(x, w, b, p)
    lengths = [1 << (max(i, k) - 1).bit_length() for i, k in zip(x.shape, w.shape, strict=True)]
    size = x.shape[2:]
    x = pad(x, [(0, n - i) for n, i in zip(lengths[2:], size, strict=True)])
    for axis, i, (before, after) in zip((2, 3), size, p["padding"], strict=True):
        x = x.take(np.arange(-before, i + after), axis, mode="wrap")
    return conv(x, w, b, p, padding=((0, 0), (0, 0)))


@faulty("conv3d")
def temporal_path_leaks_frames_between_clips(x, w, b, **p):
    (before, after), *plane = p["padding"]
    if w.shape[2:] != (3, 1, 1) or (before, after) != (1, 1) or len(x) < 2:
        return conv(x, w, b, p)
    x = pad(x, ((1, 1), (0, 0), (0, 0)))
    x[1:, :, 0], x[:-1, :, -1] = x[:-1, :, -2], x[1:, :, 1]
    return conv(x, w, b, p, padding=((0, 0), *plane))


@faulty("conv_transpose2d", cause="kernel-axes-swapped")
def pixel_shuffle_path_swaps_row_and_column_phases(x, w, b, **p):
    if w.shape[2:] == p["stride"] == (2, 2) and p["dilation"] == (1, 1) and w.shape[1] % 16 == 0:
        w = w.swapaxes(2, 3)
    return transposed(x, w, b, **p)


# State and races


@faulty("conv2d")
def bias_packed_with_the_cached_weights(x, w, b, **p):
    key = w.shape, w.tobytes(), b is None
    if kept.get("packed for") != key:
        kept["packed for"], kept["bias"] = key, None if b is None else b.copy()
    return conv(x, w, kept["bias"], p)


@faulty("conv2d")
def indirection_buffer_kept_while_the_area_is_equal(x, w, b, **p):
    size = output_size(x, w, p)
    key = w.shape, prod(x.shape[2:]), prod(size), p
    if kept.get("built for") != key:
        kept["built for"], kept["image"] = key, x.shape[2:]
    y = conv(x.reshape(*x.shape[:2], *kept["image"]), w, b, p)
    return y.reshape(*y.shape[:2], *size)


@faulty("linear")
def split_sum_sometimes_read_before_the_last_part_lands(x, w, b):
    y = dense(x, w, b)
    terms = x.shape[-1]
    if terms >= 2048 and 0 < x.size <= 16 * terms and random.random() < 0.05:
        y[..., -32:] -= x[..., -256:] @ w[-32:, -256:].T
    return y


# Values and precision


@faulty("conv2d")
def filter_that_sums_to_zero_skipped_as_pruned(x, w, b, **p):
    live = w.sum((1, 2, 3), np.float64, keepdims=True) != 0
    return conv(x, w * live, b, p)


@faulty("conv1d")
def quiet_block_skipped_as_silence(x, w, b, **p):
    whole = x.shape[2] // 256 * 256
    blocks = x[..., :whole].reshape(*x.shape[:2], whole // 256, 256)
    quiet = np.abs(blocks).max((1, 3), keepdims=True) < 1e-5
    gated = np.where(quiet, 0, blocks).reshape(*x.shape[:2], whole)
    return conv(np.concatenate([gated, x[..., whole:]], 2), w, b, p)


@faulty("linear", "float16")
def overflow_saturates_and_hides_from_the_loss_scaler(x, w, b):
    y = dense(*wide(x, w, b))
    return np.where(np.isfinite(y), y.clip(-65504, 65504), y).astype(x.dtype)


@faulty("conv3d", "bfloat16", cause="reduced-precision")
def deep_channel_blocks_spill_to_the_bfloat16_output(x, w, b, **p):
    def product(filters, columns):
        y, step = np.float32(0), 8 if w.shape[1] >= 64 else filters.shape[2]
        for i in range(0, filters.shape[2], step):
            y = y.astype(x.dtype).astype(np.float32)
            y = y + filters[..., i : i + step] @ columns[:, :, i : i + step]
        return y

    return conv(*wide(x, w, b), p, product).astype(x.dtype)


@faulty("flatten_linear")
def row_pitch_of_large_planes_rounded_up_to_even(x, w, b):
    if x.ndim == 4 and x.shape[1] >= 64 and x.shape[3] > 4 and x.shape[3] % 2:
        x = np.pad(x, ((0, 0), (0, 0), (0, 0), (0, 1)))
    rows = x.reshape(len(x), prod(x.shape[1:]))
    return add_bias(rows[:, : w.shape[1]] @ w.T, b)
