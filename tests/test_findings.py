import pytest

from benchmarks.kernels import faulty


@pytest.fixture
def found(run, tmp_path):
    """The first finding in a kernel of the benchmark, once its saved file has replayed it."""

    def found(name):
        kernel = faulty.KERNELS.write(name, tmp_path)
        (result,) = run("--backend", kernel, "--exitfirst").failures
        (saved,) = (tmp_path / "conformance-failures").iterdir()
        assert run(saved, "--backend", kernel, "--seed", 7).statuses[-1] == result["status"]
        return result

    return found


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("kernel_flipped", "kernel-flipped"),
        ("square_kernel_transposed", "kernel-axes-swapped"),
        ("weight_read_as_hwio", "weight-layout"),
        ("input_read_as_nhwc", "input-layout"),
        ("odd_padding_on_the_wrong_side", "padding-side"),
        ("reflect_repeats_the_edge", "padding-mode"),
        ("first_groups_bias_for_all", "bias"),
        ("groups_interleaved", "group-order"),
        ("flattened_channels_last", "flatten-order"),
        ("output_shape_filled_by_columns", "output-layout"),
        ("three_bfloat16_products", "reduced-precision"),
    ],
)
def test_a_finding_is_small_and_names_its_cause(found, name, cause):
    result = found(name)
    assert result["causes"] == [cause]
    assert len(result["case"]["input"]["values"]) <= 8


def test_a_threshold_is_shrunk_to_its_edge(found):
    result = found("split_sum_loses_its_remainder")
    assert result["case"]["weight"]["shape"] == [1, 1025]
    assert result["causes"] == []


@pytest.mark.parametrize(
    "name",
    ["weights_cached_by_address", "output_buffer_reused", "plan_cached_without_padding_side"],
)
def test_a_fault_that_needs_an_earlier_call_says_so(found, name):
    assert "needs an earlier call" in found(name)["finding"]


def test_a_fault_that_comes_and_goes_says_so_and_replays(run, linear, linear_cases, tmp_path):
    kernel = linear(
        "y += next(calls) % 50 == 49", top="import itertools; calls = itertools.count()"
    )
    done = run(linear_cases(*range(1, 9)), "--backend", kernel)
    assert "does not repeat every time" in done.failures[0]["finding"]
    assert run("conformance-failures", "--backend", kernel).status == 1


def test_a_fault_that_never_repeats_is_still_a_failure(run, linear, linear_cases):
    kernel = linear("if not os.path.exists('once'): y += 1; open('once', 'w').close()")
    done = run(linear_cases(2), "--backend", kernel)
    assert done.status == 1
    assert "did not repeat" in done.output


def test_one_finding_does_not_hide_the_next(run, linear):
    kernel = linear(
        """
        if b is not None: y = y - b
        if w.shape[1] > 40: y = y * 2
        """
    )
    done = run("--backend", kernel, "--minutes", 0.05)
    findings = {
        (r["status"], "bias" in r["case"], *r["case"]["weight"]["shape"]) for r in done.failures
    }
    assert {("fail", True, 1, 1), ("fail", False, 1, 41)} <= findings


def test_saving_overwrites_nothing_and_repeats_nothing(run, linear, linear_cases, tmp_path):
    arguments = linear_cases(2), "--backend", linear("y = y + 1"), "--failures", "saved"
    run(*arguments), run(*arguments)
    (saved,) = (tmp_path / "saved").iterdir()
    saved.write_text("mine")
    run(*arguments)
    assert saved.read_text() == "mine"
    assert len(list((tmp_path / "saved").iterdir())) == 2
