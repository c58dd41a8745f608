"""Holds a ported model to its original."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conformance.errors import UsageError
from conformance.layers.dtypes import DTYPES, Array
from conformance.models.blame import Departure, agrees, departure
from conformance.models.feeding import feeds
from conformance.models.inputs import Wish, cannot_run, draws, parse, shapes_of
from conformance.models.loading import load
from conformance.models.lockstep import Lockstep
from conformance.models.model import Inputs, Model, ModelError, given_inputs, printable
from conformance.models.recording import Recording, measure_slack, record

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
    wishes = [*map(parse, input_shapes)]
    imported: dict[Any, Any] = {}
    one, other = load(original, "the original", imported), load(port, "the port", imported)
    given = given_inputs(inputs, named) or (not wishes and one.examples)
    x, recording = _first_run(one, [given] if given else _candidates(one, other, wishes, seed))
    if not recording.layers:
        raise UsageError(f"{one.label}: no convolution or linear layer is seen to run")
    if not recording.finite and not given:  # it may take the root or logarithm of its input
        x = _changed(x, np.abs)
        recording = record(one, x)
    if not recording.finite:
        raise UsageError(f"{one.label} itself gives NaN or infinity on this input")
    measure_slack(one, x, recording)

    best: tuple[int, Lockstep] | None = None
    for way, fed in enumerate(feeds(x, one, other)):
        run = Lockstep(recording, other, fed)
        if agrees(run):
            clean = _report(run, x, None)
            del run, recording, best
            return clean if given else _loudly(one, other, x, way, clean)
        if not best or run.progress > best[1].progress:
            best = way, run
    assert best
    run = best[1]
    if run.error and not run.layers:
        raise cannot_run(other, run.inputs, run.error)
    return _report(run, x, departure(run))


def _candidates(one: Model, other: Model, wishes: list[Wish], seed: int) -> Iterator[Inputs]:
    """Inputs for the original. The shapes may be the port's, or those of each in turn."""

    def for_the_port() -> Iterator[Inputs]:
        for drawn in (
            [other.examples] if other.examples and not wishes else draws(other, wishes, seed)
        ):
            yield from feeds(drawn, other, one)

    sources = [draws(one, wishes, seed), for_the_port()]
    if wishes and len(wishes) % 2 == 0:
        sources.append(draws(one, wishes[: len(wishes) // 2], seed))
    failures = []
    for source in sources:
        try:
            yield from source
        except UsageError as error:
            failures.append(error)
    if len(failures) == len(sources):
        raise failures[bool(not one.slots and other.slots)]


def _first_run(model: Model, candidates: Any) -> tuple[Inputs, Recording]:
    failures = []
    for inputs in candidates:
        try:
            return inputs, record(model, inputs)
        except ModelError as error:
            failures.append(cannot_run(model, inputs, error))
    raise failures[0]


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
        measure_slack(one, loud, recording)
    except ModelError:  # it may refuse such values
        return clean
    run = Lockstep(recording, other, [*feeds(loud, one, other)][way])
    if agrees(run):
        return clean
    return _report(run, x, departure(run), f"It shows only on an input {_LOUD} times as large.")


def _report(run: Lockstep, x: Inputs, found: Departure | None, *notes: str) -> Comparison:
    respelt = sum(step.respelt for step in run.steps)
    if respelt and not found:
        notes += (f"{respelt} are folded, fused or finished by what follows, to the same effect.",)
    counts = len(run.recording.outputs), len(run.outputs)
    if not found and counts[0] != counts[1]:
        notes += ("The original returns {} tensors and the port {}.".format(*counts),)
    fed = zip(x.values(), run.inputs.values(), strict=True)
    moved = any(
        getattr(b, "strides", 0) != getattr(np.asarray(a), "strides", 0)
        for a, b in fed
        if isinstance(a, np.ndarray)
    )
    how = f", and the port the same as {shapes_of(run.inputs)}" + " with its channels moved" * moved
    same = not moved and shapes_of(x) == shapes_of(run.inputs)
    notes += (
        f"Both were given {shapes_of(x)}."
        if same
        else f"The original was given {shapes_of(x)}{how}.",
    )
    return Comparison(found, len(run.steps), notes)
