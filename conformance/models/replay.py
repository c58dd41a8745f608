"""Runs the port again with chosen layer outputs, to see what reaches the place of departure."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from conformance.layers.dtypes import Array
from conformance.models.calls import Call
from conformance.models.layer import Layer
from conformance.models.lockstep import Lockstep, Pair, Step
from conformance.models.model import ModelError
from conformance.models.slack import errors, rms
from conformance.reference import Shape

_MOST_SHIFTS = 32

# The next layer with its input, or the model's outputs, or None if it raises first.
Arrival = Layer | list[Array] | None


class _Arrived(BaseException):
    """Not an `Exception`, which a model might catch."""


def replay(run: Lockstep, changed: Mapping[int, Array]) -> Arrival:
    """No layer is computed: each gives what it gave before, unless it is `changed`."""
    steps, arrived = iter(run.steps), []

    def watch(call: Call) -> Array:
        if step := next(steps, None):
            return changed.get(step.layer.index, step.layer.output)
        arrived.append(Layer.of(len(run.steps), call))
        raise _Arrived

    try:
        return run.model.run(run.inputs, watch)
    except _Arrived:
        return arrived[0]
    except ModelError:
        return None


def feeders(run: Lockstep, among: Sequence[Step]) -> Iterator[Step]:
    """Those whose output reaches that place through no other layer, the last first."""

    def tensors(arrival: Arrival) -> list[Array]:
        return [arrival.input] if isinstance(arrival, Layer) else arrival or []

    def any_feeds(steps: Sequence[Step]) -> bool:
        changed = {step.layer.index: _disturbed(step.layer.output) for step in steps}
        pairs = zip(usual, tensors(replay(run, changed)), strict=False)
        return any(a.shape != b.shape or errors(a, b).any() for a, b in pairs)

    usual = tensors(replay(run, {})) if among else []
    if not usual:  # it raises, so any of them may
        yield from reversed(among)
    while usual and among and any_feeds(among):
        low, high = 0, len(among) - 1
        middle = high  # it is mostly the last
        while low < high:
            low, high = (middle, high) if any_feeds(among[middle:]) else (low, middle - 1)
            middle = (low + high + 1) // 2
        yield among[low]
        among = among[:low]


def _disturbed(y: Array) -> Array:
    noise = np.random.default_rng(0).standard_normal(y.shape, np.float32)
    return np.asarray(y + noise * max(rms(y), 1), y.dtype)


class Repair(NamedTuple):
    output: Array
    bias_only: bool = False
    shift: Shape | None = None  # of a transposed layer's window


def repairs(pair: Pair) -> Iterator[Repair]:
    """What a layer would give without each mistake that a respelling could be."""
    one, other = pair.original, pair.port
    g, y = other.geometry, other.output
    if one.geometry.op == g.op and (pair.in_order or one.output.shape == y.shape):
        rows = not g.rank and one.output.size == y.size
        yield Repair(one.output.reshape(y.shape) if rows else one.output)
    if one.checksum != other.checksum or one.offsets.shape != other.offsets.shape:
        return
    if (missing := one.offsets - other.offsets).any():
        yield Repair(y + missing.reshape(-1, *[1] * g.rank), bias_only=True)
    if g.transposed:
        yield from islice(_shifted(other), _MOST_SHIFTS)


def _shifted(layer: Layer) -> Iterator[Repair]:
    """The window moved over the uncropped output: by little and on every axis alike, first."""
    g, reach = layer.geometry, max(layer.geometry.span)
    whole = g.but(padding=0, output_padding=0)
    full = whole.evaluate(layer.input.astype(np.float64), layer.weight.astype(np.float64))
    margin = reach + max(g.plan.output_padding)
    full = np.pad(full.reshape(whole.result_shape), [(0, 0)] * 2 + [(margin, margin)] * g.rank)
    full += layer.offsets.reshape(-1, *[1] * g.rank)
    shifts = [shift for shift in product(range(1 - reach, reach), repeat=g.rank) if any(shift)]
    for shift in sorted(shifts, key=lambda s: (len(set(s)) > 1, sum(map(abs, s)))):
        axes = zip(g.pads, shift, layer.output.shape[2:], strict=True)
        cuts = [slice(margin + b + cells, margin + b + cells + n) for (b, _), cells, n in axes]
        yield Repair(full[:, :, *cuts].astype(layer.output.dtype), shift=shift)
