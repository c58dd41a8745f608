"""ONNX Runtime, on its CPU provider with every graph optimisation."""

from conformance.backends import onnx_graph
from conformance.backends.base import Description
from conformance.backends.framework import function, supporting, versions
from conformance.layers.geometry import Geometry
from conformance.layers.ops import OPS

NOTES = (
    *onnx_graph.NOTES,
    "Explicit pads stand in for auto_pad in a dilated Conv, which refuses it.",
)
# Constant weights are packed ahead, and bring fusions and a blocked layout with them.
_CONSTANT, _FED = "constant weights", "weights as inputs"


class Adapter(onnx_graph.Runtime):
    def setup(self) -> str:
        return onnx_graph.SETUP + (
            "import onnxruntime as ort\n"
            "options = ort.SessionOptions()\n"
            "options.intra_op_num_threads = 2\n"
            'options.add_session_config_entry("session.intra_op.allow_spinning", "0")\n'
        )

    def describe(self) -> Description:
        support = {
            (op, dtype): supported
            for (op, dtype), supported in supporting(["float32", "float64", "float16"]).items()
            if dtype != "float64" or not OPS[op].rank
        }
        packages = versions("onnxruntime", "onnx")
        return Description(
            packages["onnxruntime"], support, {}, NOTES, (_CONSTANT, _FED), packages=packages
        )

    def program(self, geometry: Geometry, backward: bool, variation: str) -> str:
        auto_pad = geometry.transposed or max(geometry.dilation, default=1) == 1
        fed = ["x"] if variation == _CONSTANT else ["x", "w", *["b"] * geometry.bias]
        return onnx_graph.model(geometry, auto_pad, variation == _CONSTANT) + function(
            "run(x, w, b)",
            "session = ort.InferenceSession(model(w, b), options, ['CPUExecutionProvider'])",
            f"return session.run(None, dict({', '.join(f'{name}={name}' for name in fed)}))[0]",
        )
