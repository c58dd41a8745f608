"""Start-up, memory, and how time grows with the number of cases."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import psutil

from conformance import reference

from .kernels import einsum

PYTHON = [sys.executable, "-P"]
COMMAND = [*PYTHON, "-m", "conformance"]


def clock(*command):
    start = time.perf_counter()
    subprocess.run(command, capture_output=True)
    return time.perf_counter() - start


def start_up():
    Path("bad.yaml").write_text("cases: [{name: a, op: conv2d, input: {shape: [1]}, weigth: 1}]")
    Path("test_nothing.py").write_text("def test_true(): assert True")
    pytest = [*PYTHON, "-m", "pytest", "-q", "-pno:cacheprovider"]
    commands = {
        "import pytest, numpy": [*PYTHON, "-c", "import pytest, numpy"],
        "conformance --help": [*COMMAND, "--help"],
        "a bad file's message": [*COMMAND, "run", "bad.yaml", "--backend", "reference"],
        "pytest, with every installed plugin": pytest,
        "pytest, with this plugin off": [*pytest, "-pno:conformance"],
    }
    rounds = [[clock(*command) for command in commands.values()] for _ in range(9)]
    best = np.min(rounds, 0)
    for name, seconds in zip(commands, best, strict=True):
        print(f"{name:40}{seconds:6.3f} s {seconds / best[0]:5.2f}x")


def memory():
    for op, x_shape, w_shape in (
        ("conv2d", (32, 64, 224, 224), (64, 64, 3, 3)),
        ("conv3d", (1, 32, 96, 96, 96), (32, 32, 3, 3, 3)),
        ("conv_transpose3d", (1, 32, 96, 96, 96), (32, 32, 3, 3, 3)),
    ):
        tracemalloc.start()
        x = np.ones(x_shape)
        y = getattr(reference, op)(x, np.ones(w_shape), np.ones(w_shape[0]), padding=1)
        share = tracemalloc.get_traced_memory()[1] / (x.nbytes + y.nbytes)
        tracemalloc.stop()
        print(f"{op} on {x_shape}: the peak is {share:.2f}x its input and output")


def cases():
    for count in (1000, 10_000):
        layers = [
            {"name": f"c{n}", "op": "conv2d", "input": {"shape": [1, 3, 5 + n % 7, 5 + n % 11]}}
            | {"weight": {"shape": [1 + n % 5, 3, 3, 3]}}
            for n in range(count)
        ]
        Path("many.yaml").write_text(json.dumps({"cases": layers}))
        reports = "--json", "r.json", "--junit", "r.xml", "--html", "r.html"
        seconds = clock(*COMMAND, "run", "many.yaml", "--backend", einsum.__file__, *reports)
        passed = [r["status"] for r in json.loads(Path("r.json").read_text())["results"]]
        print(f"{passed.count('pass')} of {count} cases pass, with three reports: {seconds:.1f} s")


def soak():
    command = [*COMMAND, "run", "--backend", "torch", "--minutes", "10"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        for minute in range(1, 11):
            time.sleep(59)
            backend = sum(child.memory_full_info().pss for child in run.children(recursive=True))
            print(f"{minute} min: {run.memory_info().rss >> 20} MiB, torch {backend >> 20} MiB")
        print(run.stdout.read())


def main():
    parts = {part.__name__: part for part in (start_up, memory, cases, soak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=parts, help="default: all")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in parser.parse_args().part or parts:
            parts[name]()


if __name__ == "__main__":
    main()
