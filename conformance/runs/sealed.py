"""Runs jobs under a pytest that no settings, conftest or plugin of the user's can reach.

This module is a pytest plugin too, for the workers of `-n`.
"""

import os
import pickle
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from conformance.errors import UsageError
from conformance.layers.case import Case
from conformance.reports.results import Result
from conformance.runs.gate import Gate, Job
from conformance.runs.items import Group, Recorder, node_name

Files = Mapping[str, Sequence[Case]]  # none stands for the built-in cases and the search

_ORDERS = "orders.pickle"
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


def _groups(gate: Gate, files: Files) -> dict[str, list[Job]]:
    """This shard's jobs."""
    groups = {label: gate.case_jobs(cases, label) for label, cases in files.items()}
    groups = groups or dict(gate.built_in_groups()) | {"search": gate.search_jobs()}
    index, shards = gate.settings.shard
    return {
        label: [job for job in jobs if job.number % shards == index - 1]
        for label, jobs in groups.items()
    }


class _Command(Recorder):
    def __init__(self, gate: Gate, files: Files) -> None:
        super().__init__(gate)
        self.groups = _groups(gate, files)
        self.total = sum(map(len, self.groups.values()))
        self.progress: Any = None
        self.stopped: BaseException | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if sys.stderr.isatty() and not hasattr(session.config, "workerinput"):
            self.progress = _progress_bar()
            self.task = self.progress.add_task("", total=self.total)
            self.progress.start()

    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[Any]) -> None:
        for label, jobs in self.groups.items():
            items += Group.from_parent(
                session, name=label, nodeid=label, jobs=jobs, gate=self.gate
            ).collect()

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


def _by_backend(groups: Mapping[str, Sequence[Job]]) -> object:
    """A plugin under which no two workers load the same framework."""
    from xdist.scheduler import LoadScopeScheduling

    backends = {
        f"{label}::{node_name(job.name)}": job.blank.backend
        for label, jobs in groups.items()
        for job in jobs
    }

    class Scheduling(LoadScopeScheduling):  # type: ignore[misc]
        def _split_scope(self, nodeid: str) -> str:
            return backends[nodeid]

    class Plugin:
        def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
            return Scheduling(config, log)

    return Plugin()


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        settings, files = pickle.loads((config.rootpath / _ORDERS).read_bytes())
        config.pluginmanager.register(_Command(Gate(settings), files))


def run(gate: Gate, files: Files, workers: int, by_backend: bool) -> tuple[list[Result], bytes]:
    """The results, and the same as JUnit XML. `by_backend` keeps each backend to one worker."""
    for name in [name for name in os.environ if name.startswith("PYTEST_")]:
        del os.environ[name]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = _Command(gate, files)
    plugins: list[object] = [command]
    with tempfile.TemporaryDirectory() as root:
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = root
        settings, junit = Path(root, "pytest.ini"), Path(root, "junit.xml")
        settings.write_text("[pytest]\njunit_suite_name = conformance\n")
        arguments = [root, "-c", str(settings), "--noconftest", "--assert=plain"]
        arguments += [f"--junitxml={junit}", *(f"-pno:{name}" for name in _UNUSED_PLUGINS)]
        arguments += ["--exitfirst"] if gate.settings.stop_early else []
        if (workers := min(workers, command.total)) > 1:
            gate.close()
            Path(root, _ORDERS).write_bytes(pickle.dumps((gate.settings, files)))
            arguments += ["-pxdist.plugin", f"-p{__name__}", f"-n{workers}", "--maxschedchunk=2"]
            arguments += ["--max-worker-restart=0", f"--basetemp={root}/workers"]
            plugins += [_by_backend(command.groups)] * by_backend
        status = pytest.main(arguments, plugins=plugins)
        if isinstance(command.stopped, pytest.exit.Exception):
            raise UsageError(command.stopped.msg)
        # pytest-xdist ends a run at its first failure by interrupting it.
        cut_short = gate.settings.stop_early and command.failed
        if command.stopped and not cut_short:
            raise KeyboardInterrupt
        if len(command.by_job) < command.total and not cut_short:
            done = f"{len(command.by_job)} of {command.total}"
            raise UsageError(f"pytest ended after {done} jobs, with status {int(status)}")
        return command.results, junit.read_bytes()
