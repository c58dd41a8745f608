"""The cases of one search, in order: twins, landmarks and Hypothesis's examples."""

import random
from collections.abc import Iterator
from itertools import count, cycle, islice

import hypothesis

from ..case import Case
from ..data import KINDS
from ..geometry import Geometry
from ..knobs import Knobs
from ..strategies import geometries
from .landmarks import LARGE, MEDIUM, SMALL, landmarks, twins
from .places import fit

EXAMPLES = 800
# Between them these show a misplaced term and lost precision, so every layer gets both.
_ALWAYS = ("integers", "sparse")


class Plan:
    """`share` is `(i, n)`: every nth landmark from the ith on, and an nth of the examples."""

    def __init__(
        self, op: str, dtype: str, supported: frozenset[str], seed: int, share: tuple[int, int]
    ) -> None:
        self.op, self.dtype, self.supported, self.share = op, dtype, supported, share
        self.random = random.Random(f"{op} {dtype} {seed}")
        self.other_kinds = cycle(kind for kind in KINDS if kind not in _ALWAYS)

    def fixed(self) -> Iterator[Case]:
        """The default search. What is cheap comes first, so that most faults show at once."""
        first, step = self.share
        for pair in islice(twins(self.op, self.random.choice), first, None, step):
            seed = self.random.getrandbits(31)
            for knobs in (*pair, pair[0]):
                geometry = knobs.within(self.op, self.supported).build(self.op, self.dtype)
                yield Case(geometry, seed=seed, data=("integers",))
        marks = [
            fit(self.op, self.dtype, knobs.within(self.op, self.supported), work, keep)
            for knobs, work, keep in islice(landmarks(self.op, self.random.choice), first, None, step)
        ]
        yield from (self._case(mark) for mark in marks if mark.work <= SMALL)
        yield from self._examples(EXAMPLES // step, SMALL)
        larger = [mark for mark in marks if mark.work > SMALL]
        yield from map(self._case, sorted(larger, key=lambda mark: mark.work))

    def endless(self) -> Iterator[Case]:
        """The default search over and over on new draws, with ever larger layers between."""
        for _ in count():
            yield from self.fixed()
            yield from self._examples(300, MEDIUM)
            yield from self._examples(20, 10 * LARGE)
            first, step = self.share
            self.share = (first + 1) % step, step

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
        return (self._case(geometry, all_kinds=True) for geometry in drawn)

    def _case(self, geometry: Geometry, all_kinds: bool = False) -> Case:
        """The costlier a layer is, the fewer kinds of data it gets besides the first two."""
        others = 0 if geometry.work > MEDIUM else 1 if geometry.work > SMALL else 2
        chosen = {*_ALWAYS, *islice(self.other_kinds, others)}
        data = None if all_kinds else tuple(kind for kind in KINDS if kind in chosen)
        return Case(geometry, seed=self.random.getrandbits(31), data=data)


def grafts(declined: Geometry, accepted: Geometry) -> Iterator[Geometry]:
    """`declined` made more and more like a layer that the backend took.

    A kernel for one window, say 3x3 with stride 1, still meets every landmark this way.
    """
    knobs, donor = Knobs.of(declined), Knobs.of(accepted)
    window = ("kernel", "stride", "dilation", "groups", "mode", "extra", "reshape", "unbatched")
    padding = ("padding", "before", "after", "bias")
    for names in (window, padding, ("batch",), ("inputs",), ("outputs",)):
        before, knobs = knobs, knobs.turn(**{name: getattr(donor, name) for name in names})
        if knobs != before:
            yield fit(declined.op, declined.dtype, knobs, 2 * max(declined.work, SMALL))
