"""Names the mistake behind a wrong result, by making each one and comparing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle
from operator import add
from time import monotonic
from typing import NamedTuple

import numpy as np

from conformance.findings.evidence import Evidence
from conformance.findings.mistakes import FULL_PRECISION, Form, forms
from conformance.findings.spread import describe_spread
from conformance.layers.geometry import Geometry
from conformance.layers.knobs import Knobs
from conformance.layers.sums import OUTPUT

_SECONDS = 10  # for trying mistakes, and again for confirming them
_SCREENED = 1e6  # the work from which a mistake is first tried on one channel of one sample
_TELLING = 3e6  # the work up to which a case is grown
_MOST_AT_ONCE = 3

Theory = tuple[Form, ...]  # mistakes that are made together
Probe = Callable[[Geometry], Evidence | None]  # calls the backend; None unless it fails alike


class Cause(NamedTuple):
    name: str
    what: str
    fix: str


class Diagnosis(NamedTuple):
    causes: tuple[Cause, ...] = ()
    where: str = ""  # the errors lie, if no cause is named
    complete: bool = True  # every mistake was tried

    @property
    def names(self) -> list[str]:
        return [cause.name for cause in self.causes]

    def lines(self) -> Iterator[str]:
        for cause in self.causes:
            yield f"Cause: {cause.name}: {cause.what}."
            yield f"Fix: {cause.fix}"
        if not self.causes and self.where:
            tried = "known mistake" if self.complete else "mistake that there was time to try"
            yield f"Cause: unknown, since no {tried} gives this result."
            yield f"Where: {self.where}."


@np.errstate(all="ignore")
def diagnose(
    evidence: Evidence,
    probe: Probe | None = None,
    controls: Sequence[Evidence] = (),
    only_rounding: bool = False,
) -> Diagnosis:
    """`controls` are calls of the same layer that came out right, which a cause must allow.

    `only_rounding` says that integers came out exact and every other error was a small one.
    """
    every, deadline = forms(evidence.geometry), monotonic() + _SECONDS
    theories = _fitting([(form,) for form in every], evidence, deadline)
    theories = theories or _fitting(_usual_pairs(every), evidence, deadline)
    complete = monotonic() < deadline
    theories = [theory for theory in theories if all(_allows(theory, c) for c in controls)]

    # Mistakes coincide on a shrunk case, so grow it for as long as it fails.
    deadline = monotonic() + _SECONDS
    grown = _grown(evidence, probe, deadline) if probe else ()
    for evidence in grown:
        extended = ((*t, form) for t in theories[:8] if len(t) < _MOST_AT_ONCE for form in every)
        theories = _fitting(theories, evidence) or _fitting(extended, evidence, deadline)

    causes: dict[str, Cause] = {}
    for form in (form for theory in theories for form in theory):
        causes.setdefault(form.name, Cause(*form[:3]))
    if not causes and only_rounding:
        what = f"integers come out exact, but about {_bits_left(evidence)} bits survive otherwise"
        return Diagnosis((Cause("reduced-precision", what, FULL_PRECISION),))
    where = describe_spread(evidence) if evidence.well_shaped and not causes else ""
    return Diagnosis(tuple(causes.values()), where, complete)


def _made(theory: Theory, evidence: Evidence) -> Evidence | None:
    made: Evidence | None = evidence
    for form in theory:
        made = form.make(made) if made and made.geometry.valid else None
    return made if made and made.well_shaped else None


def _fitting(
    theories: Iterable[Theory], evidence: Evidence, deadline: float = np.inf
) -> list[Theory]:
    """Those under which the result is right, and not just barely less wrong."""
    corner = None
    if evidence.geometry.work > _SCREENED and evidence.result == OUTPUT and evidence.well_shaped:
        wrong = evidence.geometry.by_channel(evidence.wrong).sum(2)
        corner = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))

    def distance(e: Evidence) -> float:
        return (e.corner(*corner) if corner else e).distance()

    before, fitting = distance(evidence) if evidence.well_shaped else np.inf, []
    for theory in theories:
        if monotonic() > deadline:
            break
        made = _made(theory, evidence)
        closer = made and (distance(made) < before * 0.75 or before == np.inf)
        if made and closer and not made.expectation.judge(made.observed).symptom:
            fitting.append(theory)
    return fitting


def _allows(theory: Theory, control: Evidence) -> bool:
    made = _made(theory, control)
    return not made or not made.expectation.judge(made.observed).symptom


def _usual_pairs(every: list[Form]) -> Iterator[Theory]:
    """A kernel written for channels last, alone and with each mistake in its weight."""

    def channels_last(name: str) -> list[Form]:
        return [form for form in every if form.name == name][:1]

    flipped = [form for form in every if form.name == "kernel-flipped"][:1]
    weights = [form for form in every if form.name == "weight-layout"]
    reads, writes = channels_last("input-layout"), channels_last("output-layout")
    yield (*reads, *writes)
    for others in ((*reads, *writes), reads, writes, flipped):
        yield from ((form, *others) for form in weights if others)


def _grown(evidence: Evidence, probe: Probe, deadline: float) -> Iterator[Evidence]:
    """The failing layers that come of adding to one knob after another, until all differ."""
    geometry = evidence.geometry
    most = max(_TELLING, 3 * geometry.work)

    def more(*names: str, by: Sequence[int] = (1,)) -> Callable[[Knobs], Knobs]:
        def grow(knobs: Knobs) -> Knobs:
            for name in names:
                now = getattr(knobs, name)
                grown = tuple(map(add, now, cycle(by))) if isinstance(now, tuple) else now + by[0]
                knobs = knobs.turn(**{name: grown})
            return knobs

        return grow

    steps = [more("size", by=(2, 3, 4)), more("inputs", "outputs"), more("inputs"), more("batch")]
    steps += [
        more("kernel", "size"),
        more("kernel", "size", by=(1, 0, 2)),
        more("outputs", by=(3,)),
    ]
    steps += [more("before", "after"), more("after", by=(1, 2, 0))]
    steps += [more("groups")] * (geometry.groups > 1)
    for step in steps:
        larger = step(Knobs.of(geometry)).build(geometry.op, geometry.dtype)
        affordable = larger != geometry and larger.work <= most and monotonic() < deadline
        if affordable and (failed := probe(larger)):
            geometry = larger
            yield failed


def _bits_left(evidence: Evidence) -> int:
    """Of each output, measured against the size of its terms."""
    size = evidence.expectation.as_result(evidence.expectation.limits.magnitude)
    share = np.abs(evidence.observed.astype(np.float64) - evidence.bounds[0]) / size
    return max(int(-np.log2(share[np.isfinite(share)].max(initial=2.0**-53))), 0)
