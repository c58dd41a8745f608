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
    def __init__(self, *, job: Job, **node: Any) -> None:
        super().__init__(**node)
        self.job = job
        self.results: list[Result] | None = None
        self.extra_keyword_matches.add(job.blank.op)

    def runtest(self) -> None:
        try:
            results = self.results = self.job.run()
        except UsageError as error:
            pytest.exit(str(error), returncode=2)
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
    def __init__(self, *, jobs: Iterable[Job], **node: Any) -> None:
        super().__init__(**node)
        self.source = iter(jobs)
        self.jobs: list[Job] = []

    def collect(self) -> Iterator[JobItem]:
        try:
            self.jobs += self.source  # pytest may collect a node twice
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        return (JobItem.from_parent(self, name=node_name(job.name), job=job) for job in self.jobs)


class Recorder:
    """The pytest plugin that runs a gate. Results travel in reports, so pytest-xdist works."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.results: list[Result] = []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        ids = (item.job.blank.id for item in session.items if isinstance(item, JobItem))
        self.gate.searches_left = sum(id.startswith("search::") for id in ids)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(item, JobItem) and (call.when == "call" or report.failed):
            results = item.results
            if results is None or call.when != "call":  # the suite raised: that is no pass
                results = [replace(item.job.blank, status="error", message=report.longreprtext)]
            report.conformance = [vars(result) for result in results]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.results += [Result(**fields) for fields in getattr(report, "conformance", ())]

    def pytest_unconfigure(self) -> None:
        self.gate.close()
