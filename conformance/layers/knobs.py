"""A geometry as independent knobs. Any setting of them builds a valid layer."""

from functools import cache
from math import prod
from typing import Any, NamedTuple

from conformance.layers.geometry import Geometry
from conformance.layers.ops import OPS
from conformance.reference import Pairs, Shape, resolve_padding, spans

PER_AXIS = ("size", "kernel", "stride", "dilation", "before", "after", "extra")
LEAST = {
    **dict.fromkeys(("batch", "groups", "inputs", "outputs"), 1),
    **dict.fromkeys(("size", "kernel", "stride", "dilation"), 1),
    **dict.fromkeys(("before", "after", "extra"), 0),
}
# The knobs behind each parameter that a backend may lack.
_BEHIND = {
    "bias": ("bias",),
    "stride": ("stride",),
    "dilation": ("dilation",),
    "groups": ("groups",),
    "padding": ("padding", "before", "after"),
    "padding_mode": ("mode",),
    "output_padding": ("extra",),
    "output_shape": ("reshape",),
}


class Knobs(NamedTuple):
    """The defaults are the simplest layer. A per-axis knob holds one value for each axis."""

    batch: int = 1
    groups: int = 1
    inputs: int = 1  # channels in each group, or features
    outputs: int = 1
    bias: bool = False
    size: Shape = ()  # for the linear ops, the axes besides the batch and the features
    kernel: Shape = ()
    stride: Shape = ()
    dilation: Shape = ()
    padding: str = "explicit"  # or `same` or `same_lower`, in place of the next two
    before: Shape = ()
    after: Shape = ()
    mode: str = "zeros"
    extra: Shape = ()  # output_padding
    reshape: Shape = ()  # the axes of output_shape after the first
    unbatched: bool = False  # a linear input of one axis

    @classmethod
    @cache
    def simplest(cls, op: str) -> "Knobs":
        return cls().turn(**{name: (LEAST[name],) * OPS[op].rank for name in PER_AXIS})

    @classmethod
    def of(cls, geometry: Geometry) -> "Knobs":
        x, outputs = geometry.input_shape, geometry.out_channels
        if geometry.op == "linear":
            knobs = cls(x[0] if len(x) > 1 else 1, 1, x[-1], outputs, geometry.bias, x[1:-1])
            return knobs.turn(unbatched=len(x) == 1)
        if geometry.op == "flatten_linear":
            first, *rest = geometry.output_shape or (outputs,)
            return cls(x[0], 1, x[1], first, geometry.bias, x[2:], reshape=tuple(rest))
        groups = geometry.groups
        before, after = zip(*geometry.pads, strict=True)
        padding = geometry.padding if geometry.padding in ("same", "same_lower") else "explicit"
        return cls(
            *(x[0], groups, x[1] // groups, outputs // groups, geometry.bias, geometry.size),
            *(geometry.kernel, geometry.stride, geometry.dilation, str(padding), before, after),
            *(geometry.padding_mode, geometry.output_padding),
        )

    def turn(self, **changes: Any) -> "Knobs":
        return self._replace(**changes)

    def get(self, name: str, axis: int | None) -> int:
        return int(getattr(self, name) if axis is None else getattr(self, name)[axis])

    def set(self, name: str, axis: int | None, value: int) -> "Knobs":
        """With one number changed: that of `axis`, for a per-axis knob."""
        if axis is None:
            return self.turn(**{name: value})
        values = list(getattr(self, name))
        values[axis] = value
        return self.turn(**{name: tuple(values)})

    def within(self, op: str, supported: frozenset[str]) -> "Knobs":
        """With every parameter that is not `supported` at its default."""
        simplest = Knobs.simplest(op)
        fixed = [k for name, behind in _BEHIND.items() if name not in supported for k in behind]
        return self.turn(**{name: getattr(simplest, name) for name in fixed})

    def build(self, op: str, dtype: str) -> Geometry:
        if op == "linear":
            rows = () if self.unbatched else (self.batch, *self.size)
            return Geometry(op, (*rows, self.inputs), (self.outputs, self.inputs), self.bias, dtype)
        if op == "flatten_linear":
            sample, result = (self.inputs, *self.size), (self.outputs, *self.reshape)
            shapes = (self.batch, *sample), (prod(result), prod(sample))
            shape = result if self.reshape else None
            return Geometry(op, *shapes, self.bias, dtype, output_shape=shape)

        transposed = OPS[op].transposed
        named = self.padding != "explicit"
        pairs = tuple(zip(self.before, self.after, strict=True))
        reach = map(max, self.stride, self.dilation)
        extra = tuple(0 if named else min(e, r - 1) for e, r in zip(self.extra, reach, strict=True))
        size = self._size_that_fits(transposed, pairs, extra)
        first, second = (self.inputs, self.outputs) if transposed else (self.outputs, self.inputs)
        return Geometry(
            op,
            (self.batch, self.groups * self.inputs, *size),
            (self.groups * first, second, *self.kernel),
            *(self.bias, dtype, self.stride, self.padding if named else pairs, self.dilation),
            groups=self.groups,
            padding_mode="zeros" if transposed else self.mode,
            output_padding=extra if transposed else (0,) * len(size),
        )

    def _size_that_fits(self, transposed: bool, pairs: Pairs, extra: Shape) -> Shape:
        """`size`, grown where there would be no output or too little to reflect."""
        span, named = spans(self.kernel, self.dilation), self.padding != "explicit"
        if named:  # the most that `same` pads at any size
            pairs = resolve_padding(self.padding, (1,) * len(span), span, self.stride, False)
        sizes = []
        for size, k, s, pair, e in zip(self.size, span, self.stride, pairs, extra, strict=True):
            if transposed:
                least = 1 if named else -((k + e - sum(pair) - 1) // s) + 1
            else:
                border = {"reflect": max(pair) + 1, "circular": max(pair)}.get(self.mode, 1)
                least = max(k - sum(pair), border)
            sizes.append(max(size, least))
        return tuple(sizes)
