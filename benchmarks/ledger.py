"""Which of the ledger's faults a run with `--no-known` reports, and when."""

import argparse
import os
import re
from contextlib import closing
from time import monotonic

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # as the command does

from conformance.files import cases, known
from conformance.reports.results import FAILING
from conformance.runs.gate import BUILT_IN_CASES, Gate
from conformance.runs.settings import Settings

LEDGER = known.load(known.SHIPPED)


def shown_here(backend):
    """The entries that their own smallest case shows on this CPU, each with that job's name."""
    own = [fault for fault in LEDGER if fault.names(backend)]
    every = (case for path in cases.find(BUILT_IN_CASES) for case in cases.load(path))
    smallest = [case for case in every if any(fault.is_shown_by(case) for fault in own)]
    with closing(Gate(Settings([backend]))) as gate:
        jobs = gate.case_jobs(smallest, "")
        fired = [(name, job.name) for job in jobs for r in gate.run(job) for name in r.known]
    case_of = {fault.entry.name: fault.entry.case for fault in own}
    return {name: job for name, job in fired if re.split(r"[,[]", job)[0] == case_of[name]}


def reported(backend, minutes, seed):
    """Each entry that fits a shrunk finding, with the seconds up to it; and the failing jobs."""
    start, found, failed = monotonic(), {}, set()
    with closing(Gate(Settings([backend], known_faults=[], minutes=minutes, seed=seed))) as gate:
        groups = [] if minutes else [jobs for _, jobs in gate.built_in_groups()]
        jobs = [job for group in (*groups, gate.search_jobs()) for job in group]
        gate.expect(jobs)
        for job in jobs:
            failed |= {job.name for result in gate.run(job) if result.status in FAILING}
            examiner = gate.examiners[job.unit]
            for finding in examiner.findings:
                for name in fitting(finding, examiner.target):
                    found.setdefault(name, monotonic() - start)
    return found, failed, monotonic() - start


def fitting(finding, target):
    layer, description = finding.geometry, target.description
    own = (fault for fault in LEDGER if fault.concerns(target.name, description))
    names = [
        fault.entry.name
        for fault in own
        if fault.predicts(layer, description) and fault.fits(finding.check)
    ]
    return names or [f"NOT IN THE LEDGER: {layer}: {finding.check.message[:80]!r} {finding.manner}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="+")
    parser.add_argument("--minutes", type=float, help="the search alone (default: a whole run)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for backend in arguments.backends:
        shown = shown_here(backend)
        found, failed, seconds = reported(backend, arguments.minutes, arguments.seed)
        for name in found:
            print(f"{found[name]:6.0f} s {name}")
        for name in sorted(shown.keys() - found):
            # A merged fault's case fails, but under the finding of another.
            print("  merged" if shown[name] in failed else "  MISSED", name)
        own = len(shown.keys() & found)
        print(f"{backend}: {own} of {len(shown)} with a finding, in {seconds:.0f} s\n", flush=True)


if __name__ == "__main__":
    main()
