"""PyTorch: `F.conv*`, `F.conv_transpose*` and `torch.nn.Linear`."""

import zlib
from typing import Any

import torch
import torch.nn.functional as F

from conformance.backends import Backend, Description, everything
from conformance.layers.dtypes import DTYPES, to_torch
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.layout import Layouts, spatial_axes
from conformance.layers.ops import OPS

NOTES = (
    "F.pad applies uneven padding, a strided `same` and the padding modes.",
    "A slice crops the uneven part of a transposed convolution's padding.",
)


class Adapter(Backend):
    def __init__(self, variant: str) -> None:
        self.channels_last = variant == "channels_last"
        torch.set_grad_enabled(False)
        torch.set_num_threads(max(torch.get_num_threads(), 2))  # one thread hides races
        if variant == "native":
            torch.backends.mkldnn.enabled = False
        support = {(op, dtype): everything(op) for op in OPS for dtype in DTYPES}
        self.description = Description(str(torch.__version__), support, NOTES, _onednn_dtypes())

    def layouts(self, geometry: Geometry) -> Layouts:
        channels = "IO" if geometry.transposed else "OI"
        return Layouts(OPS[geometry.op], weight=channels + spatial_axes(geometry.rank))

    def call(self, geometry: Geometry, operands: Operands) -> Any:
        x, w, b = (None if t is None else to_torch(t) for t in operands)
        if self.channels_last:
            # The input, the weight or both: chosen by the shapes, so that a case replays.
            choice = zlib.crc32(repr(geometry.input_shape + geometry.weight_shape).encode()) % 3
            x = x if choice == 0 else _channels_last(x)
            w = w if choice == 1 else _channels_last(w)
        if not geometry.rank:
            return _linear(geometry, x, w, b)
        return (_transposed if geometry.transposed else _convolution)(geometry, x, w, b)


def _onednn_dtypes() -> frozenset[str]:
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return frozenset()
    supported = {
        "float32": True,
        "float16": torch.ops.mkldnn._is_mkldnn_fp16_supported(),
        "bfloat16": torch.ops.mkldnn._is_mkldnn_bf16_supported(),
    }
    return frozenset(dtype for dtype in supported if supported[dtype])


def _channels_last(tensor: Any) -> Any:
    if tensor.ndim < 2:
        return tensor
    # A new tensor, because `contiguous` leaves the strides of one with a single channel alone.
    moved = tensor.movedim(1, -1)
    return torch.empty(moved.shape, dtype=tensor.dtype).copy_(moved).movedim(-1, 1)


def _convolution(geometry: Geometry, x: Any, w: Any, b: Any) -> Any:
    pads, mode = geometry.pads, geometry.padding_mode
    padding: str | list[int]
    if mode == "zeros" and geometry.padding in ("valid", "same") and set(geometry.stride) == {1}:
        padding = str(geometry.padding)
    elif mode == "zeros" and all(before == after for before, after in pads):
        padding = [before for before, _ in pads]
    else:
        last_axis_first = [cells for pair in reversed(pads) for cells in pair]
        x = F.pad(x, last_axis_first, "constant" if mode == "zeros" else mode)
        padding = [0] * geometry.rank
    convolve = getattr(F, geometry.op)
    return convolve(x, w, b, geometry.stride, padding, geometry.dilation, geometry.groups)


def _transposed(geometry: Geometry, x: Any, w: Any, b: Any) -> Any:
    pads, extra = geometry.pads, geometry.explicit_parameters["output_padding"]
    even = [min(pair) for pair in pads]
    convolve = getattr(F, geometry.op)
    y = convolve(x, w, b, geometry.stride, even, extra, geometry.groups, geometry.dilation)
    rest = zip(pads, even, strict=True)
    return y[:, :, *(slice(before - done, done - after or None) for (before, after), done in rest)]


def _linear(geometry: Geometry, x: Any, w: Any, b: Any) -> Any:
    layer = torch.nn.Linear(1, 1, bias=False)
    layer.weight = torch.nn.Parameter(w)
    layer.bias = None if b is None else torch.nn.Parameter(b)
    if geometry.op == "linear":
        return layer(x)
    y = layer(x.flatten(1))
    return y if geometry.output_shape is None else y.reshape(len(y), *geometry.output_shape)
