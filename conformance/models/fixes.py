"""The line that puts a layer right, in the port's framework."""

from math import prod

import numpy as np

from conformance.backends.framework import padded_channels_last
from conformance.convert import torch_pad
from conformance.layers.geometry import Geometry
from conformance.models.layer import Layer
from conformance.models.slack import Flattening
from conformance.reference import NUMPY_MODES, Pairs, Shape

_PARAMETERS = {
    "keras": {"stride": "strides", "dilation": "dilation_rate"},
    "onnx": {"stride": "strides", "dilation": "dilations"},
}


def weight(one: Layer, other: Layer, framework: str, columns: Flattening | None) -> str:
    """From the original's weight, as its call takes it, to the port's."""
    source, target = one.site.weight, other.site.weight
    steps = [("reshape", source.split), ("transpose", source.order)]
    if columns:
        steps += [("reshape", (len(one.filters), *columns.axes))]
        steps += [("transpose", (0, *(1 + axis for axis in columns.order)))]
    back = tuple(map(int, np.argsort(target.order)))
    if one.geometry.op == other.geometry.op and one.weight.shape != other.weight.shape:
        steps += [("reshape", one.weight.shape), ("transpose", back)]  # the port's shape is wrong
    else:
        steps += [("reshape", target.moved), ("transpose", back), ("reshape", target.stored)]
    moves = "".join(f".{name}{numbers}" for name, numbers in _simplified(source.stored, steps))
    about = f"# w: the original's {list(source.stored)} weight, in NumPy"
    if framework == "torch":
        return f"layer.weight.data = torch.tensor(w{moves})  {about}"
    if framework == "keras":
        return f"layer.{other.site.variable}.assign(w{moves})  {about}"
    return f"initializer = onnx.numpy_helper.from_array(w{moves}, name)  {about}"


def _simplified(shape: Shape, steps: list[tuple[str, Shape]]) -> list[tuple[str, Shape]]:
    """Joins neighbours of one kind, and drops the steps that change nothing."""
    kept: list[tuple[str, Shape, Shape]] = []  # each with the shape that it starts from
    for name, numbers in steps:
        if name == "reshape" and (numbers == shape or prod(numbers) != prod(shape)):
            continue
        if kept and kept[-1][0] == name:
            _, earlier, shape = kept.pop()
            numbers = numbers if name == "reshape" else tuple(earlier[axis] for axis in numbers)
        if numbers != (shape if name == "reshape" else tuple(range(len(shape)))):
            kept.append((name, numbers, shape))
            shape = numbers if name == "reshape" else tuple(shape[axis] for axis in numbers)
    return [(name, numbers) for name, numbers, _ in kept]


def bias(one: Layer, other: Layer, framework: str) -> str:
    switch = {"torch": "bias", "keras": "use_bias"}.get(framework)
    if one.bias is None:
        return f"{switch}=False" if switch else "Remove the node's bias input."
    about = f"# b: the original's {len(one.bias)} biases"
    if framework == "torch":
        return f"layer.bias = torch.nn.Parameter(torch.tensor(b))  {about}"
    if framework == "keras":
        return f"layer.bias.assign(b)  {about}" + ", with use_bias=True" * (other.bias is None)
    return (
        f"initializer = onnx.numpy_helper.from_array(b, name)  {about}, as the node's third input"
    )


def parameter(name: str, value: Shape, framework: str) -> str:
    spelt = _PARAMETERS.get(framework, {}).get(name, name)
    return f"{spelt}={list(value) if framework == 'onnx' else value}"


def rebuild(one: Layer) -> str:
    return f"Build it as the original's: {one.geometry}."


def net_pads(g: Geometry) -> Pairs:
    """A transposed layer's output_padding counts as a crop of less than nothing."""
    extra = g.plan.output_padding if g.transposed else (0,) * g.rank
    return tuple((b, a - e) for (b, a), e in zip(g.pads, extra, strict=True))


def padding(g: Geometry, framework: str) -> str:
    """Gives a layer the window of `g`, in place of any padding or crop that it has now."""
    pads = net_pads(g)
    crops = tuple((before, max(after, 0)) for before, after in pads)
    extra = tuple(max(-after, 0) for _, after in pads)
    if framework == "onnx":
        widths = [pair[side] for side in (0, 1) for pair in crops]
        mode = f"  # by a Pad node, with mode {NUMPY_MODES.get(g.padding_mode)!r}"
        more = f", output_padding={list(extra)}" * g.transposed
        return f"pads={widths}{more}" + mode * (g.padding_mode != "zeros")
    if framework == "keras":
        return _keras_padding(g, crops, extra)
    befores = tuple(before for before, _ in pads)
    if g.transposed:
        uneven = tuple(before - after for before, after in pads)
        if all(0 <= cells < stride for cells, stride in zip(uneven, g.stride, strict=True)):
            return f"padding={befores}, output_padding={uneven}"
        line = f"y = F.pad(y, {torch_pad(crops, crop=True)})"
        return f"{line}  # a crop, after the layer; give it padding=0, output_padding={extra}"
    if all(before == after for before, after in pads):
        return f"padding={befores}, padding_mode={g.padding_mode!r}"
    mode = f", {g.padding_mode!r}" * (g.padding_mode != "zeros")
    return f"x = F.pad(x, {torch_pad(pads)}{mode})  # before the layer; give it padding=0"


def _keras_padding(g: Geometry, pairs: Pairs, extra: Shape) -> str:
    before = "# before the layer; give it padding='valid'"
    if g.padding_mode != "zeros":
        widths = padded_channels_last(pairs)
        return f"x = keras.ops.pad(x, {widths}, {NUMPY_MODES[g.padding_mode]!r})  {before}"
    for name in ("same",) if g.transposed else ("same", "valid"):
        named = g.but(padding=name, output_padding=0)
        if named.valid and net_pads(named) == net_pads(g):
            return f"padding={name!r}" + ", output_padding=None" * g.transposed
    cells = pairs[0] if g.rank == 1 else pairs
    if g.transposed:
        after = f"# after the layer; give it padding='valid', output_padding={extra}"
        return f"y = keras.layers.Cropping{g.rank}D({cells})(y)  {after}"
    return f"x = keras.layers.ZeroPadding{g.rank}D({cells})(x)  {before}"
