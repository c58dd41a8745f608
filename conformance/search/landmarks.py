"""What every seed reaches. The seed only draws what a landmark leaves open."""

from collections.abc import Collection, Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from conformance.layers.data import KINDS
from conformance.layers.knobs import LEAST, Knobs
from conformance.layers.ops import OPS
from conformance.search import networks
from conformance.search.places import (
    EDGES,
    GROUPINGS,
    Count,
    Pick,
    counts,
    plain,
    populated,
    square,
    uneven,
)

# Costs, in the units of `Geometry.work`.
SMALL, MEDIUM, LARGE = 3e5, 2e7, 2.4e8


class Landmark(NamedTuple):
    knobs: Knobs
    work: float = SMALL  # counts are halved until it costs no more...
    keep: Collection[Count] = ()  # ...apart from these
    data: tuple[str, ...] | None = None  # by default, as many kinds as its cost allows
    repeat: int = 1


def landmarks(op: str, pick: Pick) -> Iterator[Landmark]:
    yield from _counts(op, pick)
    yield from _tails(op, pick)
    if OPS[op].rank:
        yield from _windows(op, pick)
        yield from _crossings(op, pick)
        yield from _wide_windows(op, pick)
    yield from _soaks(op, pick)
    yield from _networks(op, pick)
    yield from _bulk(op, pick)


def _counts(op: str, pick: Pick) -> Iterator[Landmark]:
    """Each count at every remainder of a vector, at each edge, and past 16 bits."""
    for count in counts(op):
        for value in (*range(1, 15), 18, 19, *EDGES):
            yield Landmark(plain(op, pick, 3).set(*count, value), keep=[count])
            other = pick((plain(op, pick, 1), uneven(op, pick))) if value < 600 else None
            yield Landmark((other or plain(op, pick, 1)).set(*count, value), keep=[count])
        for value in (8195, 32771, 65539, *[262147] * (not OPS[op].rank)):
            thin = plain(op, pick, 1).turn(batch=1, inputs=1, outputs=1, size=(1,) * OPS[op].rank)
            yield Landmark(thin.turn(bias=True).set(*count, value), keep=[count])


