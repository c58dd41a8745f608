"""The gate inside a project's own pytest run, as its pytest settings describe it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from conformance import backends
from conformance.errors import UsageError
from conformance.files import cases, known
from conformance.reports import summary
from conformance.reports.results import exit_status
from conformance.runs import settings
from conformance.runs.gate import Gate, Job
from conformance.runs.items import Group, Recorder

INSTALLED = "installed"  # stands for those of the default backends that are


class CaseFile(Group, pytest.File):
    pass


class SettingsFile(pytest.File):
    """The built-in cases and the search hang from the settings, so their ids can be run again."""

    def __init__(self, *, gate: Gate, **node: Any) -> None:
        super().__init__(**node)
        self.gate = gate

    def collect(self) -> Iterator[Group]:
        if self.config.getini("conformance_builtin_cases"):
            for label, jobs in self.gate.built_in_groups():
                yield Group.from_parent(self, name=label, jobs=jobs, gate=self.gate)
        if self.config.getini("conformance_search"):
            yield Group.from_parent(
                self, name="search", jobs=self.gate.search_jobs(), gate=self.gate
            )


class Project(Recorder):
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.paths = [path.resolve() for path in config.getini("conformance_cases")]
        try:
            for path in self.paths:
                if not path.exists():
                    raise UsageError(f"conformance_cases names {path}, which does not exist")
            super().__init__(Gate(_settings(config)))
        except (TypeError, ValueError) as error:  # ours, or pytest's for a setting of another type
            raise pytest.UsageError(f"conformance: {error}") from None
        if config.args_source != pytest.Config.ArgsSource.ARGS:
            # `testpaths` need not name them. A path inside another would be collected twice.
            started = [Path(argument).resolve() for argument in config.args]
            if config.invocation_params.dir == config.rootpath:
                for path in filter(None, (*self.paths, config.inipath)):
                    if not any(path.is_relative_to(other) for other in started):
                        config.args.append(str(path))

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        if file_path == self.config.inipath:
            return SettingsFile.from_parent(parent, path=file_path, gate=self.gate)
        path = file_path.parent.resolve() / file_path.name
        if any(
            path == named or (path.is_relative_to(named) and cases.is_case_file(path, named))
            for named in self.paths
        ):
            label = Path(os.path.relpath(file_path, self.config.rootpath)).as_posix()
            jobs = self._file_jobs(file_path, label)
            return CaseFile.from_parent(
                parent, path=file_path, nodeid=label, jobs=jobs, gate=self.gate
            )
        return None

    def _file_jobs(self, path: Path, label: str) -> Iterator[Job]:
        yield from self.gate.case_jobs(cases.load(path), label)  # read only if it is collected

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # A run of nothing but unsupported cases checked nothing.
        only_ours = 0 < session.testscollected <= len(self.results)
        if only_ours and session.exitstatus == 0 and exit_status(self.results) == 2:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.results:
            terminalreporter.section("conformance")
            for line in summary.closing(self.results, self.gate.ledger):
                terminalreporter.line(line)


def _settings(config: pytest.Config) -> settings.Settings:
    def duration(name: str) -> float | None:
        value = config.getini(f"conformance_{name}")
        return None if value is None else settings.duration(str(value))

    names: list[str] = []
    for name in config.getini("conformance_backends") or [INSTALLED]:
        names += backends.installed_defaults() if name == INSTALLED else [name]
    folder = config.inipath.parent if config.inipath else config.rootpath
    return settings.Settings(
        names,
        folder,
        seed=settings.seed(str(config.getini("conformance_seed"))),
        minutes=duration("minutes"),
        timeout=duration("timeout"),
        known_faults=[*known.SHIPPED, *config.getini("conformance_known_faults")],
        still_known=config.getini("conformance_still_known"),
        failures=folder / config.getini("conformance_failures"),
    )
