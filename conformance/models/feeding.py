"""The ways to give one model the input of another."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from conformance.errors import UsageError
from conformance.layers.dtypes import DTYPES, from_tensor
from conformance.models.inputs import Wish, channel_moves, draws, fits, shapes_of
from conformance.models.model import Inputs, Model, Slot

_MOST_WAYS = 27


def for_either(one: Model, other: Model, wishes: Sequence[Wish], seed: int) -> Iterator[Inputs]:
    """Inputs to try on `one`. The shapes may be its own, the other's, or those of each in turn."""

    def from_the_other() -> Iterator[Inputs]:
        own = [other.examples] if other.examples and not wishes else None
        for drawn in own or draws(other, wishes, seed):
            yield from feeds(drawn, other, one)

    sources = [draws(one, wishes, seed), from_the_other()]
    if other.slots and not one.slots:  # only the other knows what inputs there are
        sources.reverse()
    if wishes and len(wishes) % 2 == 0:
        sources.append(draws(one, wishes[: len(wishes) // 2], seed))
    failures = []
    for source in sources:
        try:
            yield from source
        except UsageError as error:
            failures.append(error)
    if len(failures) == len(sources):
        raise failures[0]


def feeds(inputs: Inputs, source: Model, target: Model) -> Iterator[Inputs]:
    """With each input's channels wherever `target` may want them, the likeliest first."""
    names = [source.name_of(key) for key in inputs]
    keys = names
    if len(names) == 1 or not set(names) <= set(target.keywords):  # then they pair by place
        order = [*(name for name in source.keywords if name in names), *names]
        keys = [[*dict.fromkeys(order)].index(name) for name in names]
    if target.slots and len(target.slots) != len(inputs):
        counts = f"{len(inputs)} input(s), but {target.label} takes {len(target.slots)}"
        raise UsageError(f"{source.label} is given {counts}")
    slots: dict[str | int, Slot] = dict(enumerate(target.slots)) | {s.name: s for s in target.slots}
    move = target.channels_last - source.channels_last
    ways = [_ways(x, slots.get(key), move) for key, x in zip(keys, inputs.values(), strict=True)]
    if not all(ways):
        takes = ", ".join(str(list(slot.shape or ())) for slot in target.slots)
        raise UsageError(f"{target.label} takes {takes}, but the input is {shapes_of(inputs)}")
    for chosen in islice(product(*ways), _MOST_WAYS):
        yield dict(zip(keys, chosen, strict=True))


def _ways(value: Any, slot: Slot | None, move: int) -> list[Any]:
    """`move` is 1 if the channels usually go last, and -1 if they go first."""
    x = from_tensor(value)
    if not isinstance(x, np.ndarray):
        return [x]
    orders = channel_moves(x.ndim)
    likeliest = orders[{0: 0, -1: 1, 1: -1}[move]] if x.ndim > 2 else orders[0]
    ways = [x.transpose(order) for order in dict.fromkeys([likeliest, *orders])]
    if x.dtype.name in DTYPES and x.ndim > 1:  # a lone channel may have an axis or not
        ways += [x[:, None], x[..., None]] if x.ndim < 4 else []
        ways += [x.squeeze(axis) for axis in (1, -1) if x.ndim > 2 and x.shape[axis] == 1]
    elif x.dtype.name == "int32" and not slot:
        ways = [way.astype(np.int64) for way in ways]  # which is all that some torch ops take
    return [way for way in ways if not slot or fits(way.shape, slot)]
