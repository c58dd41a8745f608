"""The cases of one search, in order: corners, twins, landmarks and Hypothesis's examples."""

import random
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice
from math import ceil
from typing import NamedTuple, TypeVar

from conformance.layers.case import Case
from conformance.layers.data import ALL_KINDS, BACKWARD_KINDS, KINDS
from conformance.layers.geometry import Geometry
from conformance.layers.knobs import Knobs
from conformance.search.corners import corners, impossible
from conformance.search.landmarks import LARGE, MEDIUM, SMALL, Landmark, landmarks, twins
from conformance.search.places import counts, fit

T = TypeVar("T")

EXAMPLES = 800
# Between them these show a misplaced term and lost precision, so every layer gets both.
_ALWAYS = ("integers", "sparse")


class Pace(NamedTuple):
    """How much of a full search a backend gets."""

    corners: float = 1
    landmarks: float = 1  # the share of the small ones and of the twins
    large: float = 1  # the share of the other landmarks
    examples: float = 1
    brief: bool = False  # every call is slow, so no layer gets many
    impossible: bool = False  # layers with no result too, which a library must refuse


class Plan:
    def __init__(
        self, op: str, dtype: str, supported: frozenset[str], seed: int, pace: Pace
    ) -> None:
        self.op, self.dtype, self.supported, self.pace = op, dtype, supported, pace
        self.random = random.Random(f"{op} {dtype} {seed}")
        self.other_kinds = cycle(kind for kind in KINDS if kind not in _ALWAYS)
        self.essential = True  # so far, the cases are worth overrunning a deadline for
        self.backward_kinds = cycle(BACKWARD_KINDS[1:])

    def fixed(self) -> Iterator[Case]:
        """The default search."""
        return chain(self._corners(self.pace.corners), self._round())

    def endless(self) -> Iterator[Case]:
        """Every corner, then the default search over and over, with larger layers between."""
        yield from self._corners(1)
        while True:
            yield from self._round()
            yield from self._examples(round(300 * self.pace.large), MEDIUM)
            yield from self._examples(int(20 * self.pace.large), 10 * LARGE)
            yield from self._corners(self.pace.corners)

    def _corners(self, share: float) -> Iterator[Case]:
        pick = self.random.choice
        cases = [self._landmark(Landmark(knobs)) for knobs in corners(self.op, pick)]
        cases += map(Case, impossible(self.op, self.dtype, pick) if self.pace.impossible else ())
        for number, case in enumerate(self._some(cases, share), 1):
            self.essential &= number < round(len(cases) * self.pace.corners)
            yield case
        self.essential = False

    def _round(self) -> Iterator[Case]:
        """What is cheap comes first, so that most faults show at once."""
        pick = self.random.choice
        for pair in self._some(twins(self.op, pick), self.pace.landmarks):
            seed = self.random.getrandbits(31)
            for knobs in (*pair, pair[0]):
                geometry = knobs.within(self.op, self.supported).build(self.op, self.dtype)
                yield Case(geometry, seed=seed, data=("integers",))
        marks = [*landmarks(self.op, pick)]
        small = self._some((mark for mark in marks if mark.work <= SMALL), self.pace.landmarks)
        large = self._some((mark for mark in marks if mark.work > SMALL), self.pace.large)
        cases = [*map(self._landmark, small + large)]
        yield from (case for case in cases if case.geometry.work <= SMALL)
        yield from self._examples(ceil(EXAMPLES * self.pace.examples), SMALL)
        larger = [case for case in cases if case.geometry.work > SMALL]
        yield from sorted(larger, key=lambda case: case.geometry.work)

    def _some(self, items: Iterable[T], share: float) -> list[T]:
        """Shuffled, so that a search which is cut short has been everywhere a little."""
        every = list(items)
        return self.random.sample(every, round(len(every) * share))

    def _examples(self, number: int, work: float) -> Iterator[Case]:
        if not number:
            return iter(())
        # Imported here, since a run of fixed cases has no use for it.
        import hypothesis

        from conformance.strategies import geometries

        drawn: list[Geometry] = []

        # Hypothesis only draws. Were it to check too, its first finding would end the search.
        @hypothesis.seed(self.random.getrandbits(64))
        @hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=number + 1,
            phases=[hypothesis.Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(geometries(self.op, self.dtype, self.supported, work))
        def draw(geometry: Geometry) -> None:
            drawn.append(geometry)

        draw()  # its first example is always the simplest layer, which the landmarks have
        return (self._case(g, self._kinds(g) if self.pace.brief else None) for g in drawn[1:])

    def _landmark(self, mark: Landmark) -> Case:
        knobs = mark.knobs.within(self.op, self.supported)
        geometry = fit(self.op, self.dtype, knobs, mark.work, mark.keep)
        data = (*mark.data, BACKWARD_KINDS[0]) if mark.data else self._kinds(geometry)
        return self._case(geometry, data, 1 if self.pace.brief else mark.repeat)

    def _kinds(self, geometry: Geometry) -> tuple[str, ...]:
        """The costlier a layer is, the fewer kinds of data it gets besides the first two."""
        others = 0 if geometry.work > MEDIUM else 1 if geometry.work > SMALL else 2
        chosen = {*_ALWAYS, *islice(self.other_kinds, min(others, 2 - self.pace.brief))}
        chosen |= {BACKWARD_KINDS[0], next(self.backward_kinds) if others else BACKWARD_KINDS[1]}
        return tuple(kind for kind in ALL_KINDS if kind in chosen)

    def _case(self, geometry: Geometry, data: tuple[str, ...] | None, repeat: int = 1) -> Case:
        return Case(geometry, seed=self.random.getrandbits(31), data=data, repeat=repeat)


def grafts(declined: Geometry, accepted: Geometry) -> Iterator[Geometry]:
    """`declined` made more and more like a layer that the backend took.

    A kernel for one window, say 3x3 with stride 1, still meets every landmark this way.
    """
    knobs, donor = Knobs.of(declined), Knobs.of(accepted)
    window = ("kernel", "stride", "dilation", "groups", "mode", "extra", "reshape", "unbatched")
    padding = ("padding", "before", "after", "bias")
    keep = [max(counts(declined.op), key=lambda count: knobs.get(*count))]  # its point, mostly
    for names in (window, padding, ("batch",), ("inputs",), ("outputs",)):
        before, knobs = knobs, knobs.turn(**{name: getattr(donor, name) for name in names})
        if knobs != before:
            grafted = fit(declined.op, declined.dtype, knobs, 2 * max(declined.work, SMALL), keep)
            if grafted.work <= LARGE:
                yield grafted
