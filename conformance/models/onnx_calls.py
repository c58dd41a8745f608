"""Describes the ONNX nodes that are a convolution or a linear layer."""

from typing import Any

import onnx

from conformance import reference
from conformance.models.calls import (
    Site,
    channels_first,
    contraction,
    convolution,
    product_equation,
    transposed_window,
)
from conformance.reference import Pairs, Shape

CONVOLUTIONS = ("Conv", "ConvTranspose")
PRODUCTS = ("Gemm", "MatMul", "Einsum")
_AUTO_PAD = {"VALID": "valid", "SAME_UPPER": "same", "SAME_LOWER": "same_lower"}
_PAD_MODES = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}


def attributes(node: Any) -> dict[str, Any]:
    values = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    return {name: v.decode() if isinstance(v, bytes) else v for name, v in values.items()}


def site(node: Any, weight_first: bool, x: Shape, w: Shape, **layer: Any) -> Site | None:
    given = attributes(node)
    if node.op_type in CONVOLUTIONS:
        return _convolution(node.op_type == "ConvTranspose", given, x, w, layer)
    equation = given.get("equation") or product_equation(weight_first, len(x))
    if node.op_type == "Gemm":
        left, right = "ki" if given.get("transA") else "ik", "jk" if given.get("transB") else "kj"
        equation = f"{left},{right}->ij"
    return contraction(equation, weight_first, x, w, **layer)


def _pairs(befores_then_afters: Any) -> Pairs:
    widths = [int(cells) for cells in befores_then_afters]
    return tuple(zip(widths[: len(widths) // 2], widths[len(widths) // 2 :], strict=True))


def _convolution(
    transposed: bool, given: dict[str, Any], x: Shape, w: Shape, layer: dict[str, Any]
) -> Site | None:
    rank = len(w) - 2
    if not (layouts := channels_first(rank, transposed)):
        return None
    stride, dilation = (tuple(given.get(key, [1] * rank)) for key in ("strides", "dilations"))
    auto_pad = _AUTO_PAD.get(given.get("auto_pad", ""))
    layer |= {"stride": stride, "dilation": dilation, "groups": given.get("group", 1)}
    layer["padding"] = auto_pad or _pairs(given.get("pads", [0, 0] * rank))
    if transposed:
        extra = layer["output_padding"] = tuple(given.get("output_padding", [0] * rank))
        axes = zip(x[2:], stride, reference.spans(w[2:], dilation), extra, strict=True)
        full = tuple((n - 1) * s + span + e for n, s, span, e in axes)
        kept = given.get("output_shape", [])[-rank:]
        if not kept and auto_pad in ("same", "same_lower"):
            kept = [min(n * s, cells) for n, s, cells in zip(x[2:], stride, full, strict=True)]
        if kept:
            window = transposed_window(full, tuple(kept), odd_before=auto_pad != "same")
            more = zip(extra, window["output_padding"], strict=True)
            layer |= window | {"output_padding": [sum(cells) for cells in more]}
    return convolution(layouts, x, w, **layer)


def own_padding(pad: Any, widths: Any) -> tuple[Pairs, str] | None:
    """Exporters write a `padding_mode` as a Pad node just before the Conv."""
    given = attributes(pad)
    pairs = _pairs(given.get("pads", ()) if widths is None else widths)
    mode = _PAD_MODES.get(given.get("mode", ""))
    spatial = pairs[:2] == ((0, 0), (0, 0)) and min(map(min, pairs)) >= 0 and len(pad.input) < 4
    return (pairs[2:], mode) if mode and spatial else None
