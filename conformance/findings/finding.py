"""A distinct fault: the calls that show it, and which other failures it accounts for."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from conformance.files.writer import as_line
from conformance.findings.causes import Diagnosis
from conformance.layers.case import Case
from conformance.layers.geometry import Geometry
from conformance.layers.knobs import Knobs
from conformance.verdicts.checking import Check
from conformance.verdicts.verdict import SYMPTOMS

_SHOWN_LINES = 8  # of what the backend raised or printed
_INLINE_CHARACTERS = 600


def signature(check: Check) -> str:
    """What two failures must share to be one fault."""
    symptom, message, _ = check.verdict
    if symptom == "error":
        return f"{check.result} error {message.partition(':')[0]}"
    return f"{check.result} {'values' if symptom == 'imprecise' else symptom}"


def _traits(geometry: Geometry) -> tuple[int, ...]:
    """Numbers that are least in the simplest layer."""
    if not geometry.valid:
        return ()
    k = Knobs.of(geometry)
    cells = geometry.size if geometry.transposed else geometry.result_shape[2:]
    per_axis = cells if geometry.rank else k.size, k.kernel, k.stride, k.dilation, k.extra
    return (
        *(geometry.batch == 0, max(k.batch, 1), k.groups, k.inputs, k.outputs, k.bias, k.unbatched),
        *(max(values, default=0) for values in (*per_axis, k.before + k.after)),
        *(k.before != k.after, k.padding != "explicit", k.mode != "zeros"),
        *(len(k.size), len(k.reshape)),
    )


@dataclass(eq=False)
class Finding:
    cases: list[Case]  # the last one fails, once the others have been called
    check: Check
    kinds: set[str]  # of data that show it
    manner: str = ""  # how it fails, unless that is every time and alone
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    maps: dict[str, Any] | None = None
    lookalike: str = ""  # a fault that is known on other releases
    printed: str = ""
    saved: Path | None = None
    script: Path | None = None
    unsaved: str = ""  # why it could not be saved
    recurrences: int = 0

    def __post_init__(self) -> None:
        self.geometry = self.cases[-1].geometry
        self.regions = [_traits(self.geometry)]

    @property
    def status(self) -> str:
        return SYMPTOMS[str(self.check.verdict.symptom)]

    def reaches(self, geometry: Geometry) -> bool:
        """Whether `geometry` has at least as much of everything that the fault needs."""
        traits = _traits(geometry)
        return bool(self.manner) or any(
            len(traits) == len(least) and all(map(int.__ge__, traits, least))
            for least in self.regions
        )

    def explains(self, geometry: Geometry, check: Check) -> bool:
        same_data = check.kind in self.kinds or bool(self.manner)
        return signature(check) == signature(self.check) and same_data and self.reaches(geometry)

    def absorb(self, geometry: Geometry, kinds: set[str]) -> None:
        """`geometry` turned out to shrink to this finding."""
        self.regions.append(_traits(geometry))
        self.kinds |= kinds

    def report(self, backend: str) -> str:
        """The message, wherever it is shown."""
        lines = [str(self.geometry), *self.diagnosis.lines(), _abridged(self.check.message)]
        lines += [self.manner, self.lookalike, self.unsaved]
        if self.printed:
            lines.append(f"It printed:\n{textwrap.indent(_abridged(self.printed), '  ')}")
        run = ["conformance", "run", str(self.saved or "/dev/stdin"), "--backend", backend]
        if self.saved:
            lines.append(f"Replay: {shlex.join(run)}")
        elif len(self.cases) <= 2:
            lines.append(f"Replay: echo {shlex.quote(_inline(self.cases))} | {shlex.join(run)}")
        if self.script:
            lines.append(f"For a bug report: {shlex.join(['python', str(self.script)])}")
        return "\n".join(filter(None, lines))


def _abridged(text: str) -> str:
    """Both ends, since the cause may stand at either."""
    lines = [line[:200] for line in text.splitlines() if line.strip()]
    if len(lines) > _SHOWN_LINES:
        lines[_SHOWN_LINES // 2 : -_SHOWN_LINES // 2] = ["..."]
    return "\n".join(lines)


def _inline(cases: Sequence[Case]) -> str:
    """With their values, unless those would fill the screen."""
    if all(case.geometry.largest_tensor < _INLINE_CHARACTERS for case in cases):
        text = as_line(cases)
        if len(text) <= _INLINE_CHARACTERS:
            return text
    return as_line([replace(case, input=None, weight=None, bias=None) for case in cases])
