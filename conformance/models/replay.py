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
    shift: Shape | None = None  # of the window onto all the cells that the layer could give


def repairs(pair: Pair, missing_cells: Shape) -> Iterator[Repair]:
    """What a layer would give without each mistake that a respelling could be.

    `missing_cells` is how much too short each spatial axis is where the port departs.
    """
    one, other = pair.original, pair.port
    g, y = other.geometry, other.output
    if one.geometry.op == g.op and (pair.in_order or one.output.shape == y.shape):
        rows = not g.rank and one.output.size == y.size
        yield Repair(one.output.reshape(y.shape) if rows else one.output)
    if one.checksum != other.checksum or one.offsets.shape != other.offsets.shape:
        return
    if (missing := one.offsets - other.offsets).any():
        yield Repair(y + missing.reshape(-1, *[1] * g.rank), bias_only=True)
    if g.transposed or (g.rank and g.padding_mode == "zeros" and one.output.shape != y.shape):
        fits = len(missing_cells) == g.rank and max(map(abs, missing_cells)) <= 2 * max(g.span)
        sizes = np.add(y.shape[2:], missing_cells if fits else 0)
        yield from islice(_shifted(other, tuple(sizes)), _MOST_SHIFTS)


def _shifted(layer: Layer, sizes: Shape) -> Iterator[Repair]:
    """Windows of these sizes, moved by little and on every axis alike first."""
    g, reach = layer.geometry, max(layer.geometry.span)
    margin = 3 * reach + max(g.stride)
    x, w = layer.input.astype(np.float64), layer.weight.astype(np.float64)
    if g.transposed:
        whole, starts = g.but(padding=0, output_padding=0), [margin + b for b, _ in g.pads]
        full = whole.evaluate(x, w).reshape(whole.result_shape)
        full = np.pad(full, [(0, 0)] * 2 + [(margin, margin)] * g.rank)
    else:
        pads = np.add(g.pads, margin * np.array(g.stride)[:, None])
        whole, starts = g.but(padding=pads.tolist()), [margin] * g.rank
        full = whole.evaluate(x, w).reshape(whole.result_shape)
    full += layer.offsets.reshape(-1, *[1] * g.rank)
    shifts = product(range(1 - reach, reach), repeat=g.rank)
    for shift in sorted(shifts, key=lambda s: (len(set(s)) > 1, sum(map(abs, s)))):
        cuts = (slice(at, at + n) for at, n in zip(np.add(starts, shift), sizes, strict=True))
        yield Repair(full[:, :, *cuts].astype(layer.output.dtype), shift=shift)
