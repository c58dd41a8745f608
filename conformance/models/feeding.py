"""The ways to give one model the input of another."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np

from conformance.errors import UsageError
from conformance.layers.dtypes import DTYPES, from_tensor
from conformance.models.inputs import channel_moves, fits, shapes_of
from conformance.models.model import Inputs, Model, Slot

_MOST_WAYS = 27


def feeds(inputs: Inputs, source: Model, target: Model) -> Iterator[Inputs]:
    """With each input's channels wherever `target` may want them, the likeliest first."""
    if source.slots:  # so that each has its name, and comes in its place
        inputs = {s.name: inputs.get(s.name, inputs.get(n)) for n, s in enumerate(source.slots)}
    named = set(inputs) <= target.keywords
    keys = list(inputs) if named else list[str | int](range(len(inputs)))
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