def _tails(op: str, pick: Pick) -> Iterator[Landmark]:
    """Several blocks on every side at once, each with and without a remainder."""
    windows = [square(op, 1), square(op, 3, pad=1)] if OPS[op].rank else [Knobs()]
    for window, inputs, outputs, rows in product(windows, (32, 37, 64), (32, 35, 64), (16, 19)):
        knobs = window.turn(inputs=inputs, outputs=outputs, bias=pick((False, True)))
        if OPS[op].rank:
            knobs = knobs.turn(batch=pick((1, 2)), size=(*(2, rows // 4)[3 - OPS[op].rank :], rows))
        else:
            knobs = knobs.turn(batch=rows * pick((1, 4)))
        yield Landmark(knobs, MEDIUM)


def _windows(op: str, pick: Pick) -> Iterator[Landmark]:
    """Each parameter of each axis alone, up to past 8 bits."""
    names = ("kernel", "stride", "dilation", "before", "after", *["extra"] * OPS[op].transposed)
    for name, axis in product(names, range(OPS[op].rank)):
        for value in (*range(LEAST[name] + 1, 12), 13, 16, 17, 33, 65, 130, 259):
            knobs = plain(op, pick, pick((2, 3))).set(name, axis, value)
            if name == "extra":
                knobs = knobs.set("stride", axis, value + 1)
            if not OPS[op].transposed or name in ("before", "after"):
                knobs = knobs.set("size", axis, 2 * value + pick(range(3, 7)))
            yield Landmark(knobs, keep=[("size", axis)])
    for kernel, stride, remainder in product((1, 2, 3, 4), (2, 3, 5), range(5)):
        if remainder < stride:
            knobs = plain(op, pick, kernel).turn(padding=pick(("same", "same", "same_lower")))
            size = tuple(stride * pick((1, 2)) + remainder for _ in knobs.size)
            yield Landmark(knobs.turn(size=size, stride=(stride,) * len(size)), MEDIUM)


def _crossings(op: str, pick: Pick) -> Iterator[Landmark]:
    """Every common window with every kind of grouping."""
    for kernel, stride, dilation, padded, grouping in product(
        (1, 2, 3, 4, 5, 7), (1, 2, 3), (1, 2), (False, True), GROUPINGS
    ):
        pad = max(kernel // 2, 1) * dilation * padded
        knobs = populated(op, pick, square(op, kernel, stride, pad, dilation), grouping)
        # The commonest have the most fast paths, so they keep their channels and get both biases.
        if kernel in (1, 3, 5) and stride < 3 and dilation == 1:
            yield Landmark(knobs.turn(bias=not knobs.bias), 10 * SMALL)
        yield Landmark(knobs)
    for mode, kernel, stride in product(("reflect", "replicate", "circular"), (3, 4, 7), (1, 2)):
        window = square(op, kernel, stride, kernel // 2).turn(mode=mode)
        yield Landmark(populated(op, pick, window, pick(GROUPINGS)))


def _wide_windows(op: str, pick: Pick) -> Iterator[Landmark]:
    """Kernels as in audio and patch layers, with every kind of stride, and atrous ones."""
    rank, transposed = OPS[op].rank, OPS[op].transposed
    for kernel in ((8, 11, 16, 21, 64, 256, 400), (8, 11, 13, 16, 21), (5, 6))[rank - 1]:
        for stride, padded in product({1, 2, 5, 8, kernel // 2, kernel}, (False, True)):
            # The last window ends on the last cell, or the size is a power of two.
            size = 1 << kernel.bit_length() if padded else kernel + 2 * stride
            knobs = square(op, kernel, stride, kernel // 2 * padded).turn(outputs=2)
            size = pick((2, 3)) if transposed else size
            yield Landmark(knobs.turn(size=(size,) * rank, bias=pick((False, True))), MEDIUM)
    for rate, beyond in product((4, 6, 12)[: 5 - rank], (-1, 0, 1, 2)):
        knobs = square(op, 3, 1, rate, rate).turn(size=(rate + beyond,) * rank)
        yield Landmark(knobs.turn(inputs=2, outputs=2), MEDIUM)


def _soaks(op: str, pick: Pick) -> Iterator[Landmark]:
    """Many calls of one layer, for warm-ups and for races that need something to split."""
    yield Landmark(plain(op, pick, 3), data=KINDS, repeat=8)
    for count in counts(op):
        thin = plain(op, pick, 1).turn(batch=2, inputs=2, outputs=2, size=(1,) * OPS[op].rank)
        # The linear ops have fewer counts, and so time for more calls of each.
        repeat = 20 if OPS[op].rank else 100
        yield Landmark(thin.set(*count, 4099), MEDIUM, [count], ("integers", "sparse"), repeat)


def _networks(op: str, pick: Pick) -> Iterator[Landmark]:
    """Each layer with its channels, and again at its size: whole, if that is cheap enough."""
    rank = OPS[op].rank
    layers = [layer.knobs(rank) for layer in networks.CONVOLUTIONS[op]] if rank else None
    channels = [("inputs", None), ("outputs", None), ("groups", None)]
    for layer in layers or networks.LINEAR[op]:
        bias = pick((False, True))
        whole = layer.turn(bias=bias)
        if (geometry := whole.build(op, "float32")).work <= LARGE:
            yield Landmark(whole, LARGE, data=("integers",))
        else:
            yield Landmark(whole, MEDIUM, [("size", axis) for axis in range(len(layer.size))])
        if rank:
            size = tuple(map(min, layer.size, (9 * step for step in layer.stride)))
            work = MEDIUM / 4 + 90 * prod(geometry.weight_shape)  # the weight is paid for anyway
            yield Landmark(layer.turn(bias=not bias, batch=2, size=size), work, channels)
        else:
            yield Landmark(layer.turn(bias=not bias), MEDIUM, [("inputs", None)])


def _bulk(op: str, pick: Pick) -> Iterator[Landmark]:
    """Large in several ways at once: element counts past 16 and 20 bits, and long sums."""
    rank = OPS[op].rank
    for kernel, stride, batch, groups, inputs, outputs, cells in (
        (3, 1, 1, 1, 3, 3, 70_000),
        (3, 2, 2, 2, 2, 3, 70_000),
        (3, 1, 3, 1, 2, 2, 90_000),
        (1, 1, 1, 1, 1, 1, 1_100_000),
        (3, 1, 17, 1, 17, 19, 280),
        (3, 1, 32, 1, 32, 32, 64),
        (1, 1, 65, 1, 130, 70, 36),
        (3, 2, 4, 1, 64, 64, 1024),
        (3, 1, 8, 4, 33, 17, 170),
        (3, 1, 1, 1, 1030, 130, 16),
        (5, 1, 2, 1, 260, 33, 49),
        (1, 1, 2, 1, 1100, 1030, 25),
        (1, 1, 2, 1, 16_400, 17, 9),
    ):
        knobs = square(op, kernel, stride, kernel // 2).turn(bias=pick((False, True)))
        if rank:
            side = round(cells ** (1 / rank))
            size = (*[side] * (rank - 1), side + pick((0, 1, 2)))
            knobs = knobs.turn(batch=batch, groups=groups, size=size)
        else:
            knobs = knobs.turn(batch=batch * cells)
        yield Landmark(knobs.turn(inputs=inputs, outputs=outputs), LARGE)


def twins(op: str, pick: Pick) -> Iterator[tuple[Knobs, Knobs]]:
    """Layers one knob apart, to be called in turn: a cache's key may leave that knob out."""
    for _ in range(3):
        base = plain(op, pick, 3)
        base = base.turn(size=tuple(pick((8, 9, 10)) for _ in range(OPS[op].rank or 2)))
        others = [base.turn(bias=not base.bias), base.turn(size=base.size[::-1])]
        others += [base.set(*count, 6) for count in counts(op)]
        for axis in range(OPS[op].rank):
            others += [base.set(name, axis, 2) for name in ("kernel", "stride", "dilation")]
            others += [base.set("before", axis, 0).set("after", axis, 2)]
            others += [base.set("before", axis, 2).set("after", axis, 2)]
            others += [base.set("size", axis, base.size[axis] - 2).set("after", axis, 3)]
        others += [base.turn(mode="reflect")] * bool(OPS[op].rank)
        yield from ((base, other) for other in others)
        if OPS[op].transposed:
            base = base.turn(stride=(2,) * len(base.size))
            yield base, base.turn(extra=(1,) * len(base.size))
