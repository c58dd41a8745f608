"""Field types that say one clear thing when they are wrong, and errors that point at a line."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from conformance.errors import choose, suggestion
from conformance.files.reader import Mapping, Place, read

FORMAT = 1
Schema = dict[str, Any]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_a_misspelt_key(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(f"needs keys such as {', '.join(list(cls.model_fields)[:3])}")
        for key in given:
            if key not in cls.model_fields:
                advice = suggestion(key, cls.model_fields)
                if any(word in key.lower() for word in ("tolerance", "rtol", "atol")):
                    advice = "there is no tolerance to set: each limit is derived from the case"
                context = {"key": key, "advice": advice}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'; {advice}", context)
        return given


M = TypeVar("M", bound=Model)


def validate(model: type[M], given: Any, place: Place) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as errors:
        error = errors.errors(include_url=False, include_input=False)[0]
    keys, context = error["loc"], error.get("ctx", {})
    message = str(context.get("error", error["msg"].replace("Input should", "should")))
    if error["type"] == "missing":
        keys, message = keys[:-1], f"{keys[-1]!r} is missing"
    where = place.within(given, [*keys, context.get("key", "")])
    raise where.error(": ".join([*(key for key in keys if isinstance(key, str)), message]))


def read_entries(path: Path, key: str) -> list[tuple[Any, Place]]:
    """The entries of the list under `key`. Other keys may only hold anchors and the format."""
    top, start = read(path), Place(path, 1)
    if not isinstance(top, Mapping):
        raise start.error(f"the file must begin with `{key}:` and a list")
    if top.get("format", FORMAT) != FORMAT:
        message = f"this release reads format {FORMAT}, not {top['format']!r}"
        raise start.within(top, ["format"]).error(message)
    for other in top:
        if other not in (key, "format") and (other not in top.anchored or key not in top):
            advice = suggestion(other, (key, "format"))
            raise start.within(top, [other]).error(f"unknown key {other!r}; {advice}")
    if not isinstance(top.get(key), list):
        raise start.within(top, [key]).error(f"`{key}:` needs a list, each entry after a `- `")
    return [(entry, start.within(top, [key, index])) for index, entry in enumerate(top[key])]


def field(parse: Callable[[Any], Any], *forms: Schema) -> tuple[Any, Any]:
    """What to annotate a field with: its parser, and the forms that it takes for the schema."""
    return PlainValidator(parse), WithJsonSchema(forms[0] if len(forms) == 1 else {"anyOf": forms})


def list_of(item: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": item, **more}


def word_form(choices: Collection[str]) -> Schema:
    """Editors offer the usual spellings, and accept any that `choose` does."""

    def spellings(choice: str) -> str:
        letters = (f"[{c}{c.upper()}]" if c.isalpha() else c for c in choice.replace("_", ""))
        return "[-_]?".join(letters)

    pattern = f"^({'|'.join(map(spellings, choices))})$"
    return {"type": "string", "anyOf": [{"enum": list(choices)}, {"pattern": pattern}]}


def word(what: str, choices: Collection[str]) -> tuple[Any, Any]:
    return field(lambda given: choose(what, given, choices), word_form(choices))


def words(what: str, choices: Collection[str]) -> tuple[Any, Any]:
    """One of the choices, or a list of them."""

    def parse(given: Any) -> tuple[str, ...]:
        listed = given if isinstance(given, list) and given else [given]
        return tuple(choose(what, one, choices) for one in listed)

    return field(parse, word_form(choices), list_of(word_form(choices), minItems=1))
