"""The truth: every op in float64, channels first, with NumPy alone.

`geometry` says which layers exist and `convolution` computes them.
"""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from .convolution import Array, convolve, convolve_transposed
from .geometry import (
    PADDING_MODES,
    PADDING_NAMES,
    GeometryError,
    Padding,
    Pairs,
    PerAxis,
    Plan,
    Shape,
    check_bias,
    flatten_linear_shape,
    linear_shape,
    padding_pairs,
    per_axis,
    plan_convolution,
    resolve_padding,
    spans,
)

__all__ = [
    "PADDING_MODES",
    "PADDING_NAMES",
    "GeometryError",
    "Pairs",
    "PerAxis",
    "Plan",
    "Shape",
    "check_bias",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "convolve",
    "convolve_transposed",
    "flatten_linear",
    "flatten_linear_shape",
    "linear",
    "linear_shape",
    "padding_pairs",
    "per_axis",
    "plan_convolution",
    "resolve_padding",
    "spans",
]


def _float64(values: ArrayLike) -> Array:
    return np.asarray(values, dtype=np.float64)


def _add_bias(y: Array, bias: ArrayLike | None, spatial_axes: int = 0) -> Array:
    if bias is None:
        return np.asarray(y, order="C")
    b, outputs = _float64(bias), y.shape[-1 - spatial_axes]
    check_bias(b.shape, outputs)
    return y + b.reshape(outputs, *(1,) * spatial_axes)


def _convolution(rank: int) -> Callable[..., Array]:
    def conv(
        input: ArrayLike,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        *,
        stride: PerAxis = 1,
        padding: Padding = "valid",
        dilation: PerAxis = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
    ) -> Array:
        """Cross-correlate `[N, C, *spatial]` with `[out, C/groups, *k]`."""
        x, w = _float64(input), _float64(weight)
        plan = plan_convolution(
            x.shape, w.shape, rank, False, stride, padding, dilation, groups, padding_mode
        )
        return _add_bias(convolve(x, w, plan), bias, rank)

    conv.__name__ = conv.__qualname__ = f"conv{rank}d"
    return conv


def _transposed_convolution(rank: int) -> Callable[..., Array]:
    def conv(
        input: ArrayLike,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        *,
        stride: PerAxis = 1,
        padding: Padding = "valid",
        dilation: PerAxis = 1,
        groups: int = 1,
        output_padding: PerAxis = 0,
    ) -> Array:
        """The adjoint of a convolution, of `[N, C, *spatial]` with `[C, out/groups, *k]`."""
        x, w = _float64(input), _float64(weight)
        plan = plan_convolution(
            x.shape, w.shape, rank, True, stride, padding, dilation, groups, "zeros", output_padding
        )
        return _add_bias(convolve_transposed(x, w, plan), bias, rank)

    conv.__name__ = conv.__qualname__ = f"conv_transpose{rank}d"
    return conv


conv1d, conv2d, conv3d = map(_convolution, (1, 2, 3))
conv_transpose1d, conv_transpose2d, conv_transpose3d = map(_transposed_convolution, (1, 2, 3))


def linear(input: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None) -> Array:
    """Map the last axis of `[..., in]` by `[out, in]`."""
    x, w = _float64(input), _float64(weight)
    shape = linear_shape(x.shape, w.shape)
    return _add_bias(x.reshape(-1, w.shape[1]) @ w.T, bias).reshape(shape)


def flatten_linear(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    output_shape: Sequence[int] | None = None,
) -> Array:
    """Flatten each sample row-major, map it, and give it `output_shape`."""
    x, w = _float64(input), _float64(weight)
    shape = flatten_linear_shape(x.shape, w.shape, output_shape)
    return linear(x.reshape(len(x), prod(x.shape[1:])), w, bias).reshape(shape)
