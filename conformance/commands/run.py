"""`conformance run`: checks backends."""

import json
import os
from argparse import Namespace
from contextlib import closing
from time import monotonic
from typing import Any

from conformance import backends
from conformance.errors import UsageError, choose
from conformance.files import cases, known, output
from conformance.layers.dtypes import DTYPES
from conformance.layers.ops import OPS
from conformance.runs import settings


def main(arguments: Namespace) -> int:
    start, chosen = monotonic(), _settings(arguments)
    # A backend and its verdict mostly take turns, so each such pair fills about one core.
    lanes = len({*chosen.backends} - {backends.REFERENCE}) * (not arguments.paths)
    workers = settings.workers(arguments.n or str(min(lanes, settings.cores())))
    reports = [path for path in (arguments.json, arguments.junit, arguments.html) if path]
    for report in reports:
        if report.suffix.lower() in (*cases.SUFFIXES, ".py"):
            raise UsageError(
                f"{report} is named like cases or a kernel, so no report will replace it"
            )
        output.check_writable(report)  # now, and not after the run
    if len(set(map(os.path.realpath, reports))) < len(reports):
        raise UsageError("two reports cannot go to one file")
    paths = {file.resolve(): file for path in arguments.paths for file in cases.find(path)}
    files = {str(file): cases.load(file) for file in paths.values()}

    # Imported only now, so that a bad file gets its message at once.
    from conformance.runs.gate import Gate

    with closing(Gate(chosen)) as gate:
        for runner in [*gate.runners.values()][: 4 * (workers == 1)]:
            runner.start()
        from conformance.reports import summary
        from conformance.reports.results import exit_status
        from conformance.runs import sealed

        results, junit = sealed.run(gate, files, workers, by_backend=not arguments.n)
        kernels = [name for name in gate.runners if name not in backends.BUILT_IN]
        kernels = [name for name in kernels if any(result.backend == name for result in results)]
        notes = [f"{n}: {note}" for n in kernels for note in gate.runners[n].description.notes]

    status = exit_status(results)
    try:
        if results:
            print(
                *summary.failures(results), *notes, *summary.closing(results, gate.ledger), sep="\n"
            )
    finally:  # a closed pipe must not cost the reports
        _write(arguments, summary.report(results, gate.ledger, chosen.seed), junit)
    if status == 2:
        reasons = dict.fromkeys(result.message for result in results) or ["no case is selected"]
        raise UsageError(f"nothing was checked: {'; '.join(list(reasons)[:3])}")
    verdict = "does not conform" if status else "conforms"
    checks = sum(result.checks for result in results)
    print(f"{verdict}: {checks} checks in {monotonic() - start:.1f} s, seed {chosen.seed}")
    return status


def _settings(arguments: Namespace) -> settings.Settings:
    if arguments.minutes and arguments.paths:
        raise UsageError("--minutes times the search, which does not run when paths are named")
    return settings.Settings(
        arguments.backend or backends.installed_defaults(),
        ops=[*dict.fromkeys(choose("op", op, OPS) for op in arguments.op or OPS)],
        dtypes=[*dict.fromkeys(choose("dtype", one, DTYPES) for one in arguments.dtype or DTYPES)],
        seed=settings.seed(arguments.seed),
        minutes=None if arguments.minutes is None else settings.duration(arguments.minutes),
        timeout=None if arguments.timeout is None else settings.duration(arguments.timeout),
        known_faults=[] if arguments.no_known else [*known.SHIPPED, *(arguments.known or ())],
        still_known=arguments.still_known,
        failures=arguments.failures,
        stop_early=arguments.exitfirst,
        shard=settings.shard(arguments.shard),
    )


def _write(arguments: Namespace, report: dict[str, Any], junit: bytes) -> None:
    if arguments.json:
        results = [{k: v for k, v in one.items() if k != "maps"} for one in report["results"]]
        output.write_whole(
            arguments.json, f"{json.dumps(report | {'results': results})}\n".encode()
        )
    if arguments.junit:
        output.write_whole(arguments.junit, junit)
    if arguments.html:
        from conformance.reports.page import render

        output.write_whole(arguments.html, render(report).encode(errors="backslashreplace"))
