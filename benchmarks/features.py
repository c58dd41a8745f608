"""Times what comes after a verdict, and the other commands, on a small and a large input."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import conformance

from .kernels import einsum

FLIPPED = Path(__file__).parents[1] / "examples" / "flipped.py"
LAYERS = {"small": ([1, 3, 8, 8], [4, 3, 3, 3]), "large": ([4, 64, 56, 56], [64, 64, 3, 3])}
MODELS = """
import keras
def small(): return keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(4, 3)])
def large(): return keras.applications.ResNet50(weights=None)
for build in small, large: build().save(f"{build.__name__}.keras")
"""


def command(status, *arguments):
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-P", "-m", "conformance", *map(str, arguments)], capture_output=True
    )
    assert done.returncode == status, done
    return time.perf_counter() - start


def assertion(x_shape, w_shape, flip):
    x, w = (np.random.default_rng(0).standard_normal(s, np.float32) for s in (x_shape, w_shape))
    y = conformance.reference.conv2d(x, w[..., ::-1] if flip else w).astype(np.float32)
    check, message, start = conformance.assert_conforms, "", time.perf_counter()
    try:
        check(y, "conv2d", x, w)
    except AssertionError as error:
        message = str(error)
    assert ("kernel-flipped" in message) == flip
    return time.perf_counter() - start


def times(size):
    x, w = LAYERS[size]
    case = {"name": "a", "op": "conv2d", "input": {"shape": x}, "weight": {"shape": w}}
    Path("case.yaml").write_text(json.dumps({"cases": [case]}))
    run, model = ("run", "case.yaml", "--backend"), f"{size}.keras"
    reports = "--json", "r.json", "--junit", "r.xml", "--html", "r.html"
    return {
        "a case that passes": command(0, *run, einsum.__file__),
        "one that is shrunk and named": command(1, *run, FLIPPED),
        "the same with three reports": command(1, *run, FLIPPED, *reports),
        "assert_conforms, passing": assertion(x, w, flip=False),
        "assert_conforms, with the cause": assertion(x, w, flip=True),
        "explain": command(0, "explain", "case.yaml"),
        "explain, with an animation": command(0, "explain", "case.yaml", "-o", f"{size}.gif"),
        "harvest": command(0, "harvest", model, "-o", f"{size}.yaml"),
        "compare": command(0, "compare", model, model),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run([sys.executable, "-c", MODELS], check=True, capture_output=True)
        small, large = map(times, LAYERS)
    print(f"{'seconds':32}{'small':>8}{'large':>8}")
    for name in small:
        print(f"{name:32}{small[name]:8.2f}{large[name]:8.2f}")


if __name__ == "__main__":
    main()
