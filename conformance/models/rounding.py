"""Measures how far rounding may move each tensor between the original's layers.

What lies there has no reference, so the original is run again with each layer's output shaken as
rounding would shake it. Each layer starts from its recorded output: nothing is carried further.
"""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from conformance.errors import UsageError
from conformance.layers.dtypes import DTYPES, Array, from_tensor
from conformance.models.calls import Call
from conformance.models.layer import Layer
from conformance.models.model import Inputs, Model
from conformance.models.recording import Recording
from conformance.models.slack import Slack, errors, rms
from conformance.reference import Shape

_ROUNDOFF, _TINY = DTYPES["float32"].roundoff, DTYPES["float32"].tiny
# The root mean square error of a sound layer, in roundoffs of its accumulator. Winograd has 25.
_SUMMING = 32
_STORING = 4  # roundoffs of a tensor's own type, which matter in the half types
# A plain sum of n like terms drifts by up to n / 4 roundoffs. TensorFlow's mean reached n / 13.
_DRIFT = 1 / 8
_DRIFTING = 1 / 16  # the share of positions that carry it, so that a local effect can be told
_SUSPECT = 64  # times the usual slack, from which the original may be random


def measured(model: Model, inputs: Inputs, recording: Recording) -> Recording:
    layers, random = recording.layers, np.random.default_rng(0)
    roundoff = max(DTYPES[layer.geometry.dtype].roundoff for layer in layers)
    share = max(_SUMMING * _ROUNDOFF, _STORING * roundoff)
    output_slack = [Slack(0, 0)] * len(layers)

    def rounded(layer: Layer, call: Call, x: Array) -> Array:
        noise = share * _noise(layer, random)
        shaken = call.output_for(x) + noise
        output_slack[layer.index] = Slack.measured(layer.output, shaken, share, _TINY)
        return noise

    nudged = {key: _nudged(value, random) for key, value in inputs.items()}
    shaken = _arrivals(model, nudged, recording, rounded)
    long = any(_positions(layer) * _DRIFT > _SUMMING for layer in layers)
    drifted = _arrivals(model, inputs, recording, _drift) if long else recording.arrivals
    slacks = []
    tensors = zip(recording.arrivals, shaken, drifted, _sources(recording, inputs), strict=True)
    for true, moved, summed, (source, resampled) in tensors:
        least = _approximation(source) + _widespread(true, summed) + _TINY
        slacks.append(Slack.measured(true, moved, share + resampled * _ROUNDOFF, least))
    sizes = map(rms, recording.arrivals)
    if any(s.rms > _SUSPECT * share * size for s, size in zip(slacks, sizes, strict=True)):
        _check_repeatable(model, inputs, recording, _SUSPECT * share)
    return recording._replace(
        input_slack=tuple(slacks[: len(layers)]),
        output_slack=tuple(output_slack),
        final_slack=tuple(slacks[len(layers) :]),
    )


def _arrivals(
    model: Model, inputs: Inputs, recording: Recording, shake: Callable[[Layer, Call, Array], Array]
) -> list[Array]:
    """As recorded, from wherever the data chooses another path."""
    arrivals, pending = recording.arrivals, iter(recording.layers)

    def watch(call: Call) -> Array | None:
        layer = next(pending, None)
        if layer is None or layer.geometry != call.geometry:
            return None
        x = arrivals[layer.index] = call.read_input()
        return np.asarray(layer.output + shake(layer, call, x), layer.output.dtype)

    outputs = model.run(inputs, watch)
    if [y.shape for y in outputs] == [y.shape for y in recording.outputs]:
        arrivals[len(recording.layers) :] = outputs
    return arrivals


def _nudged(value: Any, random: np.random.Generator) -> Any:
    x = from_tensor(value)
    if not isinstance(x, np.ndarray) or x.dtype.name not in DTYPES:
        return value
    moved = x * (1 + _STORING * _ROUNDOFF * random.standard_normal(x.shape))
    return np.where(x == np.rint(x), x, moved).astype(x.dtype)  # a mask stays a mask


