"""Keras 3 layers, on the framework that the mode names."""

from collections.abc import Iterator

from conformance.backends import jax, tensorflow, torch
from conformance.backends.base import Declined, Description
from conformance.backends.framework import (
    Framework,
    channels_last,
    function,
    keywords,
    supporting,
    versions,
)
from conformance.layers.dtypes import DTYPES
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts
from conformance.layers.ops import OPS

NOTES = (
    "A ZeroPadding layer applies explicit padding, and a Cropping layer crops a transposed one.",
    "Keras refuses stride with dilation, and an output_padding that is not below the stride.",
    "Groups and dilation are unsupported wherever a small example is refused at start-up.",
)
_SETUPS = {"tensorflow": tensorflow.SETUP, "jax": jax.SETUP, "torch": torch.SETUP}
_ONEDNN = {"tensorflow": tensorflow.onednn_dtypes, "torch": torch.onednn_dtypes}


class Adapter(Framework):
    def setup(self) -> str:
        return (
            f'import os\nos.environ.update(KERAS_BACKEND="{self.mode}", KERAS_TORCH_DEVICE="cpu")\n'
            'os.environ["KERAS_X64_MODE"] = "explicit_x64"  # or float64 becomes float32\n'
            f"{_SETUPS[self.mode]}from keras import config, layers, ops\n"
            'config.set_image_data_format("channels_last")\n'
            "config.disable_traceback_filtering()\n"
        )

    def describe(self) -> Description:
        # Only TensorFlow has gaps that depend on the CPU.
        support = (
            self.probed(DTYPES, tensorflow.is_refusal)
            if self.mode == "tensorflow"
            else supporting()
        )
        support = {
            (op, dtype): supported - {"padding_mode", *["groups"] * OPS[op].transposed}
            for (op, dtype), supported in support.items()
        }
        packages = versions("keras", self.mode)
        onednn = _ONEDNN[self.mode]() if self.mode in _ONEDNN else frozenset()
        return Description(packages["keras"], support, {}, NOTES, onednn=onednn, packages=packages)

    def layouts(self, geometry: Geometry) -> Layouts:
        return channels_last(geometry)

    def program(self, geometry: Geometry, backward: bool, variation: str) -> str:
        if max(geometry.stride, default=1) > 1 and max(geometry.dilation) > 1:
            raise Declined("Keras refuses stride with dilation")
        if len(geometry.input_shape) == 1:
            raise Declined("a Dense layer needs a batch axis")
        steps = _transposed if geometry.transposed else _convolution if geometry.rank else _dense
        stack = "".join(f"    layers.{step},\n" for step in steps(geometry))
        return f"config.set_dtype_policy({geometry.dtype!r})\nstack = [\n{stack}]\n\n" + function(
            "run(x, w, b)",
            "y = ops.convert_to_tensor(x)",
            "for layer in stack:",
            "    if not layer.built:\n        layer.build(tuple(y.shape))",
            "    for variable, values in zip(layer.weights, (w, b)):",
            "        variable.assign(values.reshape(variable.shape))",
            "    y = layer(y)",
            "return ops.convert_to_numpy(y)",
        )


def _window(geometry: Geometry, **more: object) -> str:
    window = {"kernel_size": geometry.kernel, "strides": geometry.stride}
    window |= {"dilation_rate": geometry.dilation}
    return keywords(**window, **more, use_bias=geometry.bias)


def _pairs(geometry: Geometry) -> object:
    return geometry.pads[0] if geometry.rank == 1 else geometry.pads


def _convolution(geometry: Geometry) -> Iterator[str]:
    rank, groups = geometry.rank, geometry.groups
    depthwise = rank < 3 and 1 < groups == geometry.in_channels and len(set(geometry.stride)) == 1
    if geometry.padding in ("valid", "same"):
        padding = geometry.padding
    elif geometry.pads == ((geometry.span[0] - 1, 0),) and not depthwise:
        padding = "causal"
    else:
        yield f"ZeroPadding{rank}D({_pairs(geometry)})"
        padding = "valid"
    if depthwise and geometry.valid:
        multiplier = geometry.out_channels // groups
        window = _window(geometry, padding=padding, depth_multiplier=multiplier)
        yield f"DepthwiseConv{rank}D({window}, depthwise_initializer='zeros')"
    else:
        window = _window(geometry, padding=padding, groups=groups)
        yield f"Conv{rank}D({geometry.out_channels}, {window}, kernel_initializer='zeros')"


def _transposed(geometry: Geometry) -> Iterator[str]:
    if not geometry.valid:
        raise Declined("the adapter crops, so Keras has no chance to refuse")
    extra = geometry.plan.output_padding
    if geometry.padding == "same":
        window = _window(geometry, padding="same")
    elif any(cells >= stride for cells, stride in zip(extra, geometry.stride, strict=True)):
        raise Declined("Keras refuses an output_padding that is not below the stride")
    else:
        window = _window(geometry, output_padding=extra)
    window += ", kernel_initializer='zeros'"
    yield f"Conv{geometry.rank}DTranspose({geometry.out_channels}, {window})"
    if geometry.padding != "same" and any(map(any, geometry.pads)):
        yield f"Cropping{geometry.rank}D({_pairs(geometry)})"


def _dense(geometry: Geometry) -> Iterator[str]:
    if geometry.op == "flatten_linear":
        yield "Flatten()"
    yield f"Dense({geometry.out_channels}, use_bias={geometry.bias}, kernel_initializer='zeros')"
    if geometry.output_shape is not None:
        yield f"Reshape({geometry.output_shape})"
