"""`conformance run`: checks backends."""

import json
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from time import monotonic

from conformance import backends as registry
from conformance.errors import UsageError, choose
from conformance.files import cases, known
from conformance.layers.dtypes import DTYPES
from conformance.layers.ops import OPS
from conformance.reports import summary
from conformance.reports.results import exit_status
from conformance.runs import options, sealed
from conformance.runs.gate import Gate, Job, Settings


def main(arguments: Namespace) -> int:
    start = monotonic()
    for report in filter(None, (arguments.json, arguments.junit)):
        _prepare(report)
    with closing(Gate(_settings(arguments))) as gate:
        for runner in gate.runners.values():
            runner.start()
        groups = _groups(gate, arguments.paths)
        results = sealed.run(gate, groups, arguments.junit) if any(groups.values()) else []
        kernels = [name for name in gate.examiners if name not in registry.BUILT_IN]
        notes = [f"{n}: {note}" for n in kernels for note in gate.runners[n].description.notes]
    if arguments.json:
        about = {"cpu": summary.cpu(), "versions": summary.versions(results)}
        about |= {"seed": gate.settings.seed, "stale": summary.stale(results, gate.ledger)}  # type: ignore[dict-item]
        arguments.json.write_text(json.dumps({**about, "results": [*map(vars, results)]}) + "\n")

    status = exit_status(results)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if results:
        print(*summary.failures(results), *notes, *summary.closing(results, gate.ledger), sep="\n")
    if status == 2:
        reasons = dict.fromkeys(result.message for result in results) or ["no case is selected"]
        raise UsageError(f"nothing was checked: {'; '.join(list(reasons)[:3])}")
    verdict = "does not conform" if status else "conforms"
    checks = sum(result.checks for result in results)
    print(f"{verdict}: {checks} checks in {monotonic() - start:.1f} s, seed {gate.settings.seed}")
    return status


def _settings(arguments: Namespace) -> Settings:
    if arguments.minutes and arguments.paths:
        raise UsageError("--minutes times the search, which does not run when paths are named")
    return Settings(
        arguments.backend or registry.installed_defaults(),
        ops=[*dict.fromkeys(choose("op", op, OPS) for op in arguments.op or OPS)],
        dtypes=[*dict.fromkeys(choose("dtype", one, DTYPES) for one in arguments.dtype or DTYPES)],
        seed=options.seed(arguments.seed),
        minutes=None if arguments.minutes is None else options.duration(arguments.minutes),
        timeout=None if arguments.timeout is None else options.duration(arguments.timeout),
        known_faults=[] if arguments.no_known else [known.SHIPPED, *(arguments.known or ())],
        failures=arguments.failures,
        stop_early=arguments.exitfirst,
    )


def _prepare(report: Path) -> None:
    """Fail now and not after the run."""
    if report.suffix.lower() in (*cases.SUFFIXES, ".py"):
        raise UsageError(f"{report} is named like cases or a kernel, so no report will replace it")
    try:
        report.parent.mkdir(parents=True, exist_ok=True)
        existed = report.exists()
        report.open("a").close()
        if not existed:
            report.unlink()
    except OSError as error:
        raise UsageError(f"cannot write {report}: {error.strerror}") from None


def _groups(gate: Gate, paths: list[Path]) -> dict[str, list[Job]]:
    if not paths:
        groups = {label: list(jobs) for label, jobs in gate.built_in_groups()}
        return groups | {"search": list(gate.search_jobs())}
    files = {file.resolve(): file for path in paths for file in cases.find(path)}
    return {str(file): list(gate.case_jobs(file, str(file))) for file in files.values()}
