"""A layer as an ONNX model, for the runtimes that read one."""

from collections.abc import Iterator

from conformance.backends import NO_TELEMETRY
from conformance.backends.base import Declined
from conformance.backends.framework import Framework, function
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts
from conformance.layers.ops import OPS
from conformance.reference import Pairs

NOTES = ("A Pad node applies the padding modes.",)
SETUP = NO_TELEMETRY + "from onnx import numpy_helper, parser\n"

_TYPES = {"float32": "float", "float64": "double", "float16": "float16", "bfloat16": "bfloat16"}
_AUTO_PAD = {"valid": "VALID", "same": "SAME_UPPER", "same_lower": "SAME_LOWER"}
_PAD_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


class Runtime(Framework):
    def layouts(self, geometry: Geometry) -> Layouts:
        return Layouts(OPS[geometry.op], weight="IO" if _is_matmul(geometry) else None)


def model(geometry: Geometry, auto_pad: bool, constant_weights: bool = True) -> str:
    """Defines `model(w, b)`, the serialised model. `auto_pad` says whether it may use that."""
    kind, names = _TYPES[geometry.dtype], "x, w, b" if geometry.bias else "x, w"
    weight = geometry.weight_shape[::-1] if _is_matmul(geometry) else geometry.weight_shape
    shapes = {"x": geometry.input_shape}
    if not constant_weights:
        shapes |= {"w": weight, "b": (geometry.out_channels,)} if geometry.bias else {"w": weight}
    inputs = ", ".join(f"{kind}{list(shape)} {name}" for name, shape in shapes.items())
    nodes = _convolution(geometry, names, auto_pad) if geometry.rank else _linear(geometry, names)
    graph = "".join(f"    {node}\n" for node in nodes)
    constants = names.split(", ")[1:] * constant_weights
    return (
        'GRAPH = """<ir_version: 10, opset_import: ["": 21]>\n'
        f'layer ({inputs}) => ({kind}[] y) {{\n{graph}}}"""\n\n'
    ) + function(
        "model(w, b)",
        "model = parser.parse_model(GRAPH)",
        *(
            f"model.graph.initializer.append(numpy_helper.from_array({c}, '{c}'))"
            for c in constants
        ),
        "return model.SerializeToString()",
    )


def _is_matmul(geometry: Geometry) -> bool:
    """Gemm takes two axes only. Exporters write MatMul and Add for any other number."""
    return geometry.op == "linear" and len(geometry.input_shape) != 2


def _befores_then_afters(pairs: Pairs) -> list[int]:
    return [pair[side] for side in (0, 1) for pair in pairs]


def _convolution(geometry: Geometry, names: str, auto_pad: bool) -> Iterator[str]:
    window = f"strides = {list(geometry.stride)}, dilations = {list(geometry.dilation)}"
    window += f", group = {geometry.groups}"
    extra = geometry.output_padding
    if geometry.padding_mode != "zeros":
        if not geometry.valid:
            raise Declined("the adapter pads, so the convolution has no chance to refuse")
        widths = _befores_then_afters(((0, 0), (0, 0), *geometry.pads))
        yield f"widths = Constant <value_ints = {widths}> ()"
        yield f'padded = Pad <mode = "{_PAD_MODES[geometry.padding_mode]}"> (x, widths)'
        names = names.replace("x", "padded")
    elif isinstance(geometry.padding, str) and auto_pad:
        window += f', auto_pad = "{_AUTO_PAD[geometry.padding]}"'
    else:
        window += f", pads = {_befores_then_afters(geometry.pads)}"
        extra = geometry.explicit_parameters.get("output_padding", ())
    window += f", output_padding = {list(extra)}" * any(extra)
    yield f"y = {'ConvTranspose' if geometry.transposed else 'Conv'} <{window}> ({names})"


def _linear(geometry: Geometry, names: str) -> Iterator[str]:
    if _is_matmul(geometry):
        yield "product = MatMul(x, w)" if geometry.bias else "y = MatMul(x, w)"
        yield from ["y = Add(product, b)"] * geometry.bias
        return
    if geometry.op == "flatten_linear":
        yield "rows = Flatten(x)"
        names = names.replace("x", "rows")
    if geometry.output_shape is None:
        yield f"y = Gemm <transB = 1> ({names})"
        return
    yield f"flat = Gemm <transB = 1> ({names})"
    yield f"shape = Constant <value_ints = {[0, *geometry.output_shape]}> ()"
    yield "y = Reshape(flat, shape)"
