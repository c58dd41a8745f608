"""Which case and which output element the user means."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from conformance.errors import UsageError, choose
from conformance.explain.lesson import Axis, Lesson
from conformance.explain.notation import listed
from conformance.layers.case import Case
from conformance.reference import Shape

_MATRIX_LABEL = re.compile(r",(?=\w+=)")
_RESULT_ID = re.compile(r"(?:.*?::)?(?P<name>.*?)(?:\[(?:[^\[]*-)?(?P<dtype>\w+)\](?:#.*)?)?", re.S)
_CANDIDATES = 64  # positions along an axis, among which the default is chosen


def case_named(cases: Sequence[Case], name: str | None) -> Case:
    """The first that fits a name, a name with some of its matrix's labels, or a result's id."""
    if name is None:
        return cases[0]
    if found := _fitting(cases, name):
        return found[0]
    parts = _RESULT_ID.fullmatch(name)
    assert parts  # every part of the pattern is optional
    if found := _fitting(cases, parts["name"]):
        dtypes = [*dict.fromkeys(case.geometry.dtype for case in found)]
        dtype = choose("dtype of this case", parts["dtype"] or dtypes[0], dtypes)
        return next(case for case in found if case.geometry.dtype == dtype)
    entries = _entries(cases)
    variants = [case.name for case in cases if _entry(case.name) == _entry(parts["name"])]
    known = {one.lower(): one for one in variants or entries}
    wanted = parts["name"].lower()
    near = get_close_matches(wanted, known, n=1) or [one for one in known if wanted in one]
    advice = f"did you mean {known[near[0]]!r}?" if near else f"choose from {listed(entries)}"
    raise UsageError(f"no case is named {name!r}; {advice}")


def _fitting(cases: Sequence[Case], name: str) -> list[Case]:
    entry, *labels = _MATRIX_LABEL.split(name)
    return [case for case in cases if case.name == name] or [
        case
        for case in cases
        if _entry(case.name) == entry and {*labels} <= {*_MATRIX_LABEL.split(case.name)}
    ]


def _entry(name: str) -> str:
    """The name as the file has it."""
    return _MATRIX_LABEL.split(name, 1)[0]


def _entries(cases: Sequence[Case]) -> list[str]:
    return [*dict.fromkeys(_entry(case.name) for case in cases)]


def alternatives(cases: Sequence[Case], chosen: Case, named: bool) -> Iterator[str]:
    """What else could have been meant, and how to ask for it."""
    name, entry = chosen.name, _entry(chosen.name)
    variants = dict.fromkeys(c.name for c in cases if _entry(c.name) == entry and c.name != name)
    dtypes = [f"{name}[{c.geometry.dtype}]" for c in cases if c.name == name and c is not chosen]
    entries = [] if named else _entries(cases)[1:]
    for title, names in (
        ("Its other dtypes", dtypes),
        ("The rest of its matrix", [*variants]),
        ("The file's other cases", entries),
    ):
        if names:
            yield f"{title}:\n  " + listed(names, separator="\n  ")


def element(lesson: Lesson, text: str | None) -> Shape:
    """The index that `--at` spells, or else a telling one."""
    shape = lesson.geometry.result_shape
    if text is None:
        position = [*map(_telling, lesson.axes, shape[2:])]
        return (*[0] * (len(shape) - len(position)), *position)
    words = re.split(r"\s*,\s*|\s+", text.strip("[]() ,"))
    if len(words) != len(shape) or not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
        example = ",".join(str(size - 1) for size in shape)
        raise UsageError(
            f"--at takes a whole number from 0 for each axis of the output {list(shape)},"
            f" as in {example}, not {text!r}"
        )
    at = tuple(map(int, words))
    for axis, (index, size) in enumerate(zip(at, shape, strict=True)):
        if index >= size:
            raise UsageError(
                f"--at {text} is outside the output {list(shape)}:"
                f" axis {axis} runs from 0 to {size - 1}"
                + (", and channels come first" if lesson.axes else "")
            )
    return at


def _telling(axis: Axis, outputs: int) -> int:
    """The first window to reach the input, which shows any padding; or the most overlaps."""
    first = 0 if axis.transposed else max(axis.before - axis.span + 1, 0) // axis.stride

    def merit(position: int) -> int:
        reached = axis.holds_input(axis.cells(position))
        return int(reached.sum() if axis.transposed else reached.any())

    return max(range(first, outputs)[:_CANDIDATES], key=merit, default=0)
