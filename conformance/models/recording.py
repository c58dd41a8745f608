"""Runs the original, and measures how far rounding may move each tensor that it makes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from conformance.errors import UsageError
from conformance.layers.dtypes import DTYPES, Array, from_tensor
from conformance.models.calls import Call
from conformance.models.layer import Layer
from conformance.models.model import Inputs, Model
from conformance.models.slack import Slack, errors, rms

# The root mean square error of a sound layer, in roundoffs of its accumulator. A plain sum of
# 4,608 terms has about 15, and Winograd about 25.
_SUMMING = 32
_STORING = 4  # roundoffs of its own type, which matter in the half types
# Functions such as the sigmoid are approximated to a few roundoffs of 1, however small they get.
_APPROXIMATING = 4
_FLOAT32 = DTYPES["float32"]


@dataclass
class Recording:
    layers: list[Layer]
    outputs: list[Array]
    input_slack: list[Slack] = field(default_factory=list)  # of each layer
    output_slack: list[Slack] = field(default_factory=list)
    final_slack: list[Slack] = field(default_factory=list)  # of each of the model's outputs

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


def measure_slack(model: Model, inputs: Inputs, recording: Recording) -> None:
    """Runs it again, with each layer's output moved as far as a sound layer's rounding may.

    Each layer starts afresh from its recorded output, so nothing is carried further than the next.
    """
    layers, random = recording.layers, np.random.default_rng(0)
    roundoff = max(DTYPES[layer.geometry.dtype].roundoff for layer in layers)
    share = max(_SUMMING * _FLOAT32.roundoff, _STORING * roundoff)
    least = [_APPROXIMATING * _FLOAT32.roundoff * min(rms(layer.output), 1) for layer in layers]

    def note(layer: Layer, x: Array | None, y: Array | None) -> None:
        before = least[layer.index - 1] if layer.index else 0
        recording.input_slack.append(Slack.measured(layer.input, x, share, before + _FLOAT32.tiny))
        recording.output_slack.append(Slack.measured(layer.output, y, share, _FLOAT32.tiny))

    def watch(call: Call) -> Array | None:
        if (layer := next(pending, None)) is None:
            return None
        if layer.geometry != call.geometry:  # the data chose another path
            note(layer, None, None)
            return None
        x, noise = call.read_input(), share * _rounding(layer, random)
        note(layer, x, call.output_for(x) + noise)
        return np.asarray(layer.output + noise, layer.output.dtype)

    def shaken(value: Any) -> Any:
        x = from_tensor(value)
        if not isinstance(x, np.ndarray) or x.dtype.name not in DTYPES:
            return value
        moved = x * (1 + _STORING * _FLOAT32.roundoff * random.standard_normal(x.shape))
        return np.where(x == np.rint(x), x, moved).astype(x.dtype)  # a mask stays a mask

    pending = iter(layers)
    outputs = model.run({key: shaken(value) for key, value in inputs.items()}, watch)
    for layer in pending:
        note(layer, None, None)
    for y, other in zip(recording.outputs, [*outputs, *recording.outputs], strict=False):
        recording.final_slack.append(Slack.measured(y, other, share, least[-1] + _FLOAT32.tiny))
    tensors = [*(layer.input for layer in layers), *recording.outputs]
    slacks = zip(tensors, [*recording.input_slack, *recording.final_slack], strict=True)
    if any(slack.rms > 64 * share * rms(tensor) + 2 * max(least) for tensor, slack in slacks):
        _check_repeatable(model, inputs, tensors, share)


def _rounding(layer: Layer, random: np.random.Generator) -> Array:
    """Noise of the size of the output and of its terms. Half is common to a whole channel."""
    g = layer.geometry
    y = g.by_channel(layer.output).astype(np.float32)
    filters = layer.filters.astype(np.float32, copy=False)
    terms = np.sqrt(np.einsum("ij,ij->i", filters, filters))[:, None] * rms(layer.input)
    noise = random.standard_normal(y.shape, np.float32)
    noise += random.standard_normal(terms.shape, np.float32)
    noise *= np.maximum(np.abs(y), terms) * 0.5**0.5
    return noise.reshape(g.result_shape)


def _check_repeatable(model: Model, inputs: Inputs, tensors: Sequence[Array], share: float) -> None:
    """A random model would seem to round so much that any port passed."""
    again = record(model, inputs)
    places = [*(f"before {layer.name!r}" for layer in again.layers), *["at its end"] * len(tensors)]
    repeated = [*(layer.input for layer in again.layers), *again.outputs]
    for place, one, other in zip(places, tensors, repeated, strict=False):
        if one.shape != other.shape or rms(errors(one, other)) > 64 * share * rms(one):
            why = "gives other values each time it runs, as dropout does in training"
            raise UsageError(f"{model.label} {why}, first {place}")
