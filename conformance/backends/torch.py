"""PyTorch: `F.conv*`, `F.conv_transpose*` and `F.linear`, as `torch.nn`'s layers call them."""

import shutil
from collections.abc import Iterator
from importlib import import_module
from os import environ
from typing import Self

from conformance.backends.base import Description
from conformance.backends.framework import Framework, crop, function, keywords, supporting
from conformance.errors import UsageError
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts, spatial_axes
from conformance.layers.ops import OPS

NOTES = (
    "F.pad applies uneven padding, a strided `same` and the padding modes.",
    "A slice crops the uneven part of a transposed convolution's padding.",
)
# How the input, the weight and the output's gradient lie in memory.
_FORMATS = {
    "all channels-last": ("channels_last", "channels_last", "channels_last"),
    "input channels-last": ("channels_last", "", ""),
    "weight channels-last": ("", "channels_last", ""),
    "input a view": ("view", "", "channels_last"),
    "weight a view": ("", "view", "view"),
    "input a channels-last slice": ("sliced", "", "sliced"),
}
SETUP = """\
import torch
import torch.nn.functional as F
torch.set_num_threads(max(torch.get_num_threads(), 2))  # one thread hides races
"""
_MODES = {
    "native": "torch.backends.mkldnn.enabled = False\n",
    "cuda": """\
torch.backends.cudnn.conv.fp32_precision = torch.backends.cuda.matmul.fp32_precision = "ieee"
torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
""",
    "channels_last": """
def channels_last(t):  # a new tensor: `contiguous` leaves one with a single channel alone
    last = t.movedim(1, -1) if t.ndim > 1 else t
    last = torch.empty(last.shape, dtype=t.dtype).copy_(last)
    return last.movedim(-1, 1) if t.ndim > 1 else last

def view(t):  # every other cell of a larger tensor
    return torch.full((*t.shape, 2), torch.nan, dtype=t.dtype)[..., 1].copy_(t)

def sliced(t):  # some channels of a channels-last tensor, as `split` gives them
    return channels_last(torch.cat([t * torch.nan, t], 1))[:, t.shape[1] :] if t.ndim > 1 else t
""",
}


class Adapter(Framework):
    def setup(self) -> str:
        return SETUP + _MODES.get(self.mode, "")

    def started(self) -> Self:
        import torch

        if self.mode == "cuda" and not torch.cuda.is_available():
            cause = "finds no GPU" if torch.version.cuda else "is a build without CUDA"
            raise UsageError(f"it needs an NVIDIA GPU, and torch {torch.__version__} {cause}")
        compilers = environ.get("CXX", "g++"), "clang++"
        if self.mode == "compile" and not any(map(shutil.which, compilers)):
            raise UsageError("torch.compile needs a C++ compiler: install g++, or set CXX")
        # A first backward pass imports this, and would again in every new worker.
        import_module("torch.fx.experimental.symbolic_shapes")
        return super().started()

    def describe(self) -> Description:
        version, support = str(self.scope["torch"].__version__), supporting()
        variations = tuple(_FORMATS) if self.mode == "channels_last" else ("",)
        onednn = frozenset() if self.mode == "cuda" else onednn_dtypes()
        return Description(version, support, support, NOTES, variations, onednn, {"torch": version})

    def layouts(self, geometry: Geometry) -> Layouts:
        channels = "IO" if geometry.transposed else "OI"
        return Layouts(OPS[geometry.op], weight=channels + spatial_axes(geometry.rank))

    def program(self, geometry: Geometry, backward: bool, variation: str) -> str:
        steps = _transposed if geometry.transposed else _convolution if geometry.rank else _linear
        device = ".cuda()" * (self.mode == "cuda")
        # NumPy and torch cannot hand each other a bfloat16, so its bits travel as integers.
        bits = geometry.dtype == "bfloat16"
        load = (
            "torch.from_numpy({}.view('int16')).view(torch.bfloat16)"
            if bits
            else "torch.from_numpy({})"
        )
        store = "{}.view(torch.int16).numpy().view('bfloat16')" if bits else "{}.numpy()"
        store = store.format("{}" + ".cpu()" * bool(device))

        formats = dict(zip(("x", "w", "dy"), _FORMATS.get(variation, ()), strict=False))
        leaves = ["x", "w", *["b"] * geometry.bias]
        lines = []
        for name in (*leaves, *["dy"] * backward):
            tensor = load.format(name) + device
            tensor = f"{formats[name]}({tensor})" if formats.get(name) else tensor
            lines.append(f"{name} = {tensor}{'.requires_grad_()' * (backward and name != 'dy')}")
        if backward:
            lines.append(
                f"gradients = torch.autograd.grad(layer(x, w, b), [{', '.join(leaves)}], dy)"
            )
            lines.append(f"return [{store.format('g')} for g in gradients]")
        else:
            lines.append(f"with torch.no_grad():\n    return {store.format('layer(x, w, b)')}")

        compiled = self.mode == "compile"
        decorator = "@torch.compile(fullgraph=True, dynamic=False)" * compiled
        return (
            "torch.compiler.reset()\n\n" * compiled
            + function("layer(x, w, b)", *steps(geometry), decorator=decorator)
            + function("run(x, w, b, dy)" if backward else "run(x, w, b)", *lines)
        )


def onednn_dtypes() -> frozenset[str]:
    import torch

    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return frozenset()
    supported = {
        "float32": True,
        "float16": torch.ops.mkldnn._is_mkldnn_fp16_supported(),
        "bfloat16": torch.ops.mkldnn._is_mkldnn_bf16_supported(),
    }
    return frozenset(dtype for dtype in supported if supported[dtype])


def _window(geometry: Geometry, **more: object) -> str:
    changed = geometry.changed_parameters
    return keywords(
        **{n: changed[n] for n in ("stride", "dilation", "groups") if n in changed}, **more
    )


def _convolution(geometry: Geometry) -> Iterator[str]:
    pads, mode = geometry.pads, geometry.padding_mode
    padding: str | list[int]
    if mode == "zeros" and geometry.padding in ("valid", "same") and set(geometry.stride) == {1}:
        padding = str(geometry.padding)
    elif mode == "zeros" and all(before == after for before, after in pads):
        padding = [before for before, _ in pads]
    else:
        last_axis_first = [cells for pair in reversed(pads) for cells in pair]
        yield f"x = F.pad(x, {last_axis_first}, {'constant' if mode == 'zeros' else mode!r})"
        padding = [0] * geometry.rank
    yield f"return F.{geometry.op}(x, w, b, {_window(geometry, padding=padding)})"


def _transposed(geometry: Geometry) -> Iterator[str]:
    pads, extra = geometry.pads, geometry.explicit_parameters["output_padding"]
    window = _window(geometry, padding=[min(pair) for pair in pads], output_padding=extra)
    rest = [(before - min(before, after), after - min(before, after)) for before, after in pads]
    cropped = f"[:, :, {crop(rest)}]" * any(map(any, rest))
    yield f"return F.{geometry.op}(x, w, b, {window}){cropped}"


def _linear(geometry: Geometry) -> Iterator[str]:
    x = "x" if geometry.op == "linear" else "x.flatten(1)"
    shaped = (
        f".reshape({(geometry.batch, *geometry.output_shape)})" if geometry.output_shape else ""
    )
    yield f"return F.linear({x}, w, b){shaped}"
