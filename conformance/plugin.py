"""The pytest entry point. It loads in every project, so it only declares the settings."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    def add(name: str, text: str, **options: object) -> None:
        parser.addini(f"conformance_{name}", text, **options)  # type: ignore[arg-type]

    add("cases", "folders and files of YAML cases", type="paths")
    add("backends", "backend names and kernel files (default: installed)", type="args")
    add("known_faults", "your own files of known faults", type="paths")
    add("still_known", "apply known faults to newer releases too", type="bool", default=False)
    add("builtin_cases", "run the built-in cases too", type="bool", default=True)
    add("search", "run the search too", type="bool", default=True)
    add("seed", "the seed of the supplied values and of the search", type="int", default=0)
    add("minutes", "search for this long, in place of a fixed count", type="float", default=None)
    add("timeout", "seconds for one call of a backend", type="float", default=None)
    add("failures", "where shrunk cases are saved", default="conformance-failures")


def pytest_configure(config: pytest.Config) -> None:
    if config.getini("conformance_cases") or config.getini("conformance_backends"):
        from conformance.runs.project import Project

        config.pluginmanager.register(Project(config), "conformance-project")
