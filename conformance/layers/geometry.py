"""A layer without its values: the op, the dtype, the shapes and the parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from conformance import reference
from conformance.layers.dtypes import Array
from conformance.layers.ops import OPS, PARAMETERS
from conformance.reference import GeometryError, Pairs, Plan, Shape


class Operands(NamedTuple):
    input: Array
    weight: Array
    bias: Array | None

    def each(self, change: Callable[[Array], Array]) -> "Operands":
        x, w, b = self
        return Operands(change(x), change(w), None if b is None else change(b))


@dataclass(frozen=True)
class Geometry:
    """All in the canonical layout. Parameters may be given in any spelling that a case takes."""

    op: str
    input_shape: Shape
    weight_shape: Shape
    bias: bool = False
    dtype: str = "float32"
    stride: Shape = 1  # type: ignore[assignment]
    padding: str | Pairs = "valid"
    dilation: Shape = 1  # type: ignore[assignment]
    groups: int = 1
    padding_mode: str = "zeros"
    output_padding: Shape = 0  # type: ignore[assignment]
    output_shape: Shape | None = None

    copies = None  # each output is one sum

    def __post_init__(self) -> None:
        # One spelling for each layer, so that equal layers compare equal and get equal values.
        fields = vars(self)
        for name, least in (("stride", 1), ("dilation", 1), ("output_padding", 0)):
            fields[name] = reference.per_axis(name, fields[name], self.rank, least)
        if not isinstance(self.padding, str):
            pairs = reference.padding_pairs(self.padding, self.rank)
            fields["padding"] = pairs if any(map(any, pairs)) else "valid"
        for name in ("input_shape", "weight_shape", "output_shape"):
            if fields[name] is not None:
                fields[name] = tuple(map(int, fields[name]))

    @cached_property
    def rank(self) -> int:
        return OPS[self.op].rank

    @cached_property
    def transposed(self) -> bool:
        return OPS[self.op].transposed

    @property
    def size(self) -> Shape:
        return self.input_shape[2:] if self.rank else ()

    @property
    def kernel(self) -> Shape:
        return self.weight_shape[2:]

    @property
    def span(self) -> Shape:
        return reference.spans(self.kernel, self.dilation)

    @cached_property
    def batch(self) -> int:
        """The independent samples: every row, for `linear`."""
        return prod(self.input_shape[:-1]) if self.op == "linear" else self.input_shape[0]

    @property
    def in_channels(self) -> int:
        return self.input_shape[1] if self.rank else self.weight_shape[1]

    @cached_property
    def out_channels(self) -> int:
        return self.weight_shape[1] * self.groups if self.transposed else self.weight_shape[0]

    @cached_property
    def terms(self) -> int:
        """The weights that feed one output channel."""
        return prod(self.weight_shape) // max(self.out_channels, 1)

    @property
    def pads(self) -> Pairs:
        """`padding` as pairs, also where no result exists."""
        size, span = self.size, self.span
        return reference.resolve_padding(self.padding, size, span, self.stride, self.transposed)

    @cached_property
    def plan(self) -> Plan:
        shapes = self.input_shape, self.weight_shape
        return reference.plan_convolution(*shapes, self.rank, self.transposed, **self.parameters)

    @cached_property
    def result_shape(self) -> Shape:
        """Raises `GeometryError` where no result exists."""
        if self.rank:
            return self.plan.output
        if self.op == "linear":
            return reference.linear_shape(self.input_shape, self.weight_shape)
        shapes = self.input_shape, self.weight_shape
        return reference.flatten_linear_shape(*shapes, self.output_shape)

    @cached_property
    def valid(self) -> bool:
        try:
            return bool(self.result_shape)
        except GeometryError:
            return False

    @property
    def callable(self) -> bool:
        """Whether it has the axes and the groups to be put to a backend, valid or not."""
        x, w = len(self.input_shape), len(self.weight_shape)
        fits = x == w if self.rank else x >= 1 + (self.op == "flatten_linear")
        return fits and w == self.rank + 2 and self.groups >= 1

    @cached_property
    def largest_tensor(self) -> int:
        """The most elements in any tensor, counting padding that is added or cropped."""
        shapes = [self.input_shape, self.weight_shape]
        if self.valid:
            shapes.append(self.result_shape)
        if self.valid and self.rank:
            inner = self.result_shape if self.transposed else self.input_shape
            axes = zip(inner[2:], self.plan.padding, strict=True)
            shapes.append((*inner[:2], *(size + sum(pair) for size, pair in axes)))
        return max(prod(max(size, 1) for size in shape) for shape in shapes)

    @cached_property
    def work(self) -> int:
        """A rough cost, in multiplications. Moving an element costs about as much as 50."""
        if not self.valid:
            return 0
        positions = prod(self.size if self.transposed else self.result_shape[2 : 2 + self.rank])
        windows = self.batch * positions * self.in_channels * prod(self.kernel)
        products = windows * (self.out_channels // self.groups)
        return products + 10 * windows + 50 * self.largest_tensor

    @property
    def parameters(self) -> dict[str, Any]:
        """The op's keyword arguments, as `conformance.reference` takes them."""
        return {name: getattr(self, name) for name in OPS[self.op].parameters}

    @cached_property
    def explicit_parameters(self) -> dict[str, Any]:
        """The same with nothing left to resolve, as a user's kernel takes them."""
        explicit: dict[str, Any] = {"padding": self.pads}
        if self.valid:
            explicit["output_shape"] = self.result_shape[1:]
        if self.valid and self.transposed:
            explicit["output_padding"] = self.plan.output_padding
        return {name: explicit.get(name, value) for name, value in self.parameters.items()}

    @property
    def changed_parameters(self) -> dict[str, Any]:
        """Those that are not at their default."""
        plain = _PLAIN[self.op]
        return {n: getattr(self, n) for n in PARAMETERS if getattr(self, n) != getattr(plain, n)}

    def but(self, **changes: Any) -> "Geometry":
        return replace(self, **changes)

    def evaluate(self, x: Array, w: Array) -> Array:
        """The reference without bias, from float64, as `[batch, out_channels, positions]`."""
        if self.rank:
            convolve = reference.convolve_transposed if self.transposed else reference.convolve
            return self.by_channel(convolve(x, w, self.plan))
        return self.by_channel(reference.linear(x.reshape(self.batch, self.terms), w))

    def by_channel(self, y: Array) -> Array:
        """An output as `[batch, out_channels, positions]`."""
        positions = prod(self.result_shape[2 : 2 + self.rank])
        return y.reshape(self.batch, self.out_channels, positions)

    def samples(self, x: Array) -> Array:
        """An input as `[batch, groups, channels, cells]`."""
        if not self.rank:
            return x.reshape(self.batch, 1, 1, self.terms)
        return x.reshape(self.batch, self.groups, self.in_channels // self.groups, prod(self.size))

    def filters(self, w: Array) -> Array:
        """A weight as `[out_channels, terms]`."""
        if self.transposed:
            w = np.swapaxes(w.reshape(self.groups, -1, *w.shape[1:]), 1, 2)
        return w.reshape(self.out_channels, self.terms)

    def __str__(self) -> str:
        words = [self.op, self.dtype, f"input={list(self.input_shape)}"]
        words += [f"weight={list(self.weight_shape)}", *["bias"] * self.bias]
        words += [f"{name}={value}" for name, value in self.changed_parameters.items()]
        return " ".join(words)


_PLAIN = {name: Geometry(name, (), ()) for name in OPS}
