import re
import shlex
import subprocess
import sys

import numpy as np
import pytest

import conformance
from benchmarks.kernels import faulty, porting
from benchmarks.kernels.parts import gemm_conv
from conformance import reference

RNG = np.random.default_rng(0)
X, W, B = (RNG.standard_normal(shape, "float32") for shape in ((2, 6, 9, 8), (8, 3, 3, 2), 8))
LAYER = {"stride": (2, 1), "padding": ((0, 1), (2, 1)), "dilation": (1, 1), "groups": 2}
RIGHT = gemm_conv(X, W, B, **LAYER)


def message(y, x=X, w=W, b=B, layer=LAYER):
    with pytest.raises(AssertionError) as raised:
        conformance.assert_conforms(y, "conv2d", x, w, b, **layer)
    return str(raised.value)


def causes(text):
    return set(re.findall(r"Cause: ([a-z-]+):", text))


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, (op, _) in porting.KERNELS.items()
        if op == "conv2d" and name not in ("padding_mode_ignored", "flipped_and_without_its_bias")
        if not name.startswith("stride")
    ],
)
def test_one_output_names_its_mistake_and_no_other(name):
    text = message(porting.KERNELS[name][1](X, W, B, **LAYER))
    assert causes(text) == porting.KERNELS.causes[name]
    assert "Fix: " in text


def test_reduced_precision_says_how_many_bits_survive():
    text = message(faulty.KERNELS["tf32"][1](X, W, B, **LAYER))
    assert "TF32 or float16: 11 of 24 significant bits survive" in text


@pytest.mark.parametrize(
    ("place", "words"),
    [
        (np.s_[:, -3:], "in the last 3 channels, from 5 on"),
        (np.s_[1], "in the last sample"),
        (np.s_[..., 4:], "W positions, from 4 on"),
        (np.s_[..., [0, -1]], "on the border only"),
        (np.s_[:, 1::2], "in one channel of every 2"),
    ],
)
def test_with_no_cause_it_says_where_the_errors_lie(place, words):
    y = RIGHT.copy()
    y[place] += 1 + RNG.random(y[place].shape, "float32")
    text = message(y)
    assert not causes(text)
    assert "Cause: unknown" in text
    assert words in text


def test_a_large_output_is_diagnosed():
    x, w = RNG.standard_normal((4, 32, 40, 40), "float32"), RNG.standard_normal((32, 32, 3, 3), "f")
    y = reference.conv2d(x, w.swapaxes(0, 1), padding=1).astype("float32")
    assert causes(message(y, x, w, None, {"padding": 1})) == {"weight-layout"}


def test_a_passing_call_loads_no_diagnosis():
    program = (
        "import sys, conformance, numpy as np; one = np.ones((1, 1), 'float32');"
        "conformance.assert_conforms(one, 'linear', one, one);"
        "assert not [name for name in sys.modules if 'findings' in name]"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_message_is_the_same_everywhere_and_its_command_replays(run, python, write, linear):
    kernel = linear("if b is not None: y = y - b")
    text = "cases: [{name: a, op: linear, input: {values: [[2]]}, weight: {values: [[3]]},"
    cases = write("layers/a.yaml", text + " bias: {values: [5]}}]")
    settings = f"conformance_cases = layers\nconformance_backends = {kernel}"
    write("pytest.ini", f"[pytest]\n{settings}")
    with pytest.raises(AssertionError) as raised:
        conformance.assert_conforms(
            np.float32([[6]]), "linear", *map(np.float32, ([[2]], [[3]], [5]))
        )
    *lines, replay = str(raised.value).splitlines()
    assert len(lines) == 4
    for output in (run(cases, "--backend", kernel).output, python("pytest", "layers").stdout):
        assert all(line in output for line in lines)
        assert "Replay: conformance run " in output

    command = replay.removeprefix("Replay: ").replace("your_kernel.py", kernel)
    command = command.replace("| conformance", f"| {shlex.quote(sys.executable)} -m conformance")
    done = subprocess.run(command, shell=True, cwd=cases.parents[1], capture_output=True, text=True)
    assert (done.returncode, causes(done.stdout)) == (1, {"bias"})


@pytest.mark.parametrize("name", ["corner_tile_of_two_tails", "tiny_weights_pruned"])
def test_a_fault_with_no_name_gets_none(run, tmp_path, name):
    (result,) = run("--backend", faulty.KERNELS.write(name, tmp_path), "--exitfirst").failures
    assert result["causes"] == []
