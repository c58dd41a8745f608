from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.kernels import backward, sound
from conformance import reference
from conformance.layers.ops import OPS
from conformance.strategies import geometries, operands

CASE = """\
cases:
  - {name: a, op: linear, input: {shape: [2, 4, 3]}, weight: {shape: [5, 3]}, bias: true}
"""
BACKWARD = """
def linear_backward(x, w, dy):
    rows = dy.reshape(-1, len(w))
    dx, dw, db = dy @ w, rows.T @ x.reshape(-1, w.shape[1]), rows.sum(0)
    return {}
"""


@pytest.mark.parametrize("op", OPS)
@settings(max_examples=25)
@given(st.data())
def test_the_gradients_match_finite_differences(op, data):
    geometry = data.draw(geometries(op, "float64", work=2e4).filter(lambda g: g.work < 1e5))
    x, w, _ = data.draw(operands(geometry, ["signed"]))
    rng = np.random.default_rng(0)
    tensors = [x, w, rng.standard_normal(geometry.out_channels)]
    dy = rng.standard_normal(geometry.result_shape)
    gradients = reference.gradients(op, x, w, dy, **geometry.parameters)

    def loss(which, place, step):
        moved = [tensor.copy() for tensor in tensors]
        moved[which].flat[place] += step
        return np.sum(getattr(reference, op)(*moved, **geometry.parameters) * dy)

    for which, (tensor, gradient) in enumerate(zip(tensors, gradients, strict=True)):
        assert gradient.shape == tensor.shape
        for place in rng.permutation(tensor.size)[:8]:
            slope = loss(which, place, 0.5) - loss(which, place, -0.5)
            assert gradient.flat[place] == pytest.approx(slope, abs=1e-9)


def test_an_output_gradient_of_another_shape_is_refused():
    with pytest.raises(ValueError, match=r"needs shape \[1, 1, 2\]"):
        reference.gradients("conv1d", np.ones((1, 1, 3)), np.ones((1, 1, 2)), np.ones((1, 1, 3)))


@pytest.mark.parametrize(
    ("returned", "wrong"),
    [
        ("dx, dw, db", []),
        ("None, dw", []),
        ("-dx, dw, db", ["input-gradient"]),
        ("dx, dw * 2, None", ["weight-gradient"]),
        ("dx, dw.T, db + 1", ["bias-gradient", "weight-gradient"]),
        ("dx", ["gradients"]),
    ],
)
def test_a_finding_says_which_gradient_is_wrong(run, write, linear, returned, wrong):
    done = run(write("cases.yaml", CASE), "--backend", linear(top=BACKWARD.format(returned)))
    assert sorted(result["result"] for result in done.failures) == wrong
    assert done.status == bool(wrong)
    assert all(name.replace("-", " ") in done.output for name in wrong)


def test_a_known_fault_in_one_gradient_hides_no_other(run, write, linear):
    entry = "name: k, backend: '*', op: linear, when: valid, reason: r, result: input-gradient"
    ledger = write("known.yaml", f"faults: [{{{entry}, symptom: [values, imprecise, nan]}}]")
    arguments = write("cases.yaml", CASE), "--known", ledger, "--backend"
    assert run(*arguments, linear(top=BACKWARD.format("-dx, dw, db"))).statuses == ["known"]
    done = run(*arguments, linear(top=BACKWARD.format("-dx, -dw, db")))
    assert [result["result"] for result in done.failures] == ["weight-gradient"]


def test_a_wrong_gradient_is_shrunk_named_and_replayed(run, tmp_path):
    kernel = backward.KERNELS.write("input_gradient_without_the_flip", tmp_path)
    (result,) = run("--backend", kernel, "--exitfirst").failures
    assert (result["result"], result["causes"]) == ("input-gradient", ["kernel-flipped"])
    assert np.prod(result["case"]["weight"]["shape"]) == 2
    assert run("conformance-failures", "--backend", kernel, "--seed", 5).status == 1


def test_sound_gradients_pass_the_built_in_cases(run, checkout, tmp_path):
    kernel = sound.KERNELS.write("gradients_tap_by_tap", tmp_path)
    done = run(*(checkout / "cases").glob("*.yaml"), "--backend", kernel)
    assert done.status == 0
    assert max(result["checks"] for result in done.results) == 11 + 6 * 3


@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
@pytest.mark.parametrize(("weight", "wrong"), [("w", []), ("w.detach()", ["weight-gradient"])])
def test_a_torch_kernel_offers_gradients_through_autograd(run, write, weight, wrong):
    kernel = f"""
        import conformance, torch
        @conformance.kernel(tensors="torch", autograd=True)
        def linear(x, w, b):
            return torch.nn.functional.linear(x, {weight}, b)
    """
    done = run(write("cases.yaml", CASE), "--backend", write("kernel.py", kernel))
    assert [result["result"] for result in done.failures] == wrong
    assert done.results[0]["checks"] > 11
