"""What a backend is, and what it declares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from conformance.layers.dtypes import Array
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.layout import Layouts
from conformance.layers.ops import OPS

# For each op and dtype, the parameters that may leave their default. `bias` counts as one.
Support = Mapping[tuple[str, str], frozenset[str]]


class Declined(Exception):
    """A backend does not support the case. Any other exception is an error."""


class Description(NamedTuple):
    """What a backend declares before it is called."""

    version: str | None
    support: Support
    gradients: Support
    notes: tuple[str, ...] = ()  # the gaps that the adapter bridges
    variations: tuple[str, ...] = ("",)  # the ways in which each call is made
    onednn: frozenset[str] = frozenset()  # the dtypes that oneDNN computes on this CPU
    packages: Mapping[str, str] = {}  # the version of each that it runs on

    def declines(self, geometry: Geometry) -> str | None:
        return _lacking(self.support, geometry)

    def declines_gradients(self, geometry: Geometry) -> str | None:
        reason = _lacking(self.gradients, geometry)
        return reason and f"for gradients, {reason}"

    def remarks(self) -> list[str]:
        ways = f"Each call is made with: {'; '.join(self.variations)}."
        return [*[ways] * any(self.variations), *self.notes]

    def rows(self) -> list[tuple[str, str, str]]:
        """The op, the dtypes with what they lack, and the same for the gradients."""
        rows: dict[tuple[str, str, str], list[str]] = {}
        for (op, dtype), supported in self.support.items():
            backward = self.gradients.get((op, dtype))
            gradients = "" if backward is None else f"gradients{_without(supported - backward)}"
            rows.setdefault((op, _without(everything(op) - supported), gradients), []).append(dtype)
        return [
            (op, ", ".join(dtypes) + without, gradients)
            for (op, without, gradients), dtypes in rows.items()
        ]


def _without(parameters: frozenset[str]) -> str:
    return f" without {' or '.join(sorted(parameters))}" * bool(parameters)


def _lacking(support: Support, geometry: Geometry) -> str | None:
    supported = support.get((geometry.op, geometry.dtype))
    if supported is None:
        return f"no {geometry.op} in {geometry.dtype}"
    needed = set(geometry.changed_parameters) | ({"bias"} if geometry.bias else set())
    if geometry.valid and geometry.transposed and any(geometry.plan.output_padding):
        needed.add("output_padding")  # which `same` resolves to if the stride is above the span
    lacking = sorted(needed - supported)
    return f"no {' or '.join(lacking)} in {geometry.op} {geometry.dtype}" if lacking else None


def everything(op: str) -> frozenset[str]:
    return frozenset((*OPS[op].parameters, "bias"))


class Backend(ABC):
    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def layouts(self, geometry: Geometry) -> Layouts:
        """The order of axes in which `call` takes and returns tensors."""

    @abstractmethod
    def call(
        self, geometry: Geometry, operands: Operands, upstream: Array | None, variation: str
    ) -> Any:
        """The output or, given its gradient `upstream`, those of the input, weight and bias."""
