"""The text that ends a run: findings, notes, and a table of backend by op."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from conformance.files.known import SHIPPED, KnownFault
from conformance.layers.ops import OPS
from conformance.reports.machine import cpu
from conformance.reports.results import FAILING, STATUSES, Result

_IDS_SHOWN = 3


def versions(results: Sequence[Result]) -> dict[str, str]:
    return {result.backend: result.version for result in results if result.version}


def report(results: Sequence[Result], ledger: Sequence[KnownFault], seed: int) -> dict[str, Any]:
    """What `--json` writes and `--html` shows."""
    about = {"cpu": cpu(), "versions": versions(results), "seed": seed}
    faults = {fault.entry.name: fault.entry for fault in ledger}
    fired = dict.fromkeys(name for result in results for name in result.known)
    known = {
        name: {"reason": faults[name].reason.strip(), "link": faults[name].link} for name in fired
    }
    return {
        **about,
        "stale": stale(results, ledger),
        "known": known,
        "results": [*map(vars, results)],
    }


def explain(result: Result) -> str:
    """What went wrong in one result."""
    shrunk = result.finding and f"Shrunk to {result.finding}"
    return "\n".join(filter(None, (result.note, result.message, shrunk)))


def failures(results: Sequence[Result]) -> Iterator[str]:
    """Each finding once, with the cases that showed it."""
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        if result.status in FAILING:
            groups.setdefault((result.backend, result.finding or result.id), []).append(result)
    for first, *others in groups.values():
        text = explain(first)
        if others:
            rest = f" and {len(others) - _IDS_SHOWN} more" if len(others) > _IDS_SHOWN else ""
            text += f"\nAlso fails: {', '.join(r.id for r in others[:_IDS_SHOWN])}{rest}"
        yield f"{first.status.upper()} {first.id}\n{textwrap.indent(text, '  ')}\n"


def stale(results: Sequence[Result], ledger: Sequence[KnownFault]) -> list[str]:
    """Entries that never fired: shipped ones that had the chance, and any of the user's."""
    fired = {name for result in results for name in result.known}
    candidates = {name for result in results for name in result.predicted}
    candidates |= {fault.entry.name for fault in ledger if fault.place.path not in SHIPPED}
    return sorted(candidates - fired)


def closing(results: Sequence[Result], ledger: Sequence[KnownFault]) -> Iterator[str]:
    faults = {fault.entry.name: fault for fault in ledger}
    for name in dict.fromkeys(name for result in results for name in result.known):
        yield f"Known fault {faults[name]}"
    for name in stale(results, ledger):
        path, line = faults[name].place
        yield f"Known fault {name} did not fire in this run and may be stale ({path}:{line})."
    for backend in dict.fromkeys(result.backend for result in results):
        own = [result for result in results if result.backend == backend]
        if count := sum(result.transform_checks for result in own):
            yield f"{backend}: {count} checks needed the norm-wise limit, as Winograd and FFT do."
        if count := sum(result.not_run for result in own):
            yield f"{backend}: {count} cases were not run, since others like them crash or hang."
        if count := sum(result.too_slow for result in own):
            yield f"{backend} is too slow for the {count} largest cases; --minutes reaches them."
    yield ""
    yield from _table(results)
    yield ""
    yield ", ".join([*(f"{name} {version}" for name, version in versions(results).items()), cpu()])


def _table(results: Sequence[Result]) -> Iterator[str]:
    counts: dict[tuple[str, str], Counter[str]] = {}
    for result in sorted(results, key=lambda result: (result.backend, list(OPS).index(result.op))):
        counter = counts.setdefault((result.backend, result.op), Counter())
        counter.update({result.status: 1, "checks": result.checks})
    counts["total", ""] = sum(counts.values(), Counter())
    columns = (*STATUSES, "checks")
    rows: list[tuple[str, ...]] = [("backend", "op", *columns)]
    rows += [(*key, *(str(c[column] or "-") for column in columns)) for key, c in counts.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = enumerate(zip(row, widths, strict=True))
        yield "  ".join(
            text.ljust(width) if n < 2 else text.rjust(width) for n, (text, width) in cells
        )
