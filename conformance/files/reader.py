"""Reads YAML as people write it, within limits, and remembers the line of everything."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from conformance.errors import UsageError

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 32
MAX_ALIASED = 4_000_000  # values that aliases may add to a file

# What follows these keys stays as it is typed, so that the name 1.10 is not 1.1.
_TEXT_KEYS = ("name", "note", "reason", "versions", "when", "message", "layout")
# YAML 1.2's scalars, where `1e-3` is a number, `010` is ten and `no` is text.
_INTEGER = re.compile(r"[-+]?\d{1,400}(_\d+)*")
_FLOAT = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)", re.IGNORECASE)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_WORDS_FLOAT = {".inf": "inf", "+.inf": "inf", "-.inf": "-inf", ".nan": "nan"}


class Mapping(dict[str, Any]):
    line: int
    lines: dict[str, int]
    anchored: set[str]  # the keys whose values define an anchor


class List(list[Any]):
    line: int


class Place(NamedTuple):
    """Somewhere in a file, for an error to point at."""

    path: Path
    line: int

    def error(self, message: str) -> UsageError:
        return UsageError(f"{self.path}:{self.line}: {message}")

    def within(self, value: Any, keys: Sequence[str | int]) -> "Place":
        """As far along `keys` from `value` as the file goes."""
        line = getattr(value, "line", self.line)
        for key in keys:
            if isinstance(value, Mapping) and key in value:
                line, value = value.lines[str(key)], value[str(key)]
            elif isinstance(value, List) and isinstance(key, int) and key < len(value):
                value = value[key]
                line = getattr(value, "line", line)
        return Place(self.path, line)


def read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise Place(path, 1).error(f"the file is over the limit of {MAX_BYTES >> 20} MiB")
    try:
        return _Builder(path, yaml.parse(content, yaml.CSafeLoader)).document()
    except yaml.reader.ReaderError as error:
        place = Place(path, content.count(b"\n", 0, error.position) + 1)
        raise place.error(f"{error.reason}; save it as UTF-8, or as UTF-16 with a BOM") from None
    except yaml.MarkedYAMLError as error:
        message = str(error.problem)
        if error.context_mark:
            message += f" {error.context} from line {error.context_mark.line + 1}"
        if "cannot start any token" in message:
            message += "; indent with spaces, not tabs, and quote text that begins with @, ` or %"
        if "\N{NO-BREAK SPACE}".encode() in content:
            message += "; the file has no-break spaces, which YAML does not count as spaces"
        elif "mapping values are not allowed" in message:
            message += "; check the indentation, and quote text that has a colon in it"
        raise Place(path, error.problem_mark.line + 1 if error.problem_mark else 1).error(
            message
        ) from None


def _scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    word = text.lower()
    return float(_WORDS_FLOAT[word]) if word in _WORDS_FLOAT else _WORDS.get(word, text)


class _Builder:
    """Works from the parser's events, so that a limit stops it before anything is expanded."""

    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self.path, self.events = path, events
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its count and its height
        self.count = self.aliased = self.deepest = self.anchors_seen = 0

    def error(self, event: Any, message: str) -> UsageError:
        return Place(self.path, event.start_mark.line + 1).error(message)

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self.value(next(self.events), 0)
                if value is not None and found is not None:
                    raise self.error(event, "a second document begins here; keep one in a file")
                found = found if value is None else value
        return found

    def value(self, event: Any, depth: int, text: bool = False) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self.error(event, f"the tag {event.tag} has no meaning here; remove it")
        count, deepest = self.count, self.deepest
        self.count += 1
        self.deepest = depth
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if text or event.style or event.tag else _scalar(event.value)
        elif depth >= MAX_DEPTH:
            raise self.error(event, f"this is nested deeper than the limit of {MAX_DEPTH}")
        else:
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = self.list(depth + 1) if is_list else self.mapping(depth + 1)
            value.line = event.start_mark.line + 1
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - count, self.deepest - depth
            self.anchors_seen += 1
        self.deepest = max(self.deepest, deepest)
        return value

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(event, f"no anchor &{event.anchor} is complete before this alias")
        value, count, height = self.anchors[event.anchor]
        self.count += count
        self.aliased += count
        self.deepest = max(self.deepest, depth + height)
        if self.aliased > MAX_ALIASED:
            raise self.error(event, f"aliases expand past the limit of {MAX_ALIASED:,} values")
        if self.deepest > MAX_DEPTH:
            raise self.error(event, f"this is nested deeper than the limit of {MAX_DEPTH}")
        return value

    def list(self, depth: int) -> List:
        items = List()
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.append(self.value(event, depth))
        return items

    def mapping(self, depth: int) -> Mapping:
        mapping, merged = Mapping(), []
        mapping.lines, mapping.anchored = {}, set()
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key, anchors = self.value(event, depth, text=True), self.anchors_seen
            if not isinstance(key, str):
                raise self.error(event, "a key must be a word")
            if key in mapping:
                raise self.error(event, f"{key!r} is repeated from line {mapping.lines[key]}")
            value = self.value(next(self.events), depth, text=key in _TEXT_KEYS)
            if key == "<<":
                merged += value if isinstance(value, List) else [value]
                if not all(isinstance(source, Mapping) for source in merged):
                    raise self.error(event, "only mappings can be merged with <<")
                continue
            mapping[key], mapping.lines[key] = value, event.start_mark.line + 1
            if self.anchors_seen > anchors:
                mapping.anchored.add(key)
        for source in merged:
            for key in [key for key in source if key not in mapping]:
                mapping[key], mapping.lines[key] = source[key], source.lines[key]
        return mapping
