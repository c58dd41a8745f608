"""TensorFlow: `tf.nn.conv*` with their depthwise and transposed kin, and a dense layer."""

from collections.abc import Iterable, Iterator
from math import prod

from conformance.backends.base import Declined, Description
from conformance.backends.framework import (
    Framework,
    channels_last,
    crop,
    function,
    padded_channels_last,
)
from conformance.backends.jax import XLA_NOTE, decline_many_groups
from conformance.layers.dtypes import DTYPES
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts
from conformance.reference import NUMPY_MODES

NOTES = (
    "tf.pad applies explicit padding in 1-D and 3-D, and tf.gather the padding modes.",
    "A slice crops a transposed convolution, unless it is 2-D with no groups or dilation.",
    "For gradients with groups or dilation, tf.pad applies explicit padding in 2-D too.",
    "tf.pad appends an output_padding that is not below the stride.",
    "Groups and dilation are unsupported wherever a small example is refused at start-up.",
)
_Padding = str | list[list[int]] | None  # as the op takes it, if it does
SETUP = 'import tensorflow as tf\ntf.config.set_visible_devices([], "GPU")\n'
_DECORATORS = {"graph": "@tf.function(autograph=False)"}
_DECORATORS["xla"] = "@tf.function(autograph=False, jit_compile=True)"


class Adapter(Framework):
    def setup(self) -> str:
        native = 'import os\nos.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"\n'
        return native * (self.mode == "native") + SETUP

    def describe(self) -> Description:
        tf = self.scope["tf"]
        return Description(
            tf.__version__,
            self.probed(DTYPES, is_refusal),
            self.probed(DTYPES, is_refusal, backward=True),
            (*NOTES, *[XLA_NOTE] * (self.mode == "xla")),
            onednn=frozenset() if self.mode == "xla" else onednn_dtypes(),
            packages={"tensorflow": tf.__version__},
        )

    def layouts(self, geometry: Geometry) -> Layouts:
        return channels_last(geometry)

    def program(self, geometry: Geometry, backward: bool, variation: str) -> str:
        if backward and self.mode == "xla":
            decline_many_groups(geometry)
        decorator = _DECORATORS.get(self.mode, "")
        leaves = "x, w, b" if geometry.bias else "x, w"
        # Only oneDNN transposes with groups or dilation, and there it takes no explicit padding.
        plain = geometry.groups == max(geometry.dilation, default=1) == 1
        transposes = geometry.transposed or (backward and not _takes_depthwise_entry(geometry))
        lines = steps(geometry, explicit=plain or not transposes)
        if not backward:
            run = function("run(x, w, b)", f"return layer(*map(tf.constant, ({leaves}))).numpy()")
            return function("layer(x, w, b=None)", *lines, decorator=decorator) + run
        return (
            function("layer(x, w, b=None)", *lines)
            + function(
                "gradients(dy, *tensors)",
                "with tf.GradientTape() as tape:\n    tape.watch(tensors)\n    y = layer(*tensors)",
                "return [tf.convert_to_tensor(g) for g in tape.gradient(y, tensors, dy)]",
                decorator=decorator,
            )
            + function(
                "run(x, w, b, dy)",
                f"return [g.numpy() for g in gradients(*map(tf.constant, (dy, {leaves})))]",
            )
        )


def is_refusal(error: Exception) -> bool:
    return type(error).__name__ in ("InvalidArgumentError", "UnimplementedError")


def onednn_dtypes() -> frozenset[str]:
    """Only oneDNN dilates in 3-D, and no public call says whether it is on."""
    import tensorflow as tf

    def dilates(dtype: str) -> bool:
        ones = tf.ones([1] * 5, dtype)
        try:
            tf.nn.conv3d(ones, ones, [1] * 5, "VALID", dilations=[1, 2, 2, 2, 1])
        except tf.errors.OpError:
            return False
        return True

    return frozenset(filter(dilates, DTYPES))


