"""Padding, the windows of a padded tensor, and blocks of them that fit in the cache."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Pairs, Plan, Shape

Array = NDArray[np.float64]
Block = tuple[slice, ...]

BLOCK = 2**17  # cells copied at a time, so that memory does not grow with the kernel
NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def grouped(x: Array, groups: int) -> Array:
    """`[N, C, ...]` as `[N, group, C/groups, ...]`."""
    return x.reshape(len(x), groups, x.shape[1] // groups, *x.shape[2:])


def pad(x: NDArray[Any], padding: Pairs, mode: str) -> NDArray[Any]:
    """Contiguous, with the last axes padded."""
    if not any(map(any, padding)):
        return np.ascontiguousarray(x)
    leading = x.shape[: -len(padding)]
    if mode != "zeros":
        widths = (*[(0, 0)] * len(leading), *padding)
        return np.pad(np.ascontiguousarray(x), widths, NUMPY_MODES[mode])
    axes = list(zip(x.shape[len(leading) :], padding, strict=True))
    padded = np.zeros((*leading, *[before + n + after for n, (before, after) in axes]))
    inside: Any = ..., *[slice(before, before + n) for n, (before, _) in axes]
    padded[inside] = x
    return padded


def windows(x: Array, axis: int, kernel: Shape, size: Shape, stride: Shape, gap: Shape) -> Array:
    """A view of contiguous `x` in which the axes from `axis` on become `[*tap, *position]`.

    A tap of a window lies at `position * stride + tap * gap`. NumPy refuses a view that leaves `x`.
    """
    end = axis + len(kernel)
    cells = x.strides[axis:end]
    moves = [cell * step for cell, step in zip(cells * 2, gap + stride, strict=True)]
    shape = (*x.shape[:axis], *kernel, *size, *x.shape[end:])
    return np.ndarray(shape, x.dtype, x, 0, (*x.strides[:axis], *moves, *x.strides[end:]))


def blocks(shape: Sequence[int], room: int) -> Iterator[Block]:
    """Slices that cut `shape`, in row-major order, into blocks of at most `room` elements."""
    cuts = []
    for size in shape[::-1]:
        count = -(-size // max(room, 1))  # of equal pieces, since a sliver is slow
        cuts.append([slice(size * i // count, size * (i + 1) // count) for i in range(count)])
        room //= max(size, 1)
    return product(*cuts[::-1])


def columns(x: Array, w: Shape, size: Shape, plan: Plan) -> Iterator[tuple[Block, Array]]:
    """The windows of `x` as matrices `[N, group, channel and tap, position]`, block by block.

    With each comes its place in an output of `[N, group, channel, position]`.
    """
    x, terms = grouped(x, plan.groups), prod(w[1:])
    # Smaller blocks would spend their time reading the filters again.
    room = max(BLOCK // terms, min(w[0] // plan.groups, 1024))
    for part in blocks(x.shape[:2], min(room // prod(size), BLOCK // prod(x.shape[2:]))):
        padded, start = pad(x[part], plan.padding, plan.padding_mode), 0
        every = windows(padded, 3, w[2:], size, plan.stride, plan.dilation)
        for positions in blocks(size, room):
            matrices = every[*[slice(None)] * (len(w) + 1), *positions].reshape(
                *padded.shape[:2], terms, -1
            )
            end = start + matrices.shape[3]
            yield (*part, slice(None), slice(start, end)), matrices
            start = end
