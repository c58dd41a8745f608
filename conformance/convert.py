"""Moves a weight between the frameworks' conventions, and spells out `same`."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from conformance import reference
from conformance.backends.framework import channels_last
from conformance.errors import UsageError, choose
from conformance.layers.dtypes import Array, from_tensor
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts, spatial_axes
from conformance.layers.ops import OPS, Op
from conformance.reference import Pairs, PerAxis, Shape

__all__ = ["same_crop", "same_padding", "torch_pad", "weight"]

FRAMEWORKS = ("torch", "onnx", "onnx:matmul", "tensorflow", "keras", "jax", "flax")
_CHANNELS_FIRST = FRAMEWORKS[:3]
_SPLIT_DEPTHWISE = ("tensorflow", "keras")  # which keep channel and multiplier as two axes
_DEPTHWISE = {f"depthwise_conv{rank}d": f"conv{rank}d" for rank in (1, 2, 3)}


def weight(
    weight: Any,
    op: str,
    source: str,
    target: str,
    *,
    channels: int | None = None,
    input_shape: Sequence[int | None] | None = None,
) -> Array:
    """`weight`, which is as `source` stores it for `op`, as a new array as `target` stores it.

    `op` may also be `depthwise_conv1d`, `2d` or `3d`. Moving one of those to TensorFlow or Keras
    needs its input `channels`. `flatten_linear` needs the `input_shape` of what is flattened, as
    it is in `source`, batch axis included. A bias is the same everywhere.
    """
    name = choose("op", op, [*OPS, *_DEPTHWISE])
    source, target = (choose("framework", word, FRAMEWORKS) for word in (source, target))
    described, depthwise = OPS[_DEPTHWISE.get(name, name)], name in _DEPTHWISE
    if channels is not None and not depthwise:
        raise UsageError(f"{name} takes no `channels`: only the depthwise ops do")
    w = np.asarray(from_tensor(weight))
    if w.ndim != described.rank + 2:
        raise UsageError(f"a {name} weight has {described.rank + 2} axes, not {list(w.shape)}")
    flattened = _flattened_shape(described, input_shape)
    held, wanted = (_layouts(described, word, len(flattened)) for word in (source, target))

    given = list(w.shape)
    if depthwise and source in _SPLIT_DEPTHWISE:
        if channels not in (None, w.shape[-2]):
            raise UsageError(f"a {source} kernel of {given} has not {channels} channels")
        channels, w = w.shape[-2], w.reshape(*w.shape[:-2], 1, -1)
    w = held.read_weight(w, flattened)
    if depthwise and w.shape[1] != 1:
        raise UsageError(f"{given} is not the shape of a depthwise weight in {source}")
    if flattened and w.shape[1] != prod(flattened):
        takes = f"a {source} weight of {given} takes {w.shape[1]} features"
        raise UsageError(f"{takes}, but a sample of input_shape has {prod(flattened)}")
    if described.transposed and (source == "flax") != (target == "flax"):
        w = np.flip(w, tuple(range(2, w.ndim)))
    canonical = held.read_input(np.broadcast_to(0, flattened)).shape if flattened else ()
    w = wanted.write_weight(w, canonical)
    if depthwise and target in _SPLIT_DEPTHWISE:
        if channels is None or channels < 1 or w.shape[-1] % channels:
            needs = f"`channels`, the input's, which must divide its {w.shape[-1]} filters"
            raise UsageError(f"a depthwise kernel for {target} needs {needs}")
        w = w.reshape(*w.shape[:-2], channels, -1)
    return w.copy()


def _flattened_shape(op: Op, input_shape: Sequence[int | None] | None) -> Shape:
    """With a batch of one. Empty for the ops that flatten nothing."""
    if op.name != "flatten_linear":
        if input_shape is not None:
            raise UsageError(
                f"{op.name} takes no `input_shape`; after a flatten, use flatten_linear"
            )
        return ()
    sample = [size or 0 for size in (() if input_shape is None else tuple(input_shape)[1:])]
    if not 1 <= len(sample) <= 4 or min(sample) < 1:
        example = "with 2 to 5 axes and the batch first, as in (None, 7, 7, 64)"
        raise UsageError(f"flatten_linear needs the `input_shape` of what is flattened, {example}")
    return (1, *sample)


def _layouts(op: Op, framework: str, input_axes: int) -> Layouts:
    if framework in _CHANNELS_FIRST:
        return Layouts(op, weight="IO" if framework == "onnx:matmul" and not op.rank else None)
    if framework == "flax" and op.transposed:
        return Layouts(op, weight=spatial_axes(op.rank) + "IO")
    return channels_last(Geometry(op.name, (1,) * input_axes, ()))


def same_padding(
    size: PerAxis, kernel: PerAxis, stride: PerAxis = 1, dilation: PerAxis = 1
) -> Pairs:
    """The zeros that `same` puts (before, after) each spatial axis of an input of this `size`."""
    cells, kernel, stride, dilation = _per_axis(
        size=size, kernel=kernel, stride=stride, dilation=dilation
    )
    return reference.resolve_padding(
        "same", cells, reference.spans(kernel, dilation), stride, False
    )


def same_crop(kernel: PerAxis, stride: PerAxis = 1, dilation: PerAxis = 1) -> Pairs:
    """The cells that `same` takes off (before, after) an unpadded transposed convolution.

    `after` is negative where the stride is above the kernel's span: that is `output_padding`.
    """
    kernel, stride, dilation = _per_axis(kernel=kernel, stride=stride, dilation=dilation)
    shapes = (1, 1, *[1] * len(kernel)), (1, 1, *kernel)
    plan = reference.plan_convolution(*shapes, len(kernel), True, stride, "same", dilation)
    axes = zip(plan.padding, plan.output_padding, strict=True)
    return tuple((before, after - extra) for (before, after), extra in axes)


def torch_pad(pairs: Sequence[Sequence[int]], *, crop: bool = False) -> Shape:
    """`pairs` as `torch.nn.functional.pad` takes them: last axis first, and negative to crop."""
    return tuple(-cells if crop else cells for pair in reversed(pairs) for cells in pair)


def _per_axis(**values: PerAxis) -> list[Shape]:
    """There are as many axes as the longest has entries."""
    rank = max(int(np.size(value)) for value in values.values())
    try:
        return [reference.per_axis(name, value, rank, least=1) for name, value in values.items()]
    except reference.GeometryError as error:
        raise UsageError(str(error)) from None
    except TypeError:
        raise UsageError(f"each takes one whole number, or one for each axis: {values}") from None
