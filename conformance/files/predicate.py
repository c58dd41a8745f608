"""Conditions on a geometry, written in a small part of Python's syntax."""

import ast
from collections.abc import Callable, Collection
from math import prod
from typing import Any

import numpy as np

from conformance.errors import suggestion
from conformance.layers.geometry import Geometry

_MAX_LENGTH = 1000


def _axes(values: Any) -> Any:
    return np.array(values, np.int64)


def _windows_and_cells(geometry: Geometry) -> tuple[Any, Any]:
    """For each axis, how many windows there are, and the size of the tensor that they lie on."""
    output = geometry.result_shape[2 : 2 + geometry.rank] if geometry.valid else [0] * geometry.rank
    windows, cells = (geometry.size, output) if geometry.transposed else (output, geometry.size)
    return _axes(windows), _axes(cells)


def _meets_cells(geometry: Geometry) -> Any:
    """For each axis, whether any tap of any window falls on those cells and not on padding."""
    if not geometry.valid:
        return np.ones(geometry.rank, bool)
    meets = []
    for axis, (windows, cells) in enumerate(zip(*_windows_and_cells(geometry), strict=True)):
        stride, (before, _) = geometry.stride[axis], geometry.pads[axis]
        taps = np.arange(geometry.kernel[axis]) * geometry.dilation[axis] - before
        first = np.maximum(-(taps // stride), 0)  # the window that takes a tap past the padding
        meets.append(np.any((first < windows) & (taps + first * stride < cells)))
    return np.array(meets, bool)


_FACTS: dict[str, Callable[[Geometry], Any]] = {
    "rank": lambda g: g.rank,
    "transposed": lambda g: g.transposed,
    "valid": lambda g: g.valid,
    "batch": lambda g: g.batch,
    "in_channels": lambda g: g.in_channels,
    "out_channels": lambda g: g.out_channels,
    "groups": lambda g: g.groups,
    "terms": lambda g: g.terms,
    "bias": lambda g: g.bias,
    "padding": lambda g: g.padding if isinstance(g.padding, str) else "explicit",
    "padding_mode": lambda g: g.padding_mode,
    "input_shape": lambda g: _axes(g.input_shape),
    "size": lambda g: _axes(g.size),
    "kernel": lambda g: _axes(g.kernel),
    "span": lambda g: _axes(g.span),
    "stride": lambda g: _axes(g.stride),
    "dilation": lambda g: _axes(g.dilation),
    "before": lambda g: _axes([before for before, _ in g.pads]),
    "after": lambda g: _axes([after for _, after in g.pads]),
    "output_padding": lambda g: _axes(g.explicit_parameters.get("output_padding", [0] * g.rank)),
    "windows": lambda g: _windows_and_cells(g)[0],
    "cells": lambda g: _windows_and_cells(g)[1],
    "meets_cells": _meets_cells,
    "meets_input": lambda g: _meets_cells(g) | g.transposed,
    "output": lambda g: _axes(g.result_shape[2 : 2 + g.rank] if g.valid else [0] * g.rank),
}
_FUNCTIONS = {
    "any": np.any,
    "all": np.all,
    "min": np.min,
    "max": np.max,
    "prod": prod,
    "len": len,
}
_SYNTAX = (
    *(ast.Expression, ast.Load, ast.Name, ast.Constant, ast.Call, ast.Subscript, ast.Slice),
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.USub),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.BitAnd, ast.BitOr),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)


class Predicate:
    """Only arithmetic on the facts gets past the constructor, so a file cannot run code."""

    def __init__(self, text: Any) -> None:
        if not isinstance(text, str) or len(text) > _MAX_LENGTH:
            raise ValueError(f"needs a condition of at most {_MAX_LENGTH} characters")
        try:
            tree = ast.parse(f"({text}\n)", mode="eval")
        except SyntaxError as error:
            raise ValueError(error.msg) from None
        for node in ast.walk(tree):
            if not isinstance(node, _SYNTAX):
                raise ValueError(f"a condition cannot use {type(node).__name__}")
            if isinstance(node, ast.BinOp) and any(map(_is_text, ast.walk(node))):
                raise ValueError("text can only be compared")
        names = [*_FACTS, "onednn", "onednn_off", *_FUNCTIONS]
        self.names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for name in sorted(self.names.difference(names)):
            raise ValueError(f"unknown name {name!r}; {suggestion(name, names)}")
        self.code = compile(tree, "<when>", "eval")

    def __call__(self, geometry: Geometry, onednn: Collection[str]) -> bool:
        """`onednn` has the dtypes that oneDNN computes here."""
        facts = {name: _FACTS[name](geometry) for name in self.names if name in _FACTS}
        facts |= {"onednn": geometry.dtype in onednn, "onednn_off": not onednn}
        return bool(eval(self.code, {"__builtins__": {}, **_FUNCTIONS, **facts}))


def _is_text(node: ast.AST) -> bool:
    if isinstance(node, ast.Name):
        return node.id in ("padding", "padding_mode")
    return isinstance(node, ast.Constant) and not isinstance(node.value, int | float)
