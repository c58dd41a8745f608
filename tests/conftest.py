import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

CHECKOUT = Path(__file__).parents[1]


class Run(NamedTuple):
    status: int
    output: str
    results: list

    @property
    def statuses(self):
        return [result["status"] for result in self.results]

    @property
    def failures(self):
        return [r for r in self.results if r["status"] not in ("pass", "known", "unsupported")]


@pytest.fixture
def checkout():
    return CHECKOUT


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write


@pytest.fixture
def python(tmp_path):
    """Runs a module in the test's folder."""

    def python(*arguments, **environment):
        command = [sys.executable, "-P", "-m", *map(str, arguments)]
        options = {"cwd": tmp_path, "env": os.environ | environment, "text": True}
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)

    return python


@pytest.fixture
def run(python, tmp_path):
    """`conformance run` in the test's folder."""

    def run(*arguments, **environment):
        report = tmp_path / "report.json"
        report.unlink(missing_ok=True)
        done = python("conformance", "run", "--json", report, *arguments, **environment)
        results = json.loads(report.read_text())["results"] if report.exists() else []
        return Run(done.returncode, done.stdout, results)

    return run


@pytest.fixture
def linear(write):
    """Writes `kernel.py`, whose body may change the correct `y`."""

    def linear(body="", top=""):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        return write(
            "kernel.py",
            f"import ctypes, os, time\nimport numpy as np\n{textwrap.dedent(top)}\n"
            "def linear(x, w, b):\n    y = x @ w.T if b is None else x @ w.T + b\n"
            f"{body}\n    return y\n",
        ).name

    return linear


@pytest.fixture
def linear_cases(write):
    """Writes `cases.yaml`, with a case for each number of features."""

    def linear_cases(*features):
        entry = (
            "- {{name: f{0}, op: linear, input: {{shape: [2, {0}]}}, weight: {{shape: [3, {0}]}}}}"
        )
        return write("cases.yaml", "\n".join(["cases:", *map(entry.format, features)])).name

    return linear_cases
