"""Recognises the torch functions that are a convolution or a linear layer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from conformance.layers.ops import OPS
from conformance.models.calls import (
    Frame,
    Site,
    channels_first,
    contraction,
    convolution,
    product_equation,
)

_TENSORS = "input weight bias"
_GENERAL = f"{_TENSORS} stride padding dilation transposed output_padding groups"
# The names of each function's arguments, in order.
_SIGNATURES = {
    **{f"conv{n}d": f"{_TENSORS} stride padding dilation groups" for n in (1, 2, 3)},
    **{
        f"conv_transpose{n}d": f"{_TENSORS} stride padding output_padding groups dilation"
        for n in (1, 2, 3)
    },
    "convolution": _GENERAL,
    "_convolution": _GENERAL,
    "linear": _TENSORS,
    "addmm": "input mat1 mat2",
    "mm": "input mat2",
    "matmul": "input other",
    "__matmul__": "input other",
    "einsum": "equation first second",
}


class Found(NamedTuple):
    site: Site
    input: Any
    weight: Any
    bias: Any
    make: Callable[[Any], Any]  # the same call on another input


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def find(
    name: str, function: Callable[..., Any], args: Any, kwargs: Any, flows: Callable[[Any], bool]
) -> Found | None:
    """`flows` says whether a tensor depends on the model's input."""
    if name not in _SIGNATURES:
        return None
    if name == "einsum":
        args = (args[0], *args[1]) if isinstance(args[1], list | tuple) else args
        if len(args) != 3:
            return None
    given = dict(zip(_SIGNATURES[name].split(), args, strict=False)) | kwargs
    if "weight" in given:
        x, w, b = given["input"], given["weight"], given.get("bias")
        site = _linear(x, w, b) if name == "linear" else _convolution(name, given)
    else:
        first, second = (given.get(key) for key in _SIGNATURES[name].split()[-2:])
        if not all(map(torch.is_tensor, (first, second))) or flows(first) == flows(second):
            return None
        x, w = (first, second) if flows(first) else (second, first)
        b = given["input"] if name == "addmm" else None
        if given.get("alpha", 1) != 1 or given.get("beta", 1) != 1:
            return None
        equation = given.get("equation") or product_equation(w is first, x.ndim)
        site = _linear(x, w, b, equation, w is first)

    def make(other: Any) -> Any:
        changed = {key: other if value is x else value for key, value in kwargs.items()}
        return function(*(other if value is x else value for value in args), **changed)

    return site and Found(site, x, w, b, make)


def _linear(
    x: Any, w: Any, b: Any, equation: str = "...i,oi->...o", weight_first: bool = False
) -> Site | None:
    if x.is_nested:
        return None
    layer = {"bias": b is not None, "dtype": dtype_of(w)}
    site = contraction(equation, weight_first, x.shape, w.shape, **layer)
    if site and b is not None and not b.numel() == b.shape[-1] == site.geometry.out_channels:
        return None  # a residual, or something else that is no bias
    return site


def _convolution(name: str, given: dict[str, Any]) -> Site | None:
    x, w = given["input"], given["weight"]
    layouts = channels_first(w.ndim - 2, given.get("transposed", "transpose" in name))
    if not layouts:
        return None
    layer = {key: given[key] for key in OPS[layouts.op.name].parameters if key in given}
    for key, value in layer.items():
        if isinstance(value, list | tuple) and len(value) == 1:  # which stands for every axis
            layer[key] = value[0]
    batch = (1,) * (x.ndim < w.ndim)
    layer |= {"bias": given.get("bias") is not None, "dtype": dtype_of(w)}
    site = convolution(layouts, (*batch, *x.shape), w.shape, **layer)
    if not site or not batch:
        return site
    unbatched = (Frame.of(f.stored[1:], None, f.canonical) for f in (site.input, site.output))
    return site._replace(input=next(unbatched), output=next(unbatched))