def _noise(layer: Layer, random: np.random.Generator) -> Array:
    """Of the size of the output or of its terms. Half of it is common to a whole channel."""
    y = layer.geometry.by_channel(layer.output).astype(np.float32, copy=False)
    filters = layer.filters.astype(np.float32, copy=False)
    terms = np.sqrt(np.einsum("ij,ij->i", filters, filters))[:, None] * rms(layer.input)
    noise = random.random(y.shape, np.float32)  # which is far quicker than a normal one
    noise += random.random(terms.shape, np.float32) - 1
    noise *= np.maximum(np.abs(y), terms) * 6**0.5
    return noise.reshape(layer.output.shape)


def _positions(layer: Layer) -> int:
    g = layer.geometry
    return prod(g.result_shape[2:]) if g.rank else g.batch


def _drift(layer: Layer, *_: object) -> Array:
    """Moves the mean over a layer's positions as far as summing them may, by moving a few."""
    g, count = layer.geometry, _positions(layer)
    y = g.by_channel(layer.output).astype(np.float32, copy=False)
    drift = np.zeros_like(y)
    # Neighbouring cells, which a pooling leaves few. Rows may be in any order, so those are spread.
    few = np.s_[:, :, : int(count * _DRIFTING)] if g.rank else np.s_[:: int(1 / _DRIFTING) + 1]
    drift[few] = (np.abs(y[few]) + rms(y)) * (count * _DRIFT * _ROUNDOFF / _DRIFTING)
    return drift.reshape(layer.output.shape)


def _widespread(true: Array, moved: Array) -> float:
    """How far most elements moved, which is not at all unless something sums over positions."""
    step = true.size // 4096 | 1
    true, moved = true.flat[::step], moved.flat[::step]
    error = errors(true, moved)[true != 0]
    widespread = (
        error.size and np.isfinite(error).all() and np.count_nonzero(error) > error.size / 2
    )
    return 2 * float(np.median(error)) if widespread else 0


def _approximation(source: float) -> float:
    """Sigmoid, erf and exp(x) - 1 are off by roundoffs of 1, however small their result.

    Swish multiplies that by its argument. A signal that has all but vanished cannot afford it.
    """
    return _STORING * _ROUNDOFF * min(source, 8) + min(_ROUNDOFF / 2, source / 2**15)


def _sources(recording: Recording, inputs: Inputs) -> Iterator[tuple[float, int]]:
    """For each arrival, the size of the values that it comes from, and `_resampling`."""
    scale, shape = 1.0, tuple(getattr(next(iter(inputs.values())), "shape", ()))
    extent = max(shape, default=0)
    for layer in recording.layers:
        sizes = layer.bare.geometry.size or layer.input.shape[1:-1]
        yield scale, _resampling(shape, extent, sizes)
        scale, shape = rms(layer.output), layer.output.shape
        extent = max(shape[2:] if layer.geometry.rank else shape[1:-1], default=0)
    for y in recording.outputs:
        yield scale, _resampling(shape, extent, y.shape[1:] if y.ndim > 2 else ())


def _resampling(source: Shape, extent: int, sizes: Sequence[int]) -> int:
    """The roundoffs in a coordinate, if an axis may have been resized. Otherwise none."""

    def kept_or_pooled(size: int) -> bool:
        return any(n >= size and abs(n - round(n / size) * size) <= 2 for n in source)

    resized = [size for size in sizes if size and not kept_or_pooled(size)]
    return 2 * max(extent, *resized) if resized else 0


def _check_repeatable(model: Model, inputs: Inputs, recording: Recording, share: float) -> None:
    """A random model would seem to round so much that any port passed."""
    again = _arrivals(model, inputs, recording, lambda *_: np.zeros(()))
    places = [f"before {layer.name!r}" for layer in recording.layers]
    for index, (one, other) in enumerate(zip(recording.arrivals, again, strict=True)):
        if rms(errors(one, other)) > share * rms(one):
            why = "gives other values each time it runs, as dropout does in training"
            raise UsageError(f"{model.label} {why}, first {[*places[index:], 'at its end'][0]}")
