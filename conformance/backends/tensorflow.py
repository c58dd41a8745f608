"""TensorFlow, eagerly: `tf.nn.conv*` with their depthwise and transposed kin, and a dense layer."""

from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.backends import Backend, Description, everything
from conformance.layers.dtypes import DTYPES
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.layout import Layouts, spatial_axes
from conformance.layers.ops import OPS

NOTES = (
    "tf.pad applies explicit padding in 1-D and 3-D, and tf.gather the padding modes.",
    "A slice crops a transposed convolution, unless it is 2-D with no groups or dilation.",
    "tf.pad appends an output_padding that is not below the stride.",
    "Groups and dilation are unsupported wherever TensorFlow refuses a small example at start-up.",
)


class Adapter(Backend):
    def __init__(self, variant: str) -> None:
        tf.config.set_visible_devices([], "GPU")
        support = {(op, dtype): _support(op, dtype) for op in OPS for dtype in DTYPES}
        # Only oneDNN dilates in 3-D, and no public call says whether it is on.
        onednn = frozenset(dtype for dtype in DTYPES if "dilation" in support["conv3d", dtype])
        self.description = Description(tf.__version__, support, NOTES, onednn)

    def layouts(self, geometry: Geometry) -> Layouts:
        op, ndim = OPS[geometry.op], len(geometry.input_shape)
        if op.rank:
            spatial, channels = spatial_axes(op.rank), "OI" if op.transposed else "IO"
            return Layouts(op, f"N{spatial}C", spatial + channels)
        if op.name == "flatten_linear" and 3 <= ndim <= 5:
            # As after a convolution here: channels last, so the weight's columns move too.
            return Layouts(op, f"N{spatial_axes(ndim - 2)}C", "IO", output="")
        return Layouts(op, weight="IO")

    def call(self, geometry: Geometry, operands: Operands) -> Any:
        x, w = tf.constant(operands.input), tf.constant(operands.weight)
        if geometry.rank:
            y = (_transposed if geometry.transposed else _convolution)(geometry, x, w)
        else:
            y = _dense(geometry, x, w)
        if operands.bias is not None:
            bias = tf.constant(operands.bias)
            y = tf.nn.bias_add(y, bias) if y.shape.rank > 1 else y + bias
        if geometry.output_shape is not None:
            y = tf.reshape(y, [geometry.batch, *geometry.output_shape])
        return y


def _support(op: str, dtype: str) -> frozenset[str]:
    """What is there depends on the version, the CPU and whether oneDNN is on, so ask."""
    rank, lacking = OPS[op].rank, set()
    for parameter in ("groups", "dilation") if rank else ():
        groups, dilation = (2, 1) if parameter == "groups" else (1, 2)
        shapes = (1, 4, *[3] * rank), (4, 4 // groups, *[2] * rank)
        geometry = Geometry(op, *shapes, groups=groups).but(dilation=dilation)
        x, w = tf.ones((1, *[3] * rank, 4), dtype), tf.ones((*[2] * rank, 4 // groups, 4), dtype)
        try:
            (_transposed if geometry.transposed else _convolution)(geometry, x, w)
        except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError):
            lacking.add(parameter)
        except tf.errors.OpError:
            pass  # a fault and not a refusal: the cases will report it
    return everything(op) - lacking


def _native_padding(geometry: Geometry) -> str | list[list[int]] | None:
    if geometry.padding in ("valid", "same"):
        return str(geometry.padding).upper()
    return _widths(geometry.pads) if geometry.rank == 2 else None


def _widths(pads: Iterable[tuple[int, int]]) -> list[list[int]]:
    return [[0, 0], *map(list, pads), [0, 0]]


def _pad(geometry: Geometry, x: Any) -> Any:
    if geometry.padding_mode == "zeros":
        return tf.pad(x, _widths(geometry.pads))
    if not geometry.valid:
        raise NotImplementedError("the adapter pads, so TensorFlow has no chance to refuse")
    mode: Any = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}[
        geometry.padding_mode
    ]
    for axis, (size, pair) in enumerate(zip(geometry.size, geometry.pads, strict=True), 1):
        x = tf.gather(x, np.pad(np.arange(size), pair, mode), axis=axis)
    return x


def _convolution(geometry: Geometry, x: Any, w: Any) -> Any:
    if geometry.weight_shape[1] * geometry.groups != geometry.in_channels:
        raise NotImplementedError("TensorFlow infers the groups, so they cannot be stated wrongly")
    padding = _native_padding(geometry) if geometry.padding_mode == "zeros" else None
    if padding is None:
        x, padding = _pad(geometry, x), "VALID"
    strides, dilations = [1, *geometry.stride, 1], [1, *geometry.dilation, 1]
    if _takes_depthwise_entry(geometry):
        w = tf.reshape(w, [*w.shape[:2], geometry.groups, -1])
        return tf.nn.depthwise_conv2d(x, w, strides, padding, dilations=geometry.dilation)
    return getattr(tf.nn, geometry.op)(x, w, strides, padding, dilations=dilations)


def _takes_depthwise_entry(geometry: Geometry) -> bool:
    """Its docs ask for equal strides, and forbid stride with dilation."""
    if geometry.rank != 2 or not 1 < geometry.groups == geometry.in_channels:
        return False
    return len(set(geometry.stride)) == 1 and 1 in (max(geometry.stride), max(geometry.dilation))


def _transposed(geometry: Geometry, x: Any, w: Any) -> Any:
    if not geometry.valid:
        raise NotImplementedError("TensorFlow is told the output's shape, and there is none")
    convolve = getattr(tf.nn, f"conv{geometry.rank}d_transpose")
    strides, dilations = [1, *geometry.stride, 1], [1, *geometry.dilation, 1]

    def transposed(size: Iterable[int], padding: Any) -> Any:
        shape = [geometry.batch, *size, geometry.out_channels]
        return convolve(x, w, shape, strides, padding, dilations=dilations)

    padding, size = _native_padding(geometry), geometry.result_shape[2:]
    # A shape with a whole stride to spare would belong to a larger input.
    steps = zip(geometry.output_padding, geometry.stride, strict=True)
    spare = [extra if extra >= stride else 0 for extra, stride in steps]
    # Only oneDNN has groups and dilation here, and it takes no explicit padding.
    plain = geometry.groups == max(geometry.dilation) == 1
    if padding and not any(spare) and (plain or isinstance(padding, str)):
        return transposed(size, padding)
    axes = list(zip(size, geometry.pads, spare, strict=True))
    y = transposed([cells + sum(pair) - extra for cells, pair, extra in axes], "VALID")
    y = tf.pad(y, _widths((0, extra) for extra in spare)) if any(spare) else y
    return y[:, *(slice(before, before + cells) for cells, (before, _), _ in axes)]


def _dense(geometry: Geometry, x: Any, w: Any) -> Any:
    if geometry.op == "flatten_linear":
        x = tf.reshape(x, [geometry.batch, prod(geometry.input_shape[1:])])
    return tf.linalg.matmul(x, w) if x.shape.rank > 1 else tf.linalg.matvec(w, x, transpose_a=True)
