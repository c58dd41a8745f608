"""One run: its backends, and the jobs that pytest makes items of."""

import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from itertools import count, product
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from conformance import backends
from conformance.calls.runner import ProcessRunner, Runner
from conformance.errors import UsageError
from conformance.files import cases, known, writer
from conformance.findings.examiner import Examiner
from conformance.layers.case import Case
from conformance.layers.dtypes import DTYPES
from conformance.layers.ops import OPS
from conformance.reports.results import Result
from conformance.runs.pacing import Clock, Unit, pace, shrinking
from conformance.runs.settings import Settings
from conformance.verdicts.checking import check_expected
from conformance.verdicts.target import Target

BUILT_IN_CASES = Path(str(files("conformance.cases")))
_ON_REQUEST = "models"  # a folder of large layers, which run when they are named


class Job(NamedTuple):
    number: int
    name: str
    blank: Result
    work: Callable[[Result], list[Result]]

    @property
    def unit(self) -> Unit:
        return self.blank.backend, self.blank.op, self.blank.dtype

    @property
    def searches(self) -> bool:
        return self.blank.id.startswith("search::")


@cache
def _shipped_faults() -> list[known.KnownFault]:
    return known.load(known.SHIPPED)


def _shows_a_fault(backend: str, case: Case) -> bool:
    """Even the slowest backend gets the smallest case of each fault that is known in it."""
    return any(fault.is_shown_by(case) and fault.names(backend) for fault in _shipped_faults())


class Gate:
    def __init__(self, settings: Settings, runners: dict[str, Runner] | None = None) -> None:
        """`runners` stand in for the backends of those names."""
        if not settings.backends:
            advice = backends.how_to_install("torch")
            raise UsageError(
                f"there is no backend to check. Name one, or add torch, which is {advice}"
            )
        self.settings, self.names = settings, list(dict.fromkeys(settings.backends))
        self.runners = runners or {}
        for name in self.names:
            if name not in self.runners and name != backends.REFERENCE:
                source = backends.source_of(name, settings.folder)
                self.runners[name] = ProcessRunner(source, settings.timeout)
        self.ledger = known.load(settings.known_faults, settings.still_known)
        self.targets: dict[str, Target] = {}
        self.examiners: dict[Unit, Examiner] = {}
        self.numbers = count()
        self.unseen: defaultdict[Unit, deque[Job]] = defaultdict(deque)
        self.skipped: defaultdict[Unit, list[Job]] = defaultdict(list)
        self.shrinking = shrinking(settings.minutes)
        self.expect(())

    def close(self) -> None:
        for runner in self.runners.values():
            runner.close()

    def case_jobs(
        self, loaded: Iterable[Case], label: str, built_in: bool = False
    ) -> Iterator[Job]:
        """A backend gets no job for a built-in case that it could not take.

        Nor does the reference for any such case, if there is another backend to check it.
        """
        for case in loaded:
            geometry = case.geometry
            if geometry.op not in self.settings.ops or geometry.dtype not in self.settings.dtypes:
                continue
            for backend in self.names:
                optional = built_in or (backend == backends.REFERENCE and len(self.names) > 1)
                if not optional or self._suits(backend, case):
                    name = f"{case.name}[{backend}-{geometry.dtype}]"
                    id = f"{label}::{name}"
                    blank = Result(id, backend, geometry.op, geometry.dtype, "", note=case.note)
                    yield self._job(name, blank, partial(self._case, case, built_in))

    def built_in_groups(self) -> Iterator[tuple[str, Iterator[Job]]]:
        for path in cases.find(BUILT_IN_CASES):
            label = path.relative_to(BUILT_IN_CASES).as_posix()
            if not label.startswith(f"{_ON_REQUEST}/"):
                yield label, self.case_jobs(cases.load(path), label, built_in=True)

    def search_jobs(self) -> Iterator[Job]:
        for backend, runner in self.runners.items():
            for op in self.settings.ops:
                for dtype in self.settings.dtypes:
                    # Collecting must not wait for a framework.
                    if backend in backends.BUILT_IN or (op, dtype) in runner.description.support:
                        name = f"{op}[{backend}-{dtype}]"
                        blank = Result(f"search::{name}", backend, op, dtype, "")
                        yield self._job(name, blank, self._search)

    def _job(self, name: str, blank: Result, work: Callable[[Result], list[Result]]) -> Job:
        job = Job(next(self.numbers), name, blank, work)
        self.unseen[job.unit].append(job)
        return job

    def expect(self, jobs: Iterable[Job], workers: int = 1) -> None:
        """Say which jobs will run, and among how many workers, so that time can be shared out."""
        searches, self.workers = (job.unit for job in jobs if job.searches), workers
        self.clock = Clock(60 * (self.settings.minutes or 0), searches, workers)

    def run(self, job: Job) -> list[Result]:
        unseen = self.unseen[job.unit]
        while unseen and unseen[0].number <= job.number:
            earlier = unseen.popleft()
            if earlier is not job and (self.workers > 1 or self.settings.shard[1] > 1):
                self.skipped[job.unit].append(earlier)
        return job.work(job.blank)

    def _catch_up(self, unit: Unit) -> None:
        """Learn the findings of the jobs that ran elsewhere, so as to report as one run would."""
        for job in self.skipped.pop(unit, ()):
            job.work(job.blank)

    def _suits(self, backend: str, case: Case) -> bool:
        if backend == backends.REFERENCE:
            return case.expected is not None or not case.geometry.valid
        if backend in backends.BUILT_IN:
            lot = zlib.crc32(f"{case.name} {self.settings.seed}".encode()) % 1000 / 1000
            return lot < backends.BUILT_IN[backend].case_share or _shows_a_fault(backend, case)
        return not self.runners[backend].description.declines(case.geometry)

    def _examiner(self, blank: Result) -> Examiner:
        backend, unit, settings = (
            blank.backend,
            (blank.backend, blank.op, blank.dtype),
            self.settings,
        )
        if backend not in self.targets:
            self.targets[backend] = Target(
                backend, self.runners[backend], self.ledger, settings.seed
            )
            for op, dtype in {*product(OPS, DTYPES)} - {*self.targets[backend].description.support}:
                self.clock.drop((backend, op, dtype))
        if unit not in self.examiners:
            self.examiners[unit] = Examiner(
                self.targets[backend],
                settings.failures,
                self.shrinking,
                deep=settings.minutes is not None,
                stop_early=settings.stop_early,
                catch_up=partial(self._catch_up, unit),
            )
        return self.examiners[unit]

    def _case(self, case: Case, built_in: bool, blank: Result) -> list[Result]:
        verdict = check_expected(case)
        if verdict and verdict.symptom:
            entry = writer.as_entry(case)
            return [replace(blank, status="fail", checks=1, message=verdict.message, case=entry)]
        if blank.backend != backends.REFERENCE:
            return self._examiner(blank).case(case, blank, dispensable=built_in)
        if verdict or not case.geometry.valid:  # the reference refused that one as it was loaded
            return [replace(blank, status="pass", checks=1)]
        return [replace(blank, status="unsupported", message="the case has no `expected`")]

    def _search(self, blank: Result) -> list[Result]:
        examiner, unit = self._examiner(blank), (blank.backend, blank.op, blank.dtype)
        seconds = self.clock.allowance(unit) if self.settings.minutes else None
        start = monotonic()
        results = examiner.search(blank, pace(blank.backend, blank.dtype), seconds)
        self.clock.finish(unit, monotonic() - start)
        return results
