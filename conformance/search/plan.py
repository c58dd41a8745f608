"""The cases of one search, in order: twins, landmarks and Hypothesis's examples."""

import random
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from typing import TypeVar

import hypothesis

from conformance.layers.case import Case
from conformance.layers.data import KINDS
from conformance.layers.geometry import Geometry
from conformance.layers.knobs import Knobs
from conformance.search.landmarks import LARGE, MEDIUM, SMALL, Landmark, landmarks, twins
from conformance.search.places import counts, fit
from conformance.strategies import geometries

T = TypeVar("T")

EXAMPLES = 800
# Between them these show a misplaced term and lost precision, so every layer gets both.
_ALWAYS = ("integers", "sparse")


class Plan:
    """`share` is the fraction of the landmarks and of the examples to take."""

    def __init__(
        self, op: str, dtype: str, supported: frozenset[str], seed: int, share: float = 1
    ) -> None:
        self.op, self.dtype, self.supported, self.share = op, dtype, supported, share
        self.random = random.Random(f"{op} {dtype} {seed}")
        self.other_kinds = cycle(kind for kind in KINDS if kind not in _ALWAYS)

    def fixed(self) -> Iterator[Case]:
        """The default search. What is cheap comes first, so that most faults show at once."""
        for pair in self._some(twins(self.op, self.random.choice)):
            seed = self.random.getrandbits(31)
            for knobs in (*pair, pair[0]):
                geometry = knobs.within(self.op, self.supported).build(self.op, self.dtype)
                yield Case(geometry, seed=seed, data=("integers",))
        marks = [*map(self._landmark, self._some(landmarks(self.op, self.random.choice)))]
        yield from (mark for mark in marks if mark.geometry.work <= SMALL)
        yield from self._examples(round(EXAMPLES * self.share), SMALL)
        larger = [mark for mark in marks if mark.geometry.work > SMALL]
        yield from sorted(larger, key=lambda mark: mark.geometry.work)

    def endless(self) -> Iterator[Case]:
        """The default search over and over on new draws, with ever larger layers between."""
        while True:
            yield from self.fixed()
            yield from self._examples(300, MEDIUM)
            yield from self._examples(20, 10 * LARGE)

    def _some(self, items: Iterable[T]) -> list[T]:
        """Shuffled, so that a search which is cut short has been everywhere a little."""
        every = list(items)
        return self.random.sample(every, round(len(every) * self.share))

    def _examples(self, number: int, work: float) -> Iterator[Case]:
        drawn: list[Geometry] = []

        # Hypothesis only draws. Were it to check too, its first finding would end the search.
        @hypothesis.seed(self.random.getrandbits(64))
        @hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=number,
            phases=[hypothesis.Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(geometries(self.op, self.dtype, self.supported, work))
        def draw(geometry: Geometry) -> None:
            drawn.append(geometry)

        draw()
        return (Case(geometry, seed=self.random.getrandbits(31)) for geometry in drawn)

    def _landmark(self, mark: Landmark) -> Case:
        """The costlier a layer is, the fewer kinds of data it gets besides the first two."""
        knobs = mark.knobs.within(self.op, self.supported)
        geometry = fit(self.op, self.dtype, knobs, mark.work, mark.keep)
        others = 0 if geometry.work > MEDIUM else 1 if geometry.work > SMALL else 2
        chosen = {*_ALWAYS, *islice(self.other_kinds, others)}
        data = mark.data or tuple(kind for kind in KINDS if kind in chosen)
        return Case(geometry, seed=self.random.getrandbits(31), data=data, repeat=mark.repeat)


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
