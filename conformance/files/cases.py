"""Finds case files and turns them into canonical cases."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from conformance.errors import UsageError
from conformance.files.case_model import MAX_ELEMENTS, CaseModel, Tensor
from conformance.files.reader import Mapping, Place
from conformance.files.validation import read_entries, validate
from conformance.layers.case import Case
from conformance.layers.dtypes import Array, round_to
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts, data_axes, relayout, weight_axes
from conformance.layers.ops import OPS, PARAMETERS
from conformance.reference import GeometryError, check_bias

MAX_CASES = 100_000  # in a file, once matrices and dtypes are multiplied out
SUFFIXES = (".yaml", ".yml")


def is_case_file(path: Path, folder: Path) -> bool:
    """Editors and archivers leave hidden files about, which are no cases."""
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return path.suffix.lower() in SUFFIXES and not hidden


def find(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(p for p in path.rglob("*") if is_case_file(p, path) and not p.is_dir())
    if not found:
        raise UsageError(f"{path}: there is no .yaml or .yml file in this folder")
    return found


def load(path: Path) -> list[Case]:
    entries, total = read_entries(path, "cases"), 0
    for entry, place in entries:
        total += _count(entry)
        if total > MAX_CASES:
            message = f"this takes the file past the limit of {MAX_CASES:,} cases"
            raise place.within(entry, ["matrix"]).error(message)
    cases: list[Case] = []
    lines: dict[str, int] = {}
    for entry, place in entries:
        for label, variant in _variants(entry, place):
            model = validate(CaseModel, variant, place)
            cases += _Translation(model, variant, place).cases(model.name + label)
        if model.name in lines:
            message = f"the name {model.name!r} is repeated from line {lines[model.name]}"
            raise place.within(entry, ["name"]).error(message)
        lines[model.name] = place.line
    return cases


def _count(entry: Any) -> int:
    if not isinstance(entry, Mapping):
        return 1
    matrix = entry["matrix"].values() if isinstance(entry.get("matrix"), Mapping) else ()
    return prod(len(axis) for axis in (*matrix, entry.get("dtype")) if isinstance(axis, list))


def _variants(entry: Any, place: Place) -> Iterator[tuple[str, Any]]:
    """The entry once for each combination in its matrix, with a label that tells them apart."""
    if not isinstance(entry, Mapping) or not isinstance(matrix := entry.get("matrix"), Mapping):
        yield "", entry
        return
    for key, options in matrix.items():
        if key in ("name", "matrix"):
            raise place.within(matrix, [key]).error(f"a matrix cannot vary {key!r}")
        if not isinstance(options, list) or not options:
            raise place.within(matrix, [key]).error(f"matrix: {key} needs a list of values")
    labelled = [[(_label(key, n, v), v) for n, v in enumerate(vs, 1)] for key, vs in matrix.items()]
    for combination in product(*labelled):
        variant = Mapping({**entry, **dict(zip(matrix, (v for _, v in combination), strict=True))})
        variant.line, variant.lines = entry.line, entry.lines | matrix.lines
        yield "".join(label for label, _ in combination), variant


def _label(key: str, number: int, value: Any) -> str:
    if key in ("dtype", "note"):  # an id has the dtype anyway
        return ""
    if isinstance(value, dict):
        value = f"#{number}" if "values" in value else value.get("shape")
    return f",{key}=" + re.sub(r"[\[\]' ]", "", str(value).replace("], [", "/")).replace(",", "x")


class _Translation:
    """From a case as it is written to the canonical layout."""

    def __init__(self, model: CaseModel, entry: Mapping, place: Place) -> None:
        self.model, self.entry, self.place = model, entry, place
        self.op = OPS[model.op]

    def error(self, key: str, message: str) -> UsageError:
        return self.place.within(self.entry, [key]).error(f"{self.model.name}: {message}")

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except GeometryError as error:
            raise self.error(error.key, str(error)) from None
        except UsageError as error:
            raise self.error(key, f"{key}: {error}") from None

    def cases(self, name: str) -> Iterator[Case]:
        model = self.model
        layouts = Layouts(self.op, model.input.layout, model.weight.layout)
        written = model.input.array()
        with self.blaming("input"):
            x = layouts.read_input(written)
        with self.blaming("weight"):
            if model.weight.values is None:  # its columns have no order to follow
                w = relayout(model.weight.array(), layouts.weight, weight_axes(self.op))
            else:
                w = layouts.read_weight(model.weight.values, written.shape)
        geometry = self.geometry(x, w)
        given = {
            "input": None if model.input.values is None else x,
            "weight": None if model.weight.values is None else w,
            "bias": self.bias(geometry),
        }
        expected = self.expected(layouts)
        for dtype in dict.fromkeys(model.dtype):
            x_, w_, b_ = (self.rounded(key, values, dtype) for key, values in given.items())
            case = Case(
                *(geometry.but(dtype=dtype), name, model.note, x_, w_, b_, expected),
                *(model.seed, model.data, model.repeat),
            )
            if expected is not None and not case.fully_written:
                raise self.error("expected", "`expected` needs the values of every operand")
            yield case

    def geometry(self, x: Array, w: Array) -> Geometry:
        model = self.model
        for key in PARAMETERS:
            if key in model.model_fields_set and key not in self.op.parameters:
                takes = ", ".join(self.op.parameters) or "no parameters"
                raise self.error(key, f"{model.op} has no {key}; it takes {takes}")
        parameters = {key: getattr(model, key) for key in self.op.parameters}
        with self.blaming("op"):
            geometry = Geometry(model.op, x.shape, w.shape, bool(model.bias), **parameters)
        try:
            shape = list(geometry.result_shape)
        except GeometryError as error:
            if not model.invalid or not geometry.callable:
                raise self.error(error.key, f"{error}{self.layout_advice(geometry)}") from None
        else:
            if model.invalid:
                raise self.error("invalid", f"it is marked invalid, but has a result of {shape}")
        if geometry.largest_tensor > MAX_ELEMENTS:
            message = f"with its padding, a tensor is past the limit of {MAX_ELEMENTS:,} elements"
            raise self.error("input", message)
        return geometry

    def layout_advice(self, geometry: Geometry) -> str:
        x, w = geometry.input_shape, geometry.weight_shape
        if not self.op.rank or not len(x) == len(w) == self.op.rank + 2:
            return ""
        if self.model.input.layout and self.model.weight.layout:
            return ""
        channels_last = geometry.but(
            input_shape=x if self.model.input.layout else (x[0], x[-1], *x[1:-1]),
            weight_shape=w if self.model.weight.layout else (w[-1], w[-2], *w[:-2]),
        )
        usual = f"{data_axes(self.op, len(x))} and {weight_axes(self.op)}"
        return f"; if the tensors are not {usual}, give their `layout`" * channels_last.valid

    def bias(self, geometry: Geometry) -> Array | None:
        bias = self.model.bias
        if not isinstance(bias, Tensor):
            return None
        with self.blaming("bias"):
            check_bias(bias.array().shape, geometry.out_channels)
        values: Array | None = bias.values
        return values

    def expected(self, layouts: Layouts) -> Array | None:
        expected = self.model.expected
        if expected is None:
            return None
        if expected.values is None or self.model.invalid:
            raise self.error("expected", "`expected` needs values, and a case that is valid")
        with self.blaming("expected"):
            return layouts._replace(output=expected.layout).read_output(expected.values)

    def rounded(self, key: str, values: Array | None, dtype: str) -> Array | None:
        if values is None:
            return None
        with np.errstate(over="ignore"):
            rounded = round_to(dtype, values)
        if (lost := np.isinf(rounded) & np.isfinite(values)).any():
            raise self.error(key, f"{key}: {values[lost][0]:g} is too large for {dtype}")
        return rounded
