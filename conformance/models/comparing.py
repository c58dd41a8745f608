"""Holds a ported model to its original."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from conformance.errors import UsageError
from conformance.layers.dtypes import DTYPES, Array, from_tensor
from conformance.models.blame import Departure, agrees, departure
from conformance.models.feeding import feeds, for_either
from conformance.models.inputs import Wish, cannot_run, first_that_runs, parse, shapes_of
from conformance.models.loading import load
from conformance.models.lockstep import Lockstep
from conformance.models.model import Inputs, Model, ModelError, given_inputs, printable
from conformance.models.recording import Recording, record
from conformance.models.rounding import measured

_LOUD = 32  # times the usual input, which reaches the clamps that a small one stays under


@dataclass(frozen=True)
class Comparison:
    """True if the port is clean. Its text is the command's report."""

    departure: Departure | None
    layers: int  # of the port, that agree
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.departure is None

    @property
    def causes(self) -> list[str]:
        return [*dict.fromkeys(c.name for c in self.departure.causes)] if self.departure else []

    def __repr__(self) -> str:
        clean = f"The port agrees with the original in all {self.layers} layers and in its output."
        lines = self.departure.lines() if self.departure else [clean]
        return "\n".join(map(printable, (*lines, *self.notes)))


def compare(
    original: Any,
    port: Any,
    *inputs: Any,
    input_shapes: Sequence[str] = (),
    seed: int = 0,
    **named: Any,
) -> Comparison:
    """Feeds both models one input and finds the first place where the port departs.

    The models and the inputs are as `harvest` takes them. The inputs are the original's: the port
    gets them with their channels first or last, whichever it takes.
    """
    wishes, imported = [*map(parse, input_shapes)], dict[Any, Any]()
    one, other = load(original, "the original", imported), load(port, "the port", imported)
    given = given_inputs(inputs, named) or (not wishes and one.examples)
    candidates = [given] if given else for_either(one, other, wishes, seed)
    x, recording = first_that_runs(one, candidates, partial(record, one))
    if not recording.layers:
        raise UsageError(f"{one.label}: no convolution or linear layer is seen to run")
    if not recording.finite and not given:  # it may take the root or logarithm of its input
        x = _changed(x, np.abs)
        recording = record(one, x)
    if not recording.finite:
        raise UsageError(f"{one.label} itself gives NaN or infinity on this input")
    way, found = _best_way(measured(one, x, recording), x, one, other, wishes)
    del recording  # the next needs as much memory
    return _loudly(one, other, x, way, found) if found and not given else found


def _best_way(
    recording: Recording, x: Inputs, one: Model, other: Model, wishes: Sequence[Wish]
) -> tuple[int, Comparison]:
    """Of feeding the port: one with which it agrees, or else that which takes it furthest."""
    ways = list(enumerate(feeds(x, one, other)))
    asked = [wish.shape for wish in wishes[-len(x) :]]
    if asked and asked != _shapes(x):  # then they are the port's
        ways = [(way, fed) for way, fed in ways if _shapes(fed) == asked] or ways
    best: tuple[int, Lockstep] | None = None
    for way, fed in ways:
        run = Lockstep(recording, other, fed)
        if agrees(run):
            return way, _report(run, x, None)
        if not best or run.progress > best[1].progress:
            best = way, run
    assert best
    way, run = best
    if run.error and not run.layers:
        raise cannot_run(other, run.inputs, run.error)
    return way, _report(run, x, departure(run))


def _shapes(inputs: Inputs) -> list[tuple[int, ...]]:
    return [tuple(getattr(x, "shape", ())) for x in inputs.values()]


def _changed(inputs: Inputs, change: Callable[[Array], Array]) -> Inputs:
    """Only what was drawn from a normal distribution."""

    def drawn(x: Any) -> bool:
        return isinstance(x, np.ndarray) and x.dtype.name in DTYPES and not (x == 1).all()

    return {key: change(x).astype(x.dtype) if drawn(x) else x for key, x in inputs.items()}


def _loudly(one: Model, other: Model, x: Inputs, way: int, clean: Comparison) -> Comparison:
    loud = _changed(x, lambda values: values * _LOUD)
    if all(loud[key] is x[key] for key in x):
        return clean
    try:
        recording = record(one, loud)
        if not recording.finite:
            return clean
        recording = measured(one, loud, recording)
    except ModelError:  # it may refuse such values
        return clean
    run = Lockstep(recording, other, [*feeds(loud, one, other)][way])
    if agrees(run):
        return clean
    return _report(run, loud, departure(run), f"It shows only on an input {_LOUD} times as large.")


def _report(run: Lockstep, x: Inputs, found: Departure | None, *notes: str) -> Comparison:
    if not found and (respelt := sum(step.respelt for step in run.steps)):
        notes += (f"Folded, fused, or finished by what follows: {respelt} of them.",)
    counts = len(run.recording.outputs), len(run.outputs)
    if not found and counts[0] != counts[1]:
        notes += ("The original returns {} tensors and the port {}.".format(*counts),)
    fed = zip(map(from_tensor, x.values()), run.inputs.values(), strict=True)
    inputs = f"Input: {shapes_of(x)}."
    if any(isinstance(b, np.ndarray) and not np.array_equal(a, b) for a, b in fed):
        inputs += f" The port takes it with its channels moved, as {shapes_of(run.inputs)}."
    return Comparison(found, len(run.steps), (*notes, inputs))
