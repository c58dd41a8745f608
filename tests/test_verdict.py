import numpy as np
import pytest

from benchmarks.kernels import sound
from benchmarks.kernels.parts import cut
from conformance import assert_conforms, reference
from conformance.layers.dtypes import DTYPES, round_to


def normal(*shapes, dtype="float32"):
    rng = np.random.default_rng(0)
    return [round_to(dtype, rng.standard_normal(shape)) for shape in shapes]


def exact(x, w, b=None, **parameters):
    return reference.conv2d(x, w, b, **parameters).astype(x.dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_rounded_truth_passes_and_one_wrong_element_is_named(dtype):
    x, w, b = normal((2, 3, 6, 5), (4, 3, 3, 2), 4, dtype=dtype)
    y = exact(x, w, b, stride=2)
    assert_conforms(y, "conv2d", x, w, b, stride=2)
    y[1, 2, 0, 1] += 1
    with pytest.raises(AssertionError, match=r"1 of 32 outputs .* at \[1, 2, 0, 1\]"):
        assert_conforms(y, "conv2d", x, w, b, stride=2)


@pytest.mark.parametrize(("channels", "bits"), [(3, 16), (64, 11), (512, 11)])
def test_operands_cut_short_are_rejected_on_dense_data(channels, bits):
    x, w = normal((1, channels, 14, 14), (16, channels, 3, 3))
    with pytest.raises(AssertionError, match="outputs are wrong"):
        assert_conforms(exact(cut(x, bits), cut(w, bits)), "conv2d", x, w)


@pytest.mark.parametrize("transforms", [sound.F2, sound.F4, sound.F6], ids=["2", "4", "6"])
@pytest.mark.parametrize("channels", [1, 256])
@pytest.mark.parametrize("data", ["normal", "impulse", "one loud channel"])
def test_winograd_passes(transforms, channels, data):
    x, w = normal((1, channels, 30, 30), (4, channels, 3, 3))
    if data == "impulse":
        x = (x == x.max()).astype(x.dtype)
    if data == "one loud channel":
        x[:, 0] *= 1000
        w[:, 0] *= 1000
    y = sound.winograd(x, w, None, [(1, 1)] * 2, transforms, sound.in_order)
    assert_conforms(y, "conv2d", x, w, padding=1)


@pytest.mark.parametrize("weights", [[0.1] * 4, [0.1, 0.1, 0.1, -0.3]], ids=["equal", "cancelling"])
def test_a_running_total_of_equal_terms_passes(weights):
    w = np.repeat(np.float32([weights]), 20_000, 1)
    assert_conforms(np.cumsum(w, dtype=np.float32)[-1:], "linear", np.ones_like(w[0]), w)


def test_one_term_dropped_from_a_long_sum_of_integers_shows():
    x, w = (np.sign(t) for t in normal((2, 50_000), (2, 50_000)))
    with pytest.raises(AssertionError):
        assert_conforms(x[:, 1:] @ w[:, 1:].T, "linear", x, w)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda y: y[..., 1:], "shape is"),
        (lambda y: y.astype(np.float64), "dtype is float64"),
        (lambda y: y * np.nan, "is nan"),
    ],
)
def test_shape_dtype_and_stray_nans_are_judged(spoil, cause):
    x, w = normal((1, 1, 4, 4), (1, 1, 2, 2))
    with pytest.raises(AssertionError, match=cause):
        assert_conforms(spoil(exact(x, w)), "conv2d", x, w)


def test_a_nan_must_reach_its_window_and_may_fill_its_sample_only():
    x, w = normal((2, 1, 5, 5), (1, 1, 2, 2))
    x[0, 0, 1, 1] = np.nan
    y = exact(x, w)
    with pytest.raises(AssertionError, match="swallowed"):
        assert_conforms(np.nan_to_num(y), "conv2d", x, w)
    y[0] = np.nan
    assert_conforms(y, "conv2d", x, w)
    y[1, 0, 0, 0] = np.nan
    with pytest.raises(AssertionError, match="is nan"):
        assert_conforms(y, "conv2d", x, w)


def test_overflow_is_infinite_and_of_the_right_sign():
    x = w = np.float16([[300]])
    assert_conforms(np.float16([[np.inf]]), "linear", x, w)
    for wrong in (65504, -np.inf, np.nan):
        with pytest.raises(AssertionError):
            assert_conforms(np.float16([[wrong]]), "linear", x, w)


def test_subnormals_may_be_flushed_or_kept():
    x, w = np.float32([[1e-40]]), np.float32([[1e30]])
    assert_conforms(x * w, "linear", x, w)
    assert_conforms(np.float32([[0]]), "linear", x, w)
    with pytest.raises(AssertionError):
        assert_conforms(3 * x * w, "linear", x, w)


def test_other_layouts_are_taken():
    x, w = normal((1, 2, 5, 4), (3, 2, 2, 2))
    y, x, w = exact(x, w).transpose(0, 2, 3, 1), x.transpose(0, 2, 3, 1), w.transpose(2, 3, 1, 0)
    assert_conforms(y, "Conv2D", x, w, input_layout="nhwc", weight_layout="HWIO")
    with pytest.raises(AssertionError):
        assert_conforms(y, "conv2d", x, w, input_layout="NHWC", weight_layout="WHIO")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_torch_passes_on_a_large_layer(dtype):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(256, 64, 3, padding=1, dtype=getattr(torch, dtype))
    x = torch.randn(2, 256, 14, 14, dtype=layer.weight.dtype)
    assert_conforms(layer(x), "conv2d", x, layer.weight, layer.bias, padding=1)


def test_there_is_no_tolerance_to_pass():
    x, w = normal((1, 2), (1, 2))
    with pytest.raises(ValueError, match="no parameter 'rtol'"):
        assert_conforms(x @ w.T, "linear", x, w, rtol=1)
