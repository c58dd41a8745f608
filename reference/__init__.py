"""The truth: every op in float64, channels first, with NumPy alone.

`geometry` says which layers exist. `convolution` computes them and `backward` their gradients,
both from `windows`.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .backward import fold_padding, input_gradient, weight_gradient
from .convolution import convolve, convolve_transposed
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
from .windows import NUMPY_MODES, Array, pad

__all__ = [
    "NUMPY_MODES",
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
    "fold_padding",
    "gradients",
    "input_gradient",
    "linear",
    "linear_shape",
    "pad",
    "padding_pairs",
    "per_axis",
    "plan_convolution",
    "resolve_padding",
    "spans",
    "weight_gradient",
]


def _float64(values: ArrayLike) -> Array:
    return np.asarray(values, dtype=np.float64)


def _add_bias(y: Array, bias: ArrayLike | None, spatial_axes: int = 0) -> Array:
    if bias is not None:
        b, outputs = _float64(bias), y.shape[-1 - spatial_axes]
        check_bias(b.shape, outputs)
        y += b.reshape(outputs, *(1,) * spatial_axes)
    return y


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
_CONVOLUTIONS = {f"conv{'_transpose' * t}{n}d": (n, t) for n in (1, 2, 3) for t in (False, True)}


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


def gradients(
    op: str, input: ArrayLike, weight: ArrayLike, output_gradient: ArrayLike, **parameters: Any
) -> tuple[Array, Array, Array]:
    """The gradients of the input, the weight and the bias. `parameters` are those of `op`."""
    x, w, dy = map(_float64, (input, weight, output_gradient))
    if op in ("linear", "flatten_linear"):
        result_shape = linear_shape if op == "linear" else flatten_linear_shape
        _check_output_gradient(dy, result_shape(x.shape, w.shape, **parameters))
        rows, dy = x.reshape(-1, w.shape[1]), dy.reshape(-1, len(w))
        return linear(dy, w.T).reshape(x.shape), dy.T @ rows, dy.sum(0)
    if op not in _CONVOLUTIONS:
        raise GeometryError("op", f"unknown op {op!r}")
    rank, transposed = _CONVOLUTIONS[op]
    plan = plan_convolution(x.shape, w.shape, rank, transposed, **parameters)
    _check_output_gradient(dy, plan.output)
    return (
        input_gradient(dy, w, x.shape, plan, transposed),
        weight_gradient(x, dy, w.shape, plan, transposed),
        dy.sum((0, *range(2, dy.ndim))),
    )


def _check_output_gradient(dy: Array, shape: Shape) -> None:
    if dy.shape != shape:
        message = f"output_gradient needs shape {list(shape)}, not {list(dy.shape)}"
        raise GeometryError("output_gradient", message)
