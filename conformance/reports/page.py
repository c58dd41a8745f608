"""A run's report as one page."""

from typing import Any


def render(report: dict[str, Any]) -> str:
    """`report` is what `--json` writes."""
    raise NotImplementedError