def steps(geometry: Geometry, explicit: bool) -> Iterator[str]:
    """The lines of a function of `x`, `w` and `b`. `explicit` lets the op take pairs of padding."""
    padding: _Padding = None
    if geometry.padding in ("valid", "same"):
        padding = str(geometry.padding).upper()
    elif geometry.rank == 2 and explicit:
        padding = padded_channels_last(geometry.pads)
    if geometry.rank:
        yield from (_transposed if geometry.transposed else _convolution)(geometry, padding)
    else:
        yield from _dense(geometry)
    if geometry.bias:
        yield "y = tf.nn.bias_add(y, b)" if len(geometry.input_shape) > 1 else "y = y + b"
    if geometry.output_shape is not None:
        yield f"y = tf.reshape(y, {[geometry.batch, *geometry.output_shape]})"
    yield "return y"


def _pad(geometry: Geometry) -> Iterator[str]:
    if geometry.padding_mode == "zeros":
        yield f"x = tf.pad(x, {padded_channels_last(geometry.pads)})"
        return
    if not geometry.valid:
        raise Declined("the adapter pads, so TensorFlow has no chance to refuse")
    mode = NUMPY_MODES[geometry.padding_mode]
    for axis, (size, pair) in enumerate(zip(geometry.size, geometry.pads, strict=True), 1):
        yield f"x = tf.gather(x, np.pad(np.arange({size}), {pair}, {mode!r}), axis={axis})"


def _convolution(geometry: Geometry, padding: _Padding) -> Iterator[str]:
    if geometry.weight_shape[1] * geometry.groups != geometry.in_channels:
        raise Declined("TensorFlow infers the groups, so they cannot be stated wrongly")
    padding = padding if geometry.padding_mode == "zeros" else None
    if padding is None:
        yield from _pad(geometry)
    window = f"{[1, *geometry.stride, 1]}, {padding or 'VALID'!r}"
    if _takes_depthwise_entry(geometry):
        yield f"w = tf.reshape(w, {[*geometry.kernel, geometry.groups, -1]})"
        yield f"y = tf.nn.depthwise_conv2d(x, w, {window}, dilations={geometry.dilation})"
    else:
        yield f"y = tf.nn.{geometry.op}(x, w, {window}, dilations={[1, *geometry.dilation, 1]})"


def _takes_depthwise_entry(geometry: Geometry) -> bool:
    """Its docs ask for equal strides, and forbid stride with dilation."""
    if geometry.rank != 2 or not 1 < geometry.groups == geometry.in_channels:
        return False
    return len(set(geometry.stride)) == 1 and 1 in (max(geometry.stride), max(geometry.dilation))


def _transposed(geometry: Geometry, padding: _Padding) -> Iterator[str]:
    if not geometry.valid:
        raise Declined("TensorFlow is told the output's shape, and there is none")

    def transposed(size: Iterable[int], padding: object) -> str:
        shape, strides = [geometry.batch, *size, geometry.out_channels], [1, *geometry.stride, 1]
        window = f"{strides}, {padding!r}, dilations={[1, *geometry.dilation, 1]}"
        return f"y = tf.nn.conv{geometry.rank}d_transpose(x, w, {shape}, {window})"

    size = geometry.result_shape[2:]
    # A shape with a whole stride to spare would belong to a larger input.
    extras = zip(geometry.output_padding, geometry.stride, strict=True)
    spare = [extra if extra >= stride else 0 for extra, stride in extras]
    if padding and not any(spare):
        yield transposed(size, padding)
        return
    axes = zip(size, geometry.pads, spare, strict=True)
    yield transposed([cells + sum(pair) - extra for cells, pair, extra in axes], "VALID")
    if any(spare):
        yield f"y = tf.pad(y, {padded_channels_last((0, extra) for extra in spare)})"
    yield f"y = y[:, {crop(geometry.pads)}]"


def _dense(geometry: Geometry) -> Iterator[str]:
    if geometry.op == "flatten_linear":
        yield f"x = tf.reshape(x, {[geometry.batch, prod(geometry.input_shape[1:])]})"
    vector = len(geometry.input_shape) == 1
    yield "y = tf.linalg.matvec(w, x, transpose_a=True)" if vector else "y = tf.matmul(x, w)"
