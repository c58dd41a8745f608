"""Hypothesis strategies for layers and their operands, for properties of your own."""

from collections.abc import Iterable, Sequence
from typing import Any

from hypothesis import strategies as st

from conformance.errors import choose
from conformance.layers.case import Case
from conformance.layers.data import KINDS, supply
from conformance.layers.dtypes import DTYPES
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.ops import OPS
from conformance.search.landmarks import SMALL
from conformance.search.places import anywhere

__all__ = ["Geometry", "Operands", "geometries", "operands"]

# One byte for each choice. Hypothesis copies values between separate draws, which makes axes
# equal and examples alike; it leaves bytes independent, and still shrinks them one by one.
_CHOICES = st.binary(min_size=64, max_size=64)


def geometries(
    op: str, dtype: str = "float32", parameters: Iterable[str] | None = None, work: float = SMALL
) -> st.SearchStrategy[Geometry]:
    """Valid layers from the places where faults gather.

    Only `parameters` leave their defaults: by default `bias` and all of the op's. `work` is
    about the most multiplications in a layer.
    """
    op, dtype = choose("op", op, OPS), choose("dtype", dtype, DTYPES)
    names = ("bias", *OPS[op].parameters)
    chosen = names if parameters is None else parameters
    supported = frozenset(choose("parameter", name, names) for name in chosen)

    def layer(choices: bytes) -> Geometry:
        remaining = iter(choices)

        def pick(options: Sequence[Any]) -> Any:
            return options[next(remaining) * len(options) // 256]

        return anywhere(op, dtype, supported, pick, work)

    return _CHOICES.map(layer)


def operands(geometry: Geometry, kinds: Iterable[str] = KINDS) -> st.SearchStrategy[Operands]:
    """An input, a weight and a bias or None, of one of these kinds of data."""

    def make(kind: str, seed: int) -> Operands:
        return next(supply(Case(geometry, data=(kind,)), seed)).operands

    chosen = [choose("kind of data", kind, KINDS) for kind in kinds]
    return st.builds(make, st.sampled_from(chosen), st.integers(0, 2**32 - 1))
