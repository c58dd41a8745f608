"""A distinct fault: the calls that show it, and which other failures it accounts for."""

import shlex
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from conformance.files.writer import as_text
from conformance.layers.case import Case
from conformance.layers.geometry import Geometry
from conformance.layers.knobs import Knobs
from conformance.verdicts.checking import Check
from conformance.verdicts.verdict import SYMPTOMS

_SHOWN_CHARACTERS = 1500


def signature(check: Check) -> str:
    """What two failures must share to be one fault."""
    symptom, message, _ = check.verdict
    if symptom == "error":
        return f"error {message.partition(':')[0]}"
    return "values" if symptom == "imprecise" else str(symptom)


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
    causes: list[str] = field(default_factory=list)
    printed: str = ""
    saved: Path | None = None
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
        lines = [str(self.geometry), self.check.verdict.message, self.manner]
        if self.causes:
            lines.append(f"Cause: {', '.join(self.causes)}")
        if self.printed:
            lines.append(f"It printed:\n{textwrap.indent(self.printed, '  ')}")
        text = as_text(self.cases).strip()
        lines.append(text if len(text) < _SHOWN_CHARACTERS or not self.saved else "")
        if self.saved:
            command = ["conformance", "run", str(self.saved), "--backend", backend]
            lines.append(f"Replay: {shlex.join(command)}")
        return "\n".join(filter(None, [*lines, self.unsaved]))
