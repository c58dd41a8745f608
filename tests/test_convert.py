from itertools import product

import numpy as np
import pytest
from networks import F, keras, layers, normal, stack, torch

from conformance import assert_conforms, convert, reference
from conformance.errors import UsageError


def channels_first(y):
    return np.moveaxis(keras.ops.convert_to_numpy(y), -1, 1)


def last(x):
    return np.moveaxis(x.numpy(), 1, -1)


KERAS = [
    *((f"conv{n}d", f"Conv{n}D", {"filters": 6, "groups": 1 + (n == 2)}) for n in (1, 2, 3)),
    *((f"depthwise_conv{n}d", f"DepthwiseConv{n}D", {"depth_multiplier": 3}) for n in (1, 2)),
    *((f"conv_transpose{n}d", f"Conv{n}DTranspose", {"filters": 5}) for n in (1, 2, 3)),
]


@pytest.mark.parametrize(("op", "kind", "options"), KERAS)
def test_a_keras_layer_with_same_padding_becomes_torchs(op, kind, options):
    rank = int(op[-2])
    size, kernel = (6, 7, 4)[:rank], (3, 2, 4)[:rank]
    layer = getattr(layers, kind)(kernel_size=kernel, strides=2, padding="same", **options)
    model, x = stack((*size, 4), layer), normal(2, 4, *size)
    held, b = model.get_weights()
    w = convert.weight(held, op, "keras", "torch")
    function, b = getattr(F, op.removeprefix("depthwise_")), torch.tensor(b)
    if "transpose" in op:
        crop = convert.torch_pad(convert.same_crop(kernel, 2), crop=True)
        y = F.pad(function(x, torch.tensor(w), b, 2), crop)
    else:
        pad = convert.torch_pad(convert.same_padding(size, kernel, 2))
        y = function(F.pad(x, pad), torch.tensor(w), b, 2, groups=4 // w.shape[1])
    np.testing.assert_allclose(y, channels_first(model(last(x))), atol=1e-5)
    channels = {"channels": 4} if "depthwise" in op else {}
    assert np.array_equal(convert.weight(torch.tensor(w), op, "torch", "keras", **channels), held)


@pytest.mark.parametrize("sample", [(5,), (5, 3), (4, 4, 4), (2, 3, 4, 5)])
def test_a_dense_layer_after_a_flatten_follows_the_channels(sample):
    model, x = stack(sample, layers.Flatten(), layers.Dense(3)), normal(2, sample[-1], *sample[:-1])
    held, b = model.get_weights()
    w = convert.weight(held, "flatten_linear", "keras", "torch", input_shape=(None, *sample))
    assert_conforms(model(last(x)), "flatten_linear", x, w, b)
    back = convert.weight(w, "flatten_linear", "torch", "tensorflow", input_shape=x.shape)
    assert np.array_equal(back, held)


def test_jax_takes_the_converted_weights():
    lax = pytest.importorskip("jax").lax
    x, w, axes = normal(1, 4, 5, 6), normal(4, 3, 3, 2), ("NHWC", "HWIO", "NHWC")
    for name in ("jax", "flax"):
        kernel = convert.weight(w, "conv_transpose2d", "onnx", name)
        y = lax.conv_transpose(last(x), kernel, (2, 2), "SAME", None, axes, name == "jax")
        assert_conforms(np.moveaxis(y, -1, 1), "conv_transpose2d", x, w, stride=2, padding="same")
    w = normal(8, 1, 3, 2)
    kernel = convert.weight(w, "depthwise_conv2d", "torch", "jax")
    y = lax.conv_general_dilated(last(x), kernel, (1, 1), "VALID", None, None, axes, 4)
    assert_conforms(np.moveaxis(y, -1, 1), "conv2d", x, w, groups=4)


@pytest.mark.parametrize(
    ("op", "shape", "options"),
    [
        ("linear", (2, 3), {}),
        ("conv_transpose2d", (2, 3, 4, 5), {}),
        ("depthwise_conv3d", (6, 1, 2, 3, 4), {"channels": 2}),
    ],
)
def test_every_route_gives_the_same_new_array(op, shape, options):
    w = normal(*shape).numpy()
    for via, target in product(convert.FRAMEWORKS, repeat=2):
        between = convert.weight(w, op, "torch", via, **options)
        moved = convert.weight(between, op, via, target, **options)
        assert np.array_equal(moved, convert.weight(w, op, "torch", target, **options))
        assert moved.flags.c_contiguous
        assert not np.shares_memory(moved, between)


def test_a_crop_is_negative_where_the_stride_is_above_the_kernel():
    assert convert.same_crop((2, 3, 5), stride=(4, 2, 2)) == ((0, -2), (0, 1), (1, 2))
    x, w = normal(1, 1, 3), normal(1, 1, 2)
    y = F.pad(
        F.conv_transpose1d(x, w, stride=4), convert.torch_pad(convert.same_crop(2, 4), crop=True)
    )
    np.testing.assert_allclose(y, reference.conv_transpose1d(x, w, stride=4, padding="same"), 1e-6)


@pytest.mark.parametrize(
    ("shape", "op", "source", "options", "message"),
    [
        ((2, 3), "conv2d", "torch", {}, "4 axes"),
        ((2, 3), "linear", "pytorch", {}, "did you mean 'torch'"),
        ((4, 1, 3), "depthwise_conv1d", "torch", {}, "needs `channels`"),
        ((4, 2, 3), "depthwise_conv1d", "torch", {"channels": 2}, "not the shape of a depthwise"),
        ((2, 12), "flatten_linear", "torch", {}, "needs the `input_shape`"),
        ((2, 12), "flatten_linear", "torch", {"input_shape": (3, 2, 2)}, "takes 12 features"),
        ((2, 12), "linear", "torch", {"input_shape": (1, 3, 4)}, "use flatten_linear"),
    ],
)
def test_a_bad_call_says_what_is_wrong(shape, op, source, options, message):
    with pytest.raises(UsageError, match=message):
        convert.weight(np.ones(shape), op, source, "keras", **options)
