"""A case: a geometry, with whatever else its file says."""

from dataclasses import dataclass

from conformance.layers.dtypes import Array
from conformance.layers.geometry import Geometry


@dataclass(frozen=True, eq=False)
class Case:
    """Tensors are canonical, and operands are rounded to the dtype. None means supplied."""

    geometry: Geometry
    name: str = ""
    note: str = ""
    input: Array | None = None
    weight: Array | None = None
    bias: Array | None = None
    expected: Array | None = None
    seed: int | None = None  # overrides the run's
    data: tuple[str, ...] | None = None  # the kinds of data to supply, in order; by default all
    repeat: int = 1

    @property
    def fully_written(self) -> bool:
        has_bias = self.bias is not None or not self.geometry.bias
        return self.input is not None and self.weight is not None and has_bias
