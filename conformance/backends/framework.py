"""A framework's adapter writes a program for each layer, and calling it runs that text.

A saved script holds the same text, so it cannot drift from what was called.
"""

import textwrap
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from importlib import import_module
from typing import Any, Self

import numpy as np

from conformance.backends.base import Backend, Support, everything
from conformance.layers.dtypes import DTYPES, Array, round_to
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.layout import Layouts, spatial_axes
from conformance.layers.ops import OPS


class Framework(Backend):
    def __init__(self, mode: str) -> None:
        self.mode = mode
        self.scope: dict[str, Any] = {}
        self._function = lru_cache(maxsize=16)(self._compile)

    @abstractmethod
    def setup(self) -> str:
        """The imports and settings that every program needs, besides NumPy as `np`."""

    @abstractmethod
    def program(self, geometry: Geometry, backward: bool, variation: str) -> str:
        """Defines `run(x, w, b)`, or `run(x, w, b, dy)` for the gradients, on NumPy arrays.

        Raises `Declined` for what the framework has no spelling for.
        """

    def started(self) -> Self:
        self.scope["np"] = np
        exec(self.setup(), self.scope)
        return self

    def _compile(self, geometry: Geometry, backward: bool, variation: str) -> Callable[..., Any]:
        scope = dict(self.scope)
        exec(compile(self.program(geometry, backward, variation), "<script>", "exec"), scope)
        run: Callable[..., Any] = scope["run"]
        return run

    def call(
        self, geometry: Geometry, operands: Operands, upstream: Array | None, variation: str
    ) -> Any:
        run = self._function(geometry, upstream is not None, variation)
        return run(*operands) if upstream is None else run(*operands, upstream)

    def probed(
        self, dtypes: Iterable[str], refusal: Callable[[Exception], bool], backward: bool = False
    ) -> Support:
        """Where groups and dilation depend on the version and the CPU, ask with small examples."""

        def refuses(op: str, dtype: str, **parameter: Any) -> bool:
            rank, groups = OPS[op].rank, parameter.get("groups", 1)
            shapes = (1, 4, *[3] * rank), (4, 4 // groups, *[2] * rank)
            geometry = Geometry(op, *shapes, dtype=dtype, **parameter)
            layouts = self.layouts(geometry)
            x, w, dy = (round_to(dtype, np.ones(s)) for s in (*shapes, geometry.result_shape))
            operands = Operands(layouts.write_input(x), layouts.write_weight(w, x.shape), None)
            try:
                self.call(geometry, operands, layouts.write_output(dy) if backward else None, "")
            except Exception as error:
                return refusal(error)  # any other is a fault, which the cases will report
            return False

        return {
            (op, dtype): supported
            - {p for p in ("groups", "dilation") if p in supported and refuses(op, dtype, **{p: 2})}
            for (op, dtype), supported in supporting(dtypes).items()
        }


def supporting(dtypes: Iterable[str] = DTYPES, without: Collection[str] = ()) -> Support:
    return {(op, dtype): everything(op).difference(without) for op in OPS for dtype in dtypes}


def versions(*modules: str) -> dict[str, str]:
    """Without the build number that follows a hyphen."""
    return {name: str(import_module(name).__version__).partition("-")[0] for name in modules}


def function(signature: str, *lines: str, decorator: str = "") -> str:
    """A function's text. Empty lines are left out."""
    body = textwrap.indent("\n".join(filter(None, lines)), "    ")
    return f"{decorator}\n" * bool(decorator) + f"def {signature}:\n{body}\n\n"


def keywords(**values: Any) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items())


def crop(pairs: Iterable[tuple[int, int]]) -> str:
    """The slices that take these many cells off each end."""
    return ", ".join(f"{before or ''}:{-after or ''}" for before, after in pairs)


def channels_last(geometry: Geometry) -> Layouts:
    """The layouts of TensorFlow, Keras and Flax."""
    op, ndim = OPS[geometry.op], len(geometry.input_shape)
    if op.rank:
        spatial, channels = spatial_axes(op.rank), "OI" if op.transposed else "IO"
        return Layouts(op, f"N{spatial}C", spatial + channels)
    if op.name == "flatten_linear" and 3 <= ndim <= 5:
        # As after a convolution there: channels last, so the weight's columns move too.
        return Layouts(op, f"N{spatial_axes(ndim - 2)}C", "IO", output="")
    return Layouts(op, weight="IO")


def padded_channels_last(pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    return [[0, 0], *map(list, pairs), [0, 0]]
