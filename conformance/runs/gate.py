"""One run: its settings, its backends, and the jobs that pytest makes items of."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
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
from conformance.verdicts.checking import check_expected
from conformance.verdicts.target import Target

BUILT_IN_CASES = Path(str(files("conformance.cases")))
# A framework has 32 searches where a kernel has a few, so each takes this share of a full one.
_FRAMEWORK_SHARES = dict.fromkeys(DTYPES, 1 / 12) | {"float32": 1 / 4}


@dataclass(frozen=True)
class Settings:
    backends: Sequence[str]
    folder: Path = Path()  # which kernel files are found from
    ops: Sequence[str] = tuple(OPS)
    dtypes: Sequence[str] = tuple(DTYPES)
    seed: int = 0
    minutes: float | None = None
    timeout: float | None = None
    known_faults: Sequence[Path] = (known.SHIPPED,)
    failures: Path | None = None
    stop_early: bool = False


class Job(NamedTuple):
    name: str
    blank: Result
    run: Callable[[], list[Result]]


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
                backends.check_name(name, settings.folder)
                source = backends.source_of(name, settings.folder)
                self.runners[name] = ProcessRunner(source, settings.timeout)
        self.ledger = known.load(settings.known_faults)
        self.examiners: dict[str, Examiner] = {}
        self.searches_left = 0
        self.seconds_left = 60 * (settings.minutes or 0)

    def close(self) -> None:
        for runner in self.runners.values():
            runner.close()

    def case_jobs(self, path: Path, label: str, built_in: bool = False) -> Iterator[Job]:
        """A backend gets no job for a built-in case that it could not take.

        Nor does the reference for any such case, if there is another backend to check it.
        """
        for case in cases.load(path):
            geometry = case.geometry
            if geometry.op not in self.settings.ops or geometry.dtype not in self.settings.dtypes:
                continue
            for backend in self.names:
                optional = built_in or (backend == backends.REFERENCE and len(self.names) > 1)
                if not optional or self._suits(backend, case):
                    name = f"{case.name}[{backend}-{geometry.dtype}]"
                    id = f"{label}::{name}"
                    blank = Result(id, backend, geometry.op, geometry.dtype, "", note=case.note)
                    yield Job(name, blank, partial(self._case, case, blank, built_in))

    def built_in_groups(self) -> Iterator[tuple[str, Iterator[Job]]]:
        for path in cases.find(BUILT_IN_CASES):
            label = path.relative_to(BUILT_IN_CASES).as_posix()
            yield label, self.case_jobs(path, label, built_in=True)

    def search_jobs(self) -> Iterator[Job]:
        for backend, runner in self.runners.items():
            for op in self.settings.ops:
                for dtype in self.settings.dtypes:
                    # Collecting must not wait for a framework, and they have every op and dtype.
                    if backend in backends.BUILT_IN or (op, dtype) in runner.description.support:
                        name = f"{op}[{backend}-{dtype}]"
                        blank = Result(f"search::{name}", backend, op, dtype, "")
                        self.searches_left += 1
                        yield Job(name, blank, partial(self._search, blank))

    def _suits(self, backend: str, case: Case) -> bool:
        if backend == backends.REFERENCE:
            return case.expected is not None or not case.geometry.valid
        if backend in backends.BUILT_IN:
            return True
        return not self.runners[backend].description.declines(case.geometry)

    def _examiner(self, backend: str) -> Examiner:
        if backend not in self.examiners:
            settings = self.settings
            target = Target(backend, self.runners[backend], self.ledger, settings.seed)
            deep = settings.minutes is not None
            self.examiners[backend] = Examiner(target, settings.failures, deep, settings.stop_early)
        return self.examiners[backend]

    def _case(self, case: Case, blank: Result, built_in: bool) -> list[Result]:
        verdict = check_expected(case)
        if verdict and verdict.symptom:
            entry = writer.as_entry(case)
            return [replace(blank, status="fail", checks=1, message=verdict.message, case=entry)]
        if blank.backend != backends.REFERENCE:
            return self._examiner(blank.backend).case(case, blank, dispensable=built_in)
        if verdict or not case.geometry.valid:  # the reference refused that one as it was loaded
            return [replace(blank, status="pass", checks=1)]
        return [replace(blank, status="unsupported", message="the case has no `expected`")]

    def _search(self, blank: Result) -> list[Result]:
        examiner = self._examiner(blank.backend)
        if self.settings.minutes is None:
            share = _FRAMEWORK_SHARES[blank.dtype] if blank.backend in backends.BUILT_IN else 1
            return examiner.search(blank, share, None)
        start = monotonic()
        results = examiner.search(blank, 1, self.seconds_left / max(self.searches_left, 1))
        self.seconds_left -= monotonic() - start
        self.searches_left -= 1
        return results
