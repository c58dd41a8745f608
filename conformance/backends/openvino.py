"""OpenVINO's CPU plugin, given an ONNX model and held to float32 arithmetic."""

from conformance.backends import onnx_graph
from conformance.backends.base import Declined, Description
from conformance.backends.framework import function, supporting, versions
from conformance.layers.geometry import Geometry

NOTES = (*onnx_graph.NOTES, "Circular padding is unsupported: the ONNX reader has no `wrap`.")


class Adapter(onnx_graph.Runtime):
    def setup(self) -> str:
        return onnx_graph.SETUP + (
            "import openvino as ov\n"
            "core = ov.Core()\n"
            'options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 2}\n'
            'options |= {"ENABLE_HYPER_THREADING": True, "ENABLE_CPU_PINNING": False}\n'
        )

    def describe(self) -> Description:
        support, packages = supporting(["float32", "float16"]), versions("openvino", "onnx")
        return Description(packages["openvino"], support, {}, NOTES, packages=packages)

    def program(self, geometry: Geometry, backward: bool, variation: str) -> str:
        if geometry.padding_mode == "circular":
            raise Declined("OpenVINO's ONNX reader has no `wrap` padding")
        return onnx_graph.model(geometry, auto_pad=True) + function(
            "run(x, w, b)",
            "return core.compile_model(core.read_model(model(w, b)), 'CPU', options)(x)[0]",
        )
