"""One run of the original, with the values that each layer met."""

from typing import NamedTuple

import numpy as np

from conformance.layers.dtypes import Array
from conformance.models.calls import Call
from conformance.models.layer import Layer
from conformance.models.model import Inputs, Model
from conformance.models.slack import Slack


class Recording(NamedTuple):
    layers: list[Layer]
    outputs: list[Array]
    # `rounding.measured` fills these in: for each layer, and for each of the model's outputs.
    input_slack: tuple[Slack, ...] = ()
    output_slack: tuple[Slack, ...] = ()
    final_slack: tuple[Slack, ...] = ()

    @property
    def arrivals(self) -> list[Array]:
        """What reaches each layer, and then what reaches the end."""
        return [*(layer.input for layer in self.layers), *self.outputs]

    @property
    def finite(self) -> bool:
        layers = all(np.isfinite(layer.output).all() for layer in self.layers)
        return layers and not any(np.isnan(y.astype(np.float32)).any() for y in self.outputs)


def record(model: Model, inputs: Inputs) -> Recording:
    layers: list[Layer] = []

    def watch(call: Call) -> Array:
        layer = Layer.of(len(layers), call)
        layers.append(layer.giving(call.output_for(layer.input)))
        return layers[-1].output

    return Recording(layers, model.run(inputs, watch))
