"""A run's report as one page, which `page.js` and `maps.js` draw from the data packed here."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

from conformance.layers.dtypes import DTYPES
from conformance.layers.ops import OPS
from conformance.reports.results import FAILING, STATUSES, Result, exit_status

_VERDICTS = ("Conforms", "Does not conform", "Nothing was checked")  # by exit status
_SCRIPTS = ("elements.js", "maps.js", "page.js")
_COLUMNS = ("id", "backend", "op", "dtype", "status", "checks", "note", "message", "known")
_COUNTS = ("transform_checks", "declined", "not_run", "too_slow")


def render(report: dict[str, Any]) -> str:
    """`report` is what `--json` writes."""
    results = [Result(**fields) for fields in report["results"]]
    style, script = _source("page.css"), "\n".join(map(_source, _SCRIPTS))
    data = json.dumps(_packed(report, results), separators=(",", ":"), allow_nan=False)
    return Template(_source("page.html")).substitute(
        verdict=_VERDICTS[exit_status(results)],
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=data.replace("<", "\\u003c"),  # so that no text can end the element that holds it
    )


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    """By which the page's content security policy admits its own code, and nothing else."""
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()


def _packed(report: dict[str, Any], results: list[Result]) -> dict[str, Any]:
    """Each finding once, and each result as places in a list of distinct values."""
    findings: dict[tuple[str, ...], tuple[int, Result]] = {}
    values: dict[object, int] = {}
    rows = []
    for result in results:
        number = None
        if result.status in FAILING:
            key = result.backend, result.status, result.result, result.finding or result.id
            number, _ = findings.setdefault(key, (len(findings), result))
        fields = (getattr(result, name) for name in (*_COLUMNS, *_COUNTS))
        row = (*(tuple(field) if isinstance(field, list) else field for field in fields), number)
        rows.append([values.setdefault(value, len(values)) for value in row])
    return {
        "cpu": report["cpu"],
        "seed": str(report["seed"]),  # which may be too long for a JavaScript number
        "versions": [*report["versions"].items()],
        "known": [{"name": name, **fault} for name, fault in report["known"].items()],
        "stale": report["stale"],
        "order": {"op": [*OPS], "dtype": [*DTYPES], "status": STATUSES},
        "failing": FAILING,
        "findings": [_finding(result) for _, result in findings.values()],
        "columns": [*_COLUMNS, *_COUNTS, "finding"],
        "values": [*values],
        "rows": rows,
    }


def _finding(result: Result) -> dict[str, Any]:
    return {
        "text": result.finding or result.message,
        "causes": result.causes,
        "result": result.result,
        "maps": result.maps,
        "case": result.case and json.dumps({"cases": [result.case]}, ensure_ascii=False),
    }
