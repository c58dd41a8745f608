"""Runs the port in step with the original.

Where a layer's input or output is the original's to within rounding, it is replaced by the
original's. So rounding is never carried on, and nothing larger is ever hidden.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from conformance.layers.dtypes import DTYPES, Array, round_to
from conformance.layers.geometry import Operands
from conformance.models.calls import Call
from conformance.models.layer import Layer, share_filters
from conformance.models.model import Inputs, Model, ModelError
from conformance.models.recording import Recording
from conformance.models.slack import Slack, rearranged
from conformance.verdicts.verdict import PASS, Expectation, Verdict


class Pair(NamedTuple):
    """Two layers with the same input. Either may be `bare`."""

    original: Layer
    port: Layer
    in_order: bool  # if not, the inputs hold the same values in another order or shape


@dataclass(frozen=True)
class Step:
    """One call of the port."""

    layer: Layer  # with the output that the port went on with
    pair: Pair | None = None
    agrees: bool = False
    # It differs as a layer does that is folded, fused, or biased or cropped afterwards, so what
    # follows decides.
    respelt: bool = False
    verdict: Verdict = PASS
    original_verdict: Verdict = PASS


def spellings(original: Layer, port: Layer) -> Iterator[tuple[Layer, Layer]]:
    """With and without the padding that was applied beforehand, where the inputs have one size."""
    if original.input.size == port.input.size:
        yield original, port
    for one, other in ((original.bare, port.bare), (original, port.bare), (original.bare, port)):
        if (one.peeled or other.peeled) and one.input.size == other.input.size:
            yield one, other


def in_shape_of(tensor: Array, like: Array, *layers: Layer) -> Array:
    """The rows of a linear layer may be spread over any axes."""
    rows = not any(layer.geometry.rank for layer in layers) and tensor.shape[-1] == like.shape[-1]
    return tensor.reshape(like.shape) if rows and tensor.size == like.size else tensor


def align(original: Layer, port: Layer, slack: Slack) -> Pair | None:
    """If their inputs agree. The pair's port then has exactly the original's values."""
    if not abs(original.peak - port.peak) <= slack.peak:
        return None
    for one, other in spellings(original, port):
        x = in_shape_of(one.input, other.input, one, other)
        if slack.allows(x, other.input):
            return Pair(one, replace(other, input=x.astype(other.input.dtype, copy=False)), True)
    for one, other in spellings(original, port):
        if (moved := rearranged(one.input, other.input, slack)) is not None:
            return Pair(one, replace(other, input=moved), False)
    return None


class Lockstep:
    """One run of the port. After a step that departs, its layers are only listed."""

    def __init__(self, recording: Recording, model: Model, inputs: Inputs) -> None:
        self.recording, self.model, self.inputs = recording, model, inputs
        self.layers: list[Layer] = []
        self.steps: list[Step] = []  # those that did not depart
        self.departed: Step | None = None
        self.unpaired = dict(enumerate(recording.layers))
        self.outputs: list[Array] = []
        self.error: ModelError | None = None
        try:
            self.outputs = model.run(inputs, self._watch)
        except ModelError as error:
            self.error = error

    @property
    def progress(self) -> tuple[int, ...]:
        """To choose among the ways of feeding the port."""
        first = next(iter(self.steps), self.departed)
        pair = first and first.pair
        return bool(pair and pair.in_order), len(self.steps), bool(pair), len(self.layers)

    def _watch(self, call: Call) -> Array | None:
        self.layers.append(layer := Layer.of(len(self.layers), call))
        if self.departed:
            return None
        step = self._step(layer, call)
        if not (step.agrees or step.respelt):
            self.departed = step
            return None
        self.steps.append(step)
        return step.layer.output

    def _step(self, layer: Layer, call: Call) -> Step:
        twins = [one for one in self.unpaired.values() if one.checksum == layer.checksum]
        pairs = self._pairs(twins, layer) or self._pairs(self.recording.layers, layer)
        if not pairs:
            return self._by_output(layer.giving(call.output_for(layer.input)))
        pairs.sort(key=lambda pair: self._unlikeness(pair, layer))
        given = pairs[0].port
        layer = layer.giving(call.output_for(given.padded(given.input)))
        pairs = [p._replace(port=replace(p.port, output=layer.output)) for p in pairs]
        step = self._judged(layer, pairs[0])
        if step.agrees:
            self.unpaired.pop(pairs[0].original.index, None)
            return step
        pairs = pairs[:1] if pairs[0].original.checksum == layer.checksum else pairs
        respelt = [p for p in pairs if (step.respelt and p is pairs[0]) or _is_respelt(p)]
        # A layer of zeros is a multiple of any, but stands for only one.
        for pair in respelt if layer.weight.any() else respelt[:1]:
            self.unpaired.pop(pair.original.index, None)
        return replace(step, pair=respelt[0], respelt=True) if respelt else step

    def _pairs(self, ones: Sequence[Layer], layer: Layer) -> list[Pair]:
        pairs = (align(one, layer, self.recording.input_slack[one.index]) for one in ones)
        return [pair for pair in pairs if pair]

    def _unlikeness(self, pair: Pair, layer: Layer) -> tuple[bool, ...]:
        one = self.recording.layers[pair.original.index]
        taken, sizes = one.index not in self.unpaired, one.weight.size != layer.weight.size
        return one.checksum != layer.checksum, taken, sizes, not pair.in_order

    def _judged(self, layer: Layer, pair: Pair) -> Step:
        one, other = pair.original, pair.port
        y = in_shape_of(layer.output, one.output, one, other)
        if not pair.in_order or one.geometry.op != other.geometry.op:
            moved = rearranged(one.output, layer.output, self.recording.output_slack[one.index])
            return Step(layer, pair) if moved is None else Step(layer.giving(moved), pair, True)
        # The reference would be slow to say what the weights already do.
        close = self.recording.output_slack[one.index].allows(one.output, y)
        if close and _is_copy(pair):
            return Step(layer.giving(one.output.reshape(layer.output.shape)), pair, True)
        if one.checksum != other.checksum and _is_respelt(pair):
            return Step(layer, pair, close, not close)
        dtype = min(one.geometry.dtype, other.geometry.dtype, key=lambda name: DTYPES[name].bits)
        operands = Operands(one.input, one.weight, one.bias).each(lambda t: round_to(dtype, t))
        expectation = Expectation(one.geometry.but(dtype=dtype), operands)
        verdict, own = (expectation.judge(round_to(dtype, t)) for t in (y, one.output))
        # An input of zeros says nothing of the weights.
        untested = not one.peak and one.checksum != other.checksum
        same = np.array_equal(y, one.output) or not (verdict.symptom or own.symptom)
        if untested or not same:
            return Step(layer, pair, verdict=verdict, original_verdict=own)
        return Step(layer.giving(one.output.reshape(layer.output.shape)), pair, True)

    def _by_output(self, layer: Layer) -> Step:
        """Another input may give the same output, as with unfolded patches or inserted zeros."""
        for one in self.unpaired.values():
            slack = self.recording.output_slack[one.index]
            respelt = (one.checksum, one.input.size) != (layer.checksum, layer.input.size)
            if respelt and (moved := rearranged(one.output, layer.output, slack)) is not None:
                del self.unpaired[one.index]
                return Step(layer.giving(moved), agrees=True)
        return Step(layer)


def _is_copy(pair: Pair) -> bool:
    one, other = pair.original, pair.port
    alike = window(one) == window(other) and np.array_equal(one.offsets, other.offsets)
    return alike and np.array_equal(one.weight, other.weight)


def _is_respelt(pair: Pair) -> bool:
    one, other = pair.original, pair.port
    if not pair.in_order or one.geometry.op != other.geometry.op:
        same = one.checksum == other.checksum and np.array_equal(one.offsets, other.offsets)
        resized = one.output.size != other.output.size
        return (resized or not same) and share_filters(one, other, any_order=True)
    cropped = one.geometry.rank > 0 and one.output.shape[2:] != other.output.shape[2:]
    fitting = cropped or window(one) == window(other)
    return fitting and not _is_copy(pair) and share_filters(one, other)


def window(layer: Layer) -> dict[str, object]:
    """The parameters that choose which cells make an output, as far as they have an effect."""
    g = layer.geometry
    if not g.rank:
        return {}
    cells = g.size if g.transposed else g.result_shape[2:]
    return {
        "kernel": g.kernel,
        "stride": tuple(s if n > 1 else 1 for s, n in zip(g.stride, cells, strict=True)),
        "dilation": tuple(d if k > 1 else 1 for d, k in zip(g.dilation, g.kernel, strict=True)),
        "padding": ([before for before, _ in g.pads], g.result_shape[2:]),
        "padding_mode": g.padding_mode if any(map(any, g.pads)) else None,
    }
