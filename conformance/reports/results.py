"""What a run reports."""

from dataclasses import dataclass, field
from typing import Any

STATUSES = ("pass", "fail", "error", "crash", "timeout", "known", "unsupported")
FAILING = ("fail", "error", "crash", "timeout")


@dataclass
class Result:
    """An entry of the JSON report. docs/running.md describes the fields."""

    id: str
    backend: str
    op: str
    dtype: str
    status: str
    checks: int = 0
    causes: list[str] = field(default_factory=list)
    case: dict[str, Any] | None = None
    message: str = ""
    note: str = ""
    finding: str = ""
    result: str = ""
    maps: dict[str, Any] | None = None
    script: str = ""
    known: list[str] = field(default_factory=list)
    predicted: list[str] = field(default_factory=list)
    transform_checks: int = 0
    declined: int = 0
    not_run: int = 0
    too_slow: int = 0
    version: str | None = None


def exit_status(results: list[Result]) -> int:
    statuses = {result.status for result in results}
    if statuses.intersection(FAILING):
        return 1
    return 0 if statuses & {"pass", "known"} else 2
