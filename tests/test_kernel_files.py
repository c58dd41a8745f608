import shutil

import numpy as np
import pytest

import conformance
from conformance import reference


def test_a_kernel_may_print_and_import_its_own_reference(run, write, linear_cases):
    write("mine/reference.py", "def dot(x, w): return x @ w.T")
    kernel = """
        import os, reference
        from conformance.reference import conv1d
        print("loading")
        def linear(input, weight):
            print("x" * 100_000)
            os.write(1, bytes(range(256)))
            return reference.dot(input, weight)
    """
    kernel = write("mine/kernel.py", kernel)
    done = run(linear_cases(2), "--backend", kernel)
    assert (done.status, done.statuses) == (0, ["pass"])
    assert run("--backend", kernel, "--op", "conv1d").status == 2


def test_a_kernel_may_take_torch_tensors_and_resolve_same(run, write, checkout):
    pytest.importorskip("torch")
    kernel = """
        import conformance, torch

        @conformance.kernel(tensors="torch", dtypes=["float32", "bfloat16"], resolves_same=True)
        def conv2d(x, w, b, *, padding):
            if padding != "same":
                raise NotImplementedError
            return torch.conv2d(x, w, b, padding="same")
    """
    done = run(checkout / "cases/padding.yaml", "--backend", write("kernel.py", kernel).name)
    passed = [result["id"].split("::")[1] for result in done.results if result["status"] == "pass"]
    assert done.status == 0
    assert passed == ["same-with-an-even-and-an-odd-total,padding=same,stride=1[kernel.py-float32]"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def linear(:", "SyntaxError"),
        ("import absent", "No module named 'absent'"),
        ("import os; os.abort()", "died of signal"),
        ("def Conv(x, w, b): ...", "no function named after an op"),
        ("def conv2d(x, w, b, *, strides): ...", "did you mean 'stride'"),
        ("import conformance\n@conformance.kernel(input='NWC')\ndef conv2d(x, w): ...", "NCHW"),
    ],
)
def test_a_file_that_does_not_load_is_a_bad_call(run, write, source, cause):
    done = run("--backend", write("kernel.py", source))
    assert done.status == 2
    assert cause in done.output


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("w[0, 0] += 1", "changed its weight"),
        ("ctypes.memset(x.ctypes.data + x.nbytes, 0, 4)", "memory beside it"),
        ("y += 0 * ctypes.c_float.from_address(x.ctypes.data + x.nbytes).value", "is nan"),
        ("y = y.tolist()", "a list, not an array"),
        ("y = None", "None, not an array"),
    ],
)
def test_bad_manners_are_failures(run, linear, linear_cases, fault, cause):
    done = run(linear_cases(2), "--backend", linear(fault))
    assert done.statuses == ["fail"]
    assert cause in done.output


def test_the_3x3_example_is_right_for_3x3_only(run, checkout):
    kernel = checkout / "examples/numpy_3x3.py"
    assert run(checkout / "cases/worked-examples.yaml", "--backend", kernel).status == 0
    done = run("--backend", kernel, "--exitfirst")
    assert done.status == 1
    assert done.failures[0]["case"]["weight"]["shape"] == [1, 1, 1, 1]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_example_conforms(run, checkout):
    done = run("--backend", checkout / "examples/channels_last.py")
    assert (done.status, set(done.statuses)) == (0, {"pass"})
    assert done.results[-1]["checks"] > 10_000


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_one_call_checks_a_function_and_leaves_no_files(tmp_path, monkeypatch):
    def linear(x, w, b):
        return reference.linear(x, w, b).astype(np.float32)

    assert conformance.check_kernel(linear) > 5000
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AssertionError, match="Cause: bias"):
        conformance.check_kernel(lambda x, w, b: linear(x, w, None), "linear")
    assert not (tmp_path / "conformance-failures").exists()


def test_a_function_that_declines_everything_does_not_pass():
    def linear(x, w, b):
        raise NotImplementedError

    with pytest.raises(AssertionError, match="declined every case"):
        conformance.check_kernel(linear)


def test_one_call_checks_a_file_that_crashes(linear, tmp_path):
    with pytest.raises(AssertionError, match="CRASH"):
        conformance.check_kernel(tmp_path / linear("os.abort()"))
