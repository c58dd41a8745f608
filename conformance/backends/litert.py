"""LiteRT: the TensorFlow adapter's layer, converted with its weights and run by the interpreter."""

import re

from conformance.backends import tensorflow
from conformance.backends.base import Declined, Description
from conformance.backends.framework import Framework, channels_last, function, versions
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts


def _is_refusal(error: Exception) -> bool:
    """The converter has no such op, or a transposed kernel finds a grouped weight too narrow."""
    return bool(re.search(r"neither a custom op nor a flex op|\(4 != 2\).*TRANSPOSE", str(error)))


class Adapter(Framework):
    def setup(self) -> str:
        return tensorflow.SETUP + "from ai_edge_litert.interpreter import Interpreter\n"

    def describe(self) -> Description:
        support = self.probed(["float32"], _is_refusal)
        packages = versions("ai_edge_litert", "tensorflow")
        notes = (
            "tf.pad applies explicit padding in 1-D and 3-D, and tf.gather the padding modes.",
            "A slice crops a transposed convolution, since the converter takes no explicit crop.",
            "Empty tensors are unsupported, and so is what a small example is refused for.",
        )
        return Description(packages["ai_edge_litert"], support, {}, notes, packages=packages)

    def layouts(self, geometry: Geometry) -> Layouts:
        return channels_last(geometry)

    def program(self, geometry: Geometry, backward: bool, variation: str) -> str:
        if not geometry.batch:
            raise Declined("LiteRT has no empty tensors")
        return function(
            "layer(x, w, b)", *tensorflow.steps(geometry, explicit=not geometry.transposed)
        ) + function(
            "run(x, w, b)",
            "graph = tf.function(lambda x: layer(x, tf.constant(w), b), autograph=False)",
            "graph = graph.get_concrete_function(tf.TensorSpec(x.shape))",
            "model = tf.lite.TFLiteConverter.from_concrete_functions([graph]).convert()",
            "interpreter = Interpreter(model_content=model, num_threads=2)",
            "interpreter.allocate_tensors()",
            "interpreter.set_tensor(interpreter.get_input_details()[0]['index'], x)",
            "interpreter.invoke()",
            "return interpreter.get_tensor(interpreter.get_output_details()[0]['index'])",
        )
