"""A gate's jobs as pytest items, and their results back out of pytest's reports."""

import sys
import traceback
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import Any

import pytest

from conformance.errors import UsageError
from conformance.reports import summary
from conformance.reports.results import FAILING, Result
from conformance.runs.gate import Gate, Job


def node_name(text: str) -> str:
    """pytest puts ids in the environment, which takes only the locale's characters."""
    encoding = sys.getfilesystemencoding()
    return text.encode(encoding, "backslashreplace").decode(encoding)


class JobItem(pytest.Item):
    def __init__(self, *, job: Job, gate: Gate, **node: Any) -> None:
        super().__init__(**node)
        self.job, self.gate = job, gate
        self.obstacle = ""  # that ends the whole run
        self.results: list[Result] | None = None
        self.extra_keyword_matches.add(job.blank.op)

    def runtest(self) -> None:
        try:
            results = self.results = self.gate.run(self.job)
        except UsageError as error:
            self.obstacle = str(error)
            raise
        if failing := [result for result in results if result.status in FAILING]:
            text = "\n\n".join(f"{result.status}: {summary.explain(result)}" for result in failing)
            pytest.fail(text, pytrace=False)
        if known := [result.message for result in results if result.status == "known"]:
            pytest.xfail(f"known: {' '.join(known)}")
        if not results:
            pytest.skip("not run, since cases like it crash or hang")
        if results[0].status == "unsupported":
            pytest.skip(f"unsupported: {results[0].message}")

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # pytest would read the source of every frame, which takes longer than the checks.
        if self.results is not None:
            return str(excinfo.value)
        return "".join(traceback.format_exception(excinfo.value, limit=-5))

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.job.blank.id


class Group(pytest.Collector):
    def __init__(self, *, jobs: Iterable[Job], gate: Gate, **node: Any) -> None:
        super().__init__(**node)
        self.source, self.gate = iter(jobs), gate
        self.jobs: list[Job] = []

    def collect(self) -> Iterator[JobItem]:
        try:
            self.jobs += self.source  # pytest may collect a node twice
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        return (
            JobItem.from_parent(self, name=node_name(job.name), job=job, gate=self.gate)
            for job in self.jobs
        )


class Recorder:
    """The pytest plugin that runs a gate. Results travel in reports, so pytest-xdist works."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.by_job: dict[int, list[Result]] = {}
        self.is_worker = False

    @property
    def results(self) -> list[Result]:
        """In the order of the jobs, whichever worker finished first."""
        return [result for number in sorted(self.by_job) for result in self.by_job[number]]

    @property
    def failed(self) -> bool:
        return any(result.status in FAILING for result in self.results)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        worker = getattr(session.config, "workerinput", {})
        self.is_worker = bool(worker)
        jobs = (item.job for item in session.items if isinstance(item, JobItem))
        self.gate.expect(jobs, worker.get("workercount", 1))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(item, JobItem) and (call.when == "call" or report.failed):
            results = item.results
            if results is None or call.when != "call":  # the suite raised: that is no pass
                results = [replace(item.job.blank, status="error", message=report.longreprtext)]
            report.conformance = item.job.number, [*map(vars, results)], item.obstacle
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "conformance") and not self.is_worker:
            number, results, obstacle = report.conformance
            if obstacle:
                pytest.exit(obstacle, returncode=2)
            self.by_job.setdefault(number, []).extend(Result(**fields) for fields in results)

    def pytest_unconfigure(self) -> None:
        self.gate.close()
