"""Runs jobs under a pytest that no settings, conftest or plugin of the user's can reach."""

import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import hypothesis.configuration
import pytest

from conformance.errors import UsageError
from conformance.reports.results import Result
from conformance.runs.gate import Gate, Job
from conformance.runs.items import Group, Recorder

_UNUSED_PLUGINS = (
    *("cacheprovider", "capture", "faulthandler", "logging", "terminal", "threadexception"),
    *("unraisableexception", "warnings"),
)


def _progress_bar() -> Any:
    from rich import console, progress  # only a terminal pays for the import

    return progress.Progress(
        progress.BarColumn(20),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description:.45}", markup=False),
        console=console.Console(stderr=True),
        transient=True,
    )


class _Command(Recorder):
    def __init__(self, gate: Gate, groups: Mapping[str, Sequence[Job]]) -> None:
        super().__init__(gate)
        self.groups = groups
        self.progress: Any = None
        self.stopped: BaseException | None = None

    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[Any]) -> None:
        for label, jobs in self.groups.items():
            items += Group.from_parent(session, name=label, nodeid=label, jobs=jobs).collect()
        if sys.stderr.isatty():
            self.progress = _progress_bar()
            self.task = self.progress.add_task("", total=len(items))
            self.progress.start()

    def pytest_runtest_logstart(self, location: tuple[str, int, str]) -> None:
        if self.progress:
            self.progress.update(self.task, description=location[2])

    def pytest_runtest_logfinish(self) -> None:
        if self.progress:
            self.progress.advance(self.task)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.stopped = excinfo.value

    def pytest_sessionfinish(self) -> None:
        if self.progress:
            self.progress.stop()


def run(gate: Gate, groups: Mapping[str, Sequence[Job]], junit: Path | None) -> list[Result]:
    for name in [name for name in os.environ if name.startswith("PYTEST_")]:
        del os.environ[name]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = _Command(gate, groups)
    with tempfile.TemporaryDirectory() as root:
        hypothesis.configuration.set_hypothesis_home_dir(root)
        settings = Path(root, "pytest.ini")
        settings.write_text("[pytest]\njunit_suite_name = conformance\n")
        arguments = [root, "-c", str(settings), "--noconftest", "--assert=plain"]
        arguments += [f"-pno:{name}" for name in _UNUSED_PLUGINS]
        arguments += [f"--junitxml={junit.absolute()}"] if junit else []
        arguments += ["--exitfirst"] if gate.settings.stop_early else []
        status = pytest.main(arguments, plugins=[command])
    if isinstance(command.stopped, pytest.exit.Exception):
        raise UsageError(command.stopped.msg)
    if command.stopped:
        raise KeyboardInterrupt
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise UsageError(f"pytest could not finish the run: status {status}")
    return command.results
