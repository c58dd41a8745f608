"""What a case may say, and the JSON Schema that follows from it."""

import json
from math import prod
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, WithJsonSchema, model_validator

from conformance.errors import choose
from conformance.files.validation import (
    FORMAT,
    Model,
    Schema,
    field,
    list_of,
    word,
    word_form,
    words,
)
from conformance.layers.data import ALL_KINDS
from conformance.layers.dtypes import DTYPES, Array
from conformance.layers.ops import OPS
from conformance.reference import PADDING_MODES, PADDING_NAMES

MAX_ELEMENTS = 2**28
MAX_AXES = 16
MAX_REPEAT = 100_000

_WHOLE: Schema = {"type": "integer", "minimum": 0}


def _whole(given: Any) -> int:
    if type(given) is float and given.is_integer():
        given = int(given)
    if type(given) is not int:
        hint = "; write a list as [1, 2]" if isinstance(given, str) and "," in given else ""
        raise ValueError(f"{given!r:.40} is not a whole number{hint}")
    if not 0 <= given <= MAX_ELEMENTS:
        raise ValueError(f"{given!r:.40} is outside the limits of 0 to {MAX_ELEMENTS:,}")
    return given


def _per_axis(given: Any) -> Any:
    return [_whole(one) for one in given] if isinstance(given, list) else _whole(given)


def _padding(given: Any) -> Any:
    if isinstance(given, str):
        return choose("padding", given, PADDING_NAMES)
    if not isinstance(given, list):
        return _whole(given)
    if any(isinstance(entry, list) and len(entry) != 2 for entry in given):
        raise ValueError("each axis takes one number or one [before, after] pair")
    return [_per_axis(entry) for entry in given]


def _shape(given: Any) -> tuple[int, ...]:
    if not isinstance(given, list):
        raise ValueError(f"{given!r:.40} is not a list such as [1, 3, 8, 8]")
    shape = tuple(map(_whole, given))
    if len(shape) > MAX_AXES or prod(max(size, 1) for size in shape) > MAX_ELEMENTS:
        raise ValueError(f"it is past the limit of {MAX_ELEMENTS:,} elements in {MAX_AXES} axes")
    return shape


def _values(given: Any) -> Array:
    if not isinstance(given, list):
        raise ValueError(f"{given!r:.40} is not a list of numbers")
    shape: list[int] = []
    level: list[Any] = [given]
    while level and isinstance(level[0], list):
        for row in level:
            if not isinstance(row, list) or len(row) != len(level[0]):
                has = f"has {len(row)} entries" if isinstance(row, list) else f"is {row!r:.40}"
                line = f" on line {row.line}" if hasattr(row, "line") else ""
                raise ValueError(f"ragged: a row{line} {has}, but the first has {len(level[0])}")
        shape.append(len(level[0]))
        level = [item for row in level for item in row]
    for item in level:
        if type(item) not in (int, float) and item not in ("nan", "inf", "-inf"):
            what = "ragged: a list stands among numbers" if isinstance(item, list) else None
            raise ValueError(what or f"{item!r:.40} is not a number")
    try:
        return np.array(level, np.float64).reshape(_shape(shape))
    except OverflowError:
        raise ValueError("a number is too large for any dtype") from None


_Whole = Annotated[int, *field(_whole, _WHOLE)]
_PerAxis = Annotated[Any, *field(_per_axis, _WHOLE, list_of(_WHOLE, maxItems=3))]
_Shape = Annotated[tuple[int, ...] | None, *field(_shape, list_of(_WHOLE))]
_Text = Annotated[str, WithJsonSchema({"type": ["string", "number"]})]


class Tensor(Model):
    """A `shape`, nested `values`, or a `shape` with flat row-major `values`."""

    shape: _Shape = None
    values: Annotated[Any, *field(_values, {"type": "array"})] = None
    layout: str | None = Field(None, description="The axes as written, such as NHWC or HWIO.")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        shape, values = self.shape, self.values
        if shape is None and values is None:
            raise ValueError("needs a shape, values or both")
        if shape is not None and values is not None:
            if values.size != prod(shape):
                raise ValueError(
                    f"shape {list(shape)} takes {prod(shape)} values, not {values.size}"
                )
            if values.ndim > 1 and values.shape != shape:
                raise ValueError(
                    f"the values are nested as {list(values.shape)}, not {list(shape)}"
                )
            self.values = values.reshape(shape)
        self.layout = self.layout.upper() if self.layout else None
        return self

    def array(self) -> Array:
        """The values, or else something of the right shape that takes no memory."""
        return np.broadcast_to(0.0, self.shape or ()) if self.values is None else self.values


def _bias(given: Any) -> Any:
    if isinstance(given, dict):
        return Tensor.model_validate(given)
    if given is not None and not isinstance(given, bool):
        raise ValueError(f"{given!r:.40} is none of true, false and {{values: [...]}}")
    return bool(given)


_PADDING_FORMS = (
    word_form(PADDING_NAMES),
    _WHOLE,
    list_of({"anyOf": [_WHOLE, list_of(_WHOLE, minItems=2, maxItems=2)]}, maxItems=3),
)
_BIAS_FORMS = {"type": ["boolean", "null"]}, Tensor.model_json_schema()


class CaseModel(Model):
    """One layer to check."""

    name: _Text = Field(min_length=1, description="Unique in its file.")
    op: Annotated[str, *word("op", OPS)]
    input: Tensor
    weight: Tensor
    bias: Annotated[Any, *field(_bias, *_BIAS_FORMS)] = False
    note: _Text = Field("", description="Free text, shown in reports.")
    dtype: Annotated[tuple[str, ...], *words("dtype", DTYPES)] = ("float32",)
    stride: _PerAxis = 1
    padding: Annotated[Any, *field(_padding, *_PADDING_FORMS)] = "valid"
    dilation: _PerAxis = 1
    groups: _Whole = 1
    padding_mode: Annotated[str, *word("padding mode", PADDING_MODES)] = "zeros"
    output_padding: _PerAxis = 0
    output_shape: _Shape = None
    expected: Tensor | None = Field(None, description="The reference must agree with it.")
    invalid: bool = Field(False, description="No result exists: a backend must return none.")
    matrix: dict[str, list[Any]] = Field({}, description="A case for each combination of these.")
    seed: int | None = Field(None, ge=0, description="For supplied values, in place of the run's.")
    data: Annotated[tuple[str, ...] | None, *words("kind of data", ALL_KINDS)] = None
    repeat: int = Field(1, ge=1, le=MAX_REPEAT, description="How often to make the calls.")


def json_schema() -> str:
    case = CaseModel.model_json_schema()
    definitions, required = case.pop("$defs"), case.pop("required")
    for described in case["properties"].values():
        described.pop("default", None)
    case["anyOf"] = [{"required": required}, {"required": ["name", "matrix"]}]
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "nn-conformance cases",
        "type": "object",
        "required": ["cases"],
        "properties": {"format": {"const": FORMAT}, "cases": list_of(case)},
        "$defs": definitions,
    }
    return json.dumps(schema, indent=2) + "\n"
