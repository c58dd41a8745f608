"""Describes the calls that Keras layers make."""

from math import prod
from typing import Any

import keras

from conformance import reference
from conformance.backends.framework import channels_last
from conformance.layers.dtypes import Array, from_tensor
from conformance.layers.geometry import Geometry
from conformance.models.calls import Site, channels_first, convolution, transposed_window
from conformance.reference import Pairs, Shape

CONVOLUTIONS = ("conv", "depthwise_conv", "conv_transpose")


def site(
    name: str,
    x: Shape,
    w: Shape,
    strides: Any,
    padding: str,
    data_format: str | None,
    dilation_rate: Any,
    output_padding: Any = None,
) -> Site | None:
    """For one of `CONVOLUTIONS`, from its arguments. The dtype and the bias are left open."""
    rank, transposed = len(w) - 2, name == "conv_transpose"
    if not (canonical := channels_first(rank, transposed)):
        return None
    layouts = channels_last(Geometry(canonical.op.name, x, w))
    if (data_format or keras.config.image_data_format()) == "channels_first":
        layouts = layouts._replace(input=None)
    channels, size = (x[-1], x[1:-1]) if layouts.input else (x[1], x[2:])
    merged = (*w[:-2], 1, w[-2] * w[-1]) if name == "depthwise_conv" else w
    layer: dict[str, Any] = {"stride": strides, "dilation": dilation_rate}
    layer |= {"padding": padding.lower(), "groups": 1 if transposed else channels // merged[-2]}
    if transposed and (layer["padding"] == "valid" or output_padding is not None):
        stride = reference.per_axis("strides", strides, rank, 1)
        span = reference.spans(w[:-2], reference.per_axis("dilation_rate", dilation_rate, rank, 1))
        if output_padding is None:
            output_padding = [max(s - k, 0) for s, k in zip(stride, span, strict=True)]
        extra = reference.per_axis("output_padding", output_padding, rank, 0)
        full = tuple((n - 1) * s + k for n, s, k in zip(size, stride, span, strict=True))
        # With an output_padding, `same` takes half the span off each end.
        lost = [k // 2 * 2 * (layer["padding"] == "same") for k in span]
        kept = tuple(n + e - cells for n, e, cells in zip(full, extra, lost, strict=True))
        layer |= transposed_window(full, kept)
    found = convolution(layouts, x, merged, **layer)
    return found and found._replace(weight=found.weight._replace(stored=w))


def bias_of(layer: Any, site: Site, dtype: str) -> Array | None:
    """What one of Keras's own layers adds next, shaped to broadcast as it does there."""
    bias, outputs = getattr(layer, "bias", None), site.geometry.out_channels
    built_in = type(layer).call.__module__.startswith("keras.")
    if not built_in or not isinstance(bias, keras.Variable) or prod(bias.shape) != outputs:
        return None
    values: Array = from_tensor(keras.ops.cast(bias, dtype))
    if site.geometry.rank:
        shape = [1] * len(site.output.stored)
        shape[site.output.order[1]] = outputs
        return values.reshape(shape)
    return values


def own_padding(layer: Any, geometry: Geometry) -> tuple[Pairs, str] | None:
    if getattr(layer, "padding", None) == "causal" and geometry.rank == 1:
        return ((geometry.span[0] - 1, 0),), "zeros"
    return None
