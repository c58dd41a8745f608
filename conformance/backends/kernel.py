"""A user's own kernels: one function for each op."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from inspect import Parameter, signature
from types import ModuleType
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from conformance import reference
from conformance.backends.base import Backend, Declined, Description
from conformance.errors import UsageError, choose, suggestion
from conformance.layers.dtypes import DTYPES, Array, to_torch
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.layout import Layouts, data_axes, permutation, weight_axes
from conformance.layers.ops import OPS, PARAMETERS, Op

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

_DECLARED, _BACKWARD = "__conformance__", "_backward"


class _Declaration(NamedTuple):
    layouts: tuple[str | None, ...] = (None, None, None)
    dtypes: tuple[str, ...] = ("float32",)
    tensors: str = "numpy"
    resolves_same: bool = False
    backward: Function | None = None
    autograd: bool = False


def kernel(
    *,
    input: str | None = None,
    weight: str | None = None,
    output: str | None = None,
    dtypes: str | Sequence[str] = "float32",
    tensors: str = "numpy",
    resolves_same: bool = False,
    backward: Function | None = None,
    autograd: bool = False,
) -> Callable[[F], F]:
    """Declare how a kernel differs from the default.

    `input`, `weight` and `output` are layouts such as "NHWC" and "HWIO"; the output's is the
    input's unless it is named. `tensors` is "numpy" or "torch". With `resolves_same`, the kernel
    gets `padding="same"` as that word and not as pairs.

    It offers gradients through `backward(input, weight, output_gradient, **parameters)`, or with
    `autograd` through torch's.
    """
    names = [dtypes] if isinstance(dtypes, str) else dtypes
    declaration = _Declaration(
        tuple(layout and layout.upper() for layout in (input, weight, output)),
        tuple(choose("dtype", name, DTYPES) for name in names),
        choose("kind of tensor", tensors, ("numpy", "torch")),
        resolves_same,
        backward,
        autograd,
    )
    if autograd and declaration.tensors != "torch":
        raise UsageError('autograd needs tensors="torch"')

    def declare(function: F) -> F:
        # A wrapper, because built-in functions take no attributes and others may be shared.
        declared = wraps(function)(lambda *args, **keywords: function(*args, **keywords))
        setattr(declared, _DECLARED, declaration)
        return cast(F, declared)

    return declare


class _Kernel:
    """One function, and what its signature and its declaration say of it."""

    def __init__(self, op: Op, function: Function, declared: _Declaration) -> None:
        self.op, self.function, self.declared = op, function, declared
        self.layouts = Layouts(op, *self.declared.layouts)
        self._check_layouts()
        try:
            parameters = list(signature(function).parameters.values())
        except ValueError:
            raise UsageError(f"{op.name} has no signature: wrap it in a Python function") from None
        kinds = {p.kind for p in parameters}
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        tensors = [p for p in named[:3] if p.kind != p.KEYWORD_ONLY and p.name not in PARAMETERS]
        self.positional = 3 if Parameter.VAR_POSITIONAL in kinds else len(tensors)
        if self.positional < 2:
            raise UsageError(f"{op.name} must take the input and the weight as its first arguments")

        known = (*op.parameters, "bias")
        rest = [p for p in named if p not in tensors]
        self.keywords = {p.name for p in rest if p.name in known}
        for p in rest:
            if p.name not in known and p.default is p.empty:
                advice = suggestion(p.name, known)
                raise UsageError(f"{op.name} has the unknown parameter {p.name!r}; {advice}")
        if Parameter.VAR_KEYWORD in kinds:
            # A wrapper passes these on. Few kernels have padding modes, so those must be named.
            self.keywords |= set(op.parameters) - {"padding_mode"}

    def _check_layouts(self) -> None:
        op, (x, w, y) = self.op, self.declared.layouts
        if not op.rank and (x or y):
            raise UsageError(f"{op.name} takes inputs of any rank: only its weight has a layout")
        data = data_axes(op, op.rank + 2)
        for layout, axes in ((x, data), (w, weight_axes(op)), (y, data)):
            permutation(layout or axes, axes)

    @property
    def supported(self) -> frozenset[str]:
        return frozenset(self.keywords | ({"bias"} if self.positional == 3 else set()))

    def __call__(self, geometry: Geometry, tensors: Sequence[Any]) -> Any:
        values = geometry.explicit_parameters | {"bias": tensors[2]}
        if self.declared.resolves_same and geometry.padding == "same":
            values |= geometry.parameters
        keywords = {name: values[name] for name in self.keywords}
        try:
            return self.function(*tensors[: self.positional], **keywords)
        except NotImplementedError as error:
            raise Declined(str(error) or "NotImplementedError") from None


class Kernels(Backend):
    """`functions` are named after their ops, and those for gradients end in `_backward`."""

    def __init__(self, functions: Mapping[str, Function], version: str | None = None) -> None:
        self.version = version
        self.forward: dict[str, _Kernel] = {}
        self.backward: dict[str, _Kernel] = {}
        for op in OPS:
            backward = functions.get(op + _BACKWARD)
            if op in functions:
                declared = getattr(functions[op], _DECLARED, _Declaration())
                self.forward[op] = _Kernel(OPS[op], functions[op], declared)
                if backward := backward or declared.backward:
                    self.backward[op] = _backward_kernel(OPS[op], backward, declared)
            elif backward:
                raise UsageError(f"it has {op}{_BACKWARD} but no {op}")

    def describe(self) -> Description:
        support: dict[tuple[str, str], frozenset[str]] = {}
        gradients, notes = dict(support), []
        for op, one in self.forward.items():
            support |= {(op, dtype): one.supported for dtype in one.declared.dtypes}
            if left_out := [
                name for name in ("bias", *OPS[op].parameters) if name not in one.supported
            ]:
                notes.append(f"{op} is tested at the default of {', '.join(left_out)} only.")
            if op in self.backward or one.declared.autograd:
                offered = one.supported & self.backward.get(op, one).supported
                gradients |= {(op, dtype): offered for dtype in one.declared.dtypes}
                if left_out := sorted(one.supported - offered):
                    notes.append(
                        f"Its gradients are tested at the default of {', '.join(left_out)} only."
                    )
        return Description(self.version, support, gradients, tuple(notes))

    def layouts(self, geometry: Geometry) -> Layouts:
        return self.forward[geometry.op].layouts

    def call(
        self, geometry: Geometry, operands: Operands, upstream: Array | None, variation: str
    ) -> Any:
        forward, arrays = self.forward[geometry.op], (*operands, upstream)
        convert = to_torch if forward.declared.tensors == "torch" else np.asarray
        x, w, b, dy = (None if array is None else convert(array) for array in arrays)
        if dy is None:
            return forward(geometry, (x, w, b))
        if geometry.op not in self.backward:
            return _by_autograd(partial(forward, geometry), (x, w, b), dy)
        gradients = self.backward[geometry.op](geometry, (x, w, dy))
        if not isinstance(gradients, tuple | list) or len(gradients) not in (2, 3):
            wanted = "the gradients of the input, the weight and optionally the bias"
            raise TypeError(f"{geometry.op}{_BACKWARD} must return {wanted}")
        return gradients


def _backward_kernel(op: Op, function: Function, declared: _Declaration) -> _Kernel:
    backward = _Kernel(op, function, declared)
    if backward.positional < 3 or "bias" in backward.keywords:
        arguments = "the input, the weight and the output's gradient, and no bias"
        raise UsageError(f"{op.name}{_BACKWARD} must take {arguments}")
    return backward


def _by_autograd(layer: Function, tensors: Sequence[Any], dy: Any) -> list[Any]:
    import torch

    leaves = [tensor.requires_grad_() for tensor in tensors if tensor is not None]
    with torch.enable_grad():
        # A tensor that autograd does not reach gets zeros, which are then judged.
        return list(torch.autograd.grad(layer(tensors), leaves, dy, materialize_grads=True))


def from_module(module: ModuleType) -> Kernels:
    functions = {
        name: function
        for op in OPS
        for name in (op, op + _BACKWARD)
        # One imported from the reference is a helper, not a kernel.
        if callable(function := getattr(module, name, None))
        and function is not getattr(reference, op)
    }
    if not functions:
        raise UsageError(f"it has no function named after an op: {', '.join(OPS)}")
    version = getattr(module, "__version__", None)
    return Kernels(functions, None if version is None else str(version))
