"""One call and what came back, in a form that mistakes can be tried on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from conformance.layers.data import Call
from conformance.layers.dtypes import Array, round_to
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.sums import OUTPUT, Sums, sums_of
from conformance.reference import Shape
from conformance.verdicts.verdict import Expectation


@dataclass(frozen=True, eq=False)
class Evidence:
    """All canonical. A gradient stands in the place of its tensor, and the output's in `output`.

    A mistake in how one tensor is read therefore applies unchanged to the gradients.
    """

    geometry: Geometry
    input: Array
    weight: Array
    bias: Array | None
    output: Array
    result: str = OUTPUT

    @classmethod
    def of(cls, geometry: Geometry, call: Call, result: str, observed: Array) -> "Evidence":
        output = observed if call.upstream is None else call.upstream
        return cls(geometry, *call.operands, output, result).observing(observed)

    def but(self, **changes: Any) -> "Evidence":
        return replace(self, **changes)

    @property
    def observed(self) -> Array:
        observed: Array = getattr(self, self.result.removesuffix("-gradient"))
        return observed

    def observing(self, observed: Array) -> "Evidence":
        return self.but(**{self.result.removesuffix("-gradient"): observed})

    def shape_of(self, tensor: str) -> Shape:
        """What it should be, whatever came back."""
        geometry = self.geometry
        shapes = {"input": geometry.input_shape, "weight": geometry.weight_shape}
        return shapes.get(tensor) or geometry.result_shape

    @cached_property
    def _sums(self) -> tuple[Sums, Operands]:
        operands = Operands(self.input, self.weight, self.bias)
        return sums_of(self.result, self.geometry, operands, self.output)

    @cached_property
    def expectation(self) -> Expectation:
        return Expectation(*self._sums)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        return self.expectation.bounds()

    @property
    def well_shaped(self) -> bool:
        if not self.geometry.valid or self.output.shape != self.geometry.result_shape:
            return False
        return self.observed.shape == self._sums[0].result_shape

    @cached_property
    def wrong(self) -> Array:
        """The elements past their limit."""
        (true, limit), y = self.bounds, self.observed.astype(np.float64)
        with np.errstate(invalid="ignore"):
            right = (np.abs(y - true) <= limit) | (y == true) | (np.isnan(y) & np.isnan(true))
        return np.asarray(~right)

    def distance(self) -> float:
        """How far the result is from the reference, without the cost of any limit."""
        sums, (x, w, b) = self._sums
        error = sums.evaluate(x.astype(np.float64), w.astype(np.float64))
        error += 0 if b is None else b.astype(np.float64)[:, None]
        y = sums.by_channel(self.observed).astype(np.float64)
        both_lost = ~np.isfinite(y) & ~np.isfinite(error)
        return float(np.nan_to_num(np.abs(error - y)[~both_lost], nan=np.inf, posinf=np.inf).sum())

    def corner(self, sample: int, channel: int) -> "Evidence":
        """One output channel of one sample, which is quick to compute however large the layer."""
        g, y = self.geometry, self.geometry.by_channel(self.output)[sample, channel]
        b = None if self.bias is None else self.bias[channel : channel + 1]
        x = g.samples(self.input)[sample, channel * g.groups // g.out_channels]
        w = g.filters(self.weight)[channel]
        if g.rank:
            x, w = x.reshape(1, -1, *g.size), w.reshape(1, -1, *g.kernel)
            w = w.swapaxes(0, 1) if g.transposed else w
            part = g.but(input_shape=x.shape, weight_shape=w.shape, groups=1)
        else:
            w = w[None]
            part = Geometry("linear", x.shape, w.shape, g.bias, g.dtype)
        return Evidence(part, x, w, b, y.reshape(part.result_shape))

    def excusing(self, explained: Array) -> "Evidence":
        """With the right values in place of those that a mistake has `explained`."""
        right = round_to(self.geometry.dtype, self.bounds[0])
        return self.observing(np.where(explained, right, self.observed))
