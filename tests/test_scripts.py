"""The scripts that are saved for bug reports."""

import subprocess
import sys
from pathlib import Path

import pytest

from conformance import backends

WITHOUT_CONFORMANCE = (
    "import runpy, sys; sys.modules['conformance'] = None; runpy.run_path(sys.argv[1])"
)
TRANSPOSED = "op: conv_transpose1d, input: {shape: [1, 1, 9]}, weight: {shape: [1, 1, 9]}"
CONV = "op: conv1d, input: {shape: [9, 2, 8]}, weight: {shape: [2, 2, 1]}"


def saved_script(run, write, tmp_path, backend, case):
    if advice := backends.how_to_install(backend):
        pytest.skip(f"{backend} is {advice}")
    cases = write("cases.yaml", f"cases: [{{name: a, {case}}}]")
    result = run(cases, "--backend", backend, "--no-known").failures[0]
    return tmp_path / result["script"]


def execute(script: Path):
    command = [sys.executable, "-c", WITHOUT_CONFORMANCE, script]
    return subprocess.run(command, cwd=script.parent, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("backend", "case", "shown"),
    [
        ("torch:native", f"{TRANSPOSED}, dtype: float16", "AssertionError: got"),
        ("torch:native", f"{CONV}, dtype: bfloat16", "AssertionError: got"),
        ("onnxruntime", f"{CONV}, stride: 4, padding: same", "AssertionError: got"),
        ("onnxruntime", f"{TRANSPOSED}, stride: 11, padding: same", "AssertionError: ("),
        ("onnxruntime", f"{TRANSPOSED}, dilation: 2, output_padding: 1", "inconsistent"),
    ],
    ids=["values", "gradient", "named", "shape", "error"],
)
def test_a_script_shows_the_fault_without_the_suite(run, write, tmp_path, backend, case, shown):
    script = saved_script(run, write, tmp_path, backend, case)
    header = "".join(script.read_text().splitlines()[:5])
    assert all(word in header for word in (backend, "NumPy", "CPU"))
    assert len(script.read_text().splitlines()) < 45
    done = execute(script)
    assert done.returncode == 1
    assert shown in done.stderr


def test_a_script_ends_quietly_once_the_fault_is_gone(run, write, tmp_path):
    script = saved_script(run, write, tmp_path, "onnxruntime", f"{CONV}, stride: 4, padding: same")
    script.write_text(script.read_text().replace('"SAME_UPPER"', '"VALID"'))
    assert execute(script).returncode == 0
