"""JAX: `lax.conv_general_dilated`, `lax.conv_transpose` and `jnp.dot`, under `jit`."""

from collections.abc import Iterator
from math import prod

from conformance.backends.base import Declined, Description
from conformance.backends.framework import (
    Framework,
    channels_last,
    function,
    keywords,
    padded_channels_last,
    supporting,
    versions,
)
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts, spatial_axes
from conformance.reference import NUMPY_MODES

NOTES = (
    "jnp.pad applies the padding modes.",
    "lax.conv_transpose has no groups, so conv_general_dilated takes those with lhs_dilation.",
)
_MOST_GROUPS = 10_000
XLA_NOTE = (
    f"Gradients are unsupported past {_MOST_GROUPS:,} groups: XLA's time grows as their square."
)
SETUP = """\
import jax
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_default_matmul_precision", "highest")
"""


class Adapter(Framework):
    def setup(self) -> str:
        return SETUP + "from jax import lax, numpy as jnp\n"

    def describe(self) -> Description:
        support, packages = supporting(), versions("jax")
        return Description(packages["jax"], support, support, (*NOTES, XLA_NOTE), packages=packages)

    def layouts(self, geometry: Geometry) -> Layouts:
        return channels_last(geometry)

    def program(self, geometry: Geometry, backward: bool, variation: str) -> str:
        if backward:
            decline_many_groups(geometry)
        steps = _transposed if geometry.transposed else _convolution if geometry.rank else _dense
        lines = [*steps(geometry), "y = y + b" * geometry.bias]
        if geometry.output_shape is not None:
            lines.append(f"y = y.reshape({(geometry.batch, *geometry.output_shape)})")
        layer = function("layer(x, w, b)", *lines, "return y", decorator="@jax.jit")
        if not backward:
            return layer + function("run(x, w, b)", "return np.array(layer(x, w, b))")
        return (
            layer
            + function(
                "gradients(x, w, b, dy)",
                "return jax.vjp(layer, x, w, b)[1](dy)",
                decorator="@jax.jit",
            )
            + function("run(x, w, b, dy)", "return jax.tree.map(np.array, gradients(x, w, b, dy))")
        )


def decline_many_groups(geometry: Geometry) -> None:
    if geometry.groups > _MOST_GROUPS:
        raise Declined(XLA_NOTE)


def _axes(geometry: Geometry) -> tuple[str, str, str]:
    spatial = spatial_axes(geometry.rank)
    return f"N{spatial}C", f"{spatial}IO", f"N{spatial}C"


def _convolution(geometry: Geometry) -> Iterator[str]:
    padding = geometry.padding.upper() if isinstance(geometry.padding, str) else geometry.pads
    if geometry.padding_mode != "zeros":
        if not geometry.valid:
            raise Declined("the adapter pads, so JAX has no chance to refuse")
        widths = padded_channels_last(geometry.pads)
        yield f"x = jnp.pad(x, {widths}, {NUMPY_MODES[geometry.padding_mode]!r})"
        padding = "VALID"
    window = keywords(
        rhs_dilation=geometry.dilation,
        dimension_numbers=_axes(geometry),
        feature_group_count=geometry.groups,
    )
    yield f"y = lax.conv_general_dilated(x, w, {geometry.stride}, {padding!r}, {window})"


def _transposed(geometry: Geometry) -> Iterator[str]:
    if not geometry.valid:
        raise Declined("JAX is told how to pad the spread input, which any numbers can do")
    axes = zip(geometry.span, geometry.pads, geometry.plan.output_padding, strict=True)
    pads = [(k - 1 - before, k - 1 - after + extra) for k, (before, after), extra in axes]
    window = keywords(rhs_dilation=geometry.dilation, dimension_numbers=_axes(geometry))
    if geometry.groups == 1:
        padding = "SAME" if geometry.padding == "same" else pads
        window += ", transpose_kernel=True"
        yield f"y = lax.conv_transpose(x, w, {geometry.stride}, {padding!r}, {window})"
        return
    rank, groups, inputs = geometry.rank, geometry.groups, geometry.in_channels // geometry.groups
    yield f"w = jnp.flip(w, {tuple(range(rank))}).reshape({(*geometry.kernel, -1, groups, inputs)})"
    yield f"w = w.swapaxes(-1, -3).reshape({(*geometry.kernel, inputs, -1)})"
    spread = keywords(lhs_dilation=geometry.stride, feature_group_count=groups)
    yield f"y = lax.conv_general_dilated(x, w, {(1,) * rank}, {pads}, {window}, {spread})"


def _dense(geometry: Geometry) -> Iterator[str]:
    if geometry.op == "flatten_linear":
        yield f"x = x.reshape({(geometry.batch, prod(geometry.input_shape[1:]))})"
    yield "y = jnp.dot(x, w)"
