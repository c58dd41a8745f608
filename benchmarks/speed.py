"""Checks a second: a plain Hypothesis test of a NumPy conv2d, our run of it, and the gate."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from conformance import reference

from .kernels import einsum

SEEDS, EXAMPLES = range(3), 1000


def plain_hypothesis(number):
    """Its start-up is not counted."""

    @seed(number)
    @settings(
        max_examples=EXAMPLES, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.data())
    def test(data):
        def up_to(*limits):
            return [data.draw(st.integers(1, limit)) for limit in limits]

        shape = up_to(4, 64, 32, 32)
        outputs, stride, *kernel = up_to(16, 3, min(shape[2], 3), min(shape[3], 3))
        values = st.floats(-1, 1, width=32)
        x = data.draw(arrays(np.float32, shape, elements=values))
        w = data.draw(arrays(np.float32, (outputs, shape[1], *kernel), elements=values))
        p = {"stride": (stride, stride), "padding": ((1, 1),) * 2, "dilation": (1, 1), "groups": 1}
        expected = reference.conv2d(x, w, **p)
        np.testing.assert_allclose(einsum.conv2d(x, w, None, **p), expected, 1e-3, 1e-3)

    start = time.perf_counter()
    test()
    return EXAMPLES, time.perf_counter() - start


def same_kernel(number):
    return gate(number, [einsum.__file__])


def gate(number, backends=("torch", "tensorflow")):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "conformance", "run", "--seed", str(number)]
        command += ["--json", "report.json", *(f"--backend={name}" for name in backends)]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        results = json.loads(Path(folder, "report.json").read_text())["results"]
    return sum(result["checks"] for result in results), seconds


def main():
    rates = []
    for measure in (plain_hypothesis, same_kernel, gate):
        runs = [measure(number) for number in SEEDS]
        rates.append(statistics.median(checks / seconds for checks, seconds in runs))
        each = ", ".join(f"{checks} in {seconds:.1f} s" for checks, seconds in runs)
        ratio = rates[-1] / rates[0]
        print(f"{measure.__name__}: {rates[-1]:.0f} checks a second, {ratio:.1f}x ({each})")


if __name__ == "__main__":
    main()
