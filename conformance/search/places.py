"""The places where faults gather, each a way to set the knobs from a source of choices."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from math import log2
from typing import Any

from conformance.layers.geometry import Geometry
from conformance.layers.knobs import Knobs
from conformance.layers.ops import OPS
from conformance.reference import Shape, spans

# Chooses one of the options. Those that come first are simpler, which Hypothesis shrinks towards.
Pick = Callable[[Sequence[Any]], Any]
Count = tuple[str, int | None]  # a knob that counts something and, if it has one for each, the axis

# Each side of the sizes at which vectors, tiles and blocks end and dispatchers switch.
EDGES = sorted(
    {2**power + step for power in range(4, 13) for step in (-1, 0, 1)}
    | {20, 24, 25, 28, 40, 48, 49, 56, 80, 96, 97, 100, 112, 192, 193, 384, 385, 768, 1000, 3072}
)
_CHANNELS = (1, 2, 3, 4, 5, 6, 7, 8, 8, 9, 12, 13, 16, 16, 17, 19, 24, 32, 33, 40, 64, 67)
_NAMES = ("explicit",) * 4 + ("same", "same", "same_lower")
_MODES = ("zeros",) * 5 + ("reflect", "replicate", "circular")


def _axes(op: str, pick: Pick, options: Sequence[int]) -> Shape:
    return tuple(pick(options) for _ in range(OPS[op].rank))


def _linear_axes(op: str, pick: Pick, knobs: Knobs, options: Sequence[int]) -> Knobs:
    size = tuple(pick(options) for _ in range(pick((0, 0, 1, 1, 2, 2, 3, 4))))
    if op == "linear":
        return knobs.turn(size=size, unbatched=pick(range(16)) == 15)
    return knobs.turn(size=size, reshape=tuple(pick((1, 2, 3)) for _ in range(pick((0, 0, 1, 2)))))


def _with_room(op: str, knobs: Knobs) -> Knobs:
    """`size` counted from the smallest input that holds a window, so that outputs vary too."""
    if OPS[op].transposed:
        return knobs
    span = spans(knobs.kernel, knobs.dilation)
    return knobs.turn(size=tuple(n + k - 1 for n, k in zip(knobs.size, span, strict=True)))


def _window(op: str, pick: Pick, **options: Sequence[int]) -> Knobs:
    """Every axis and each side drawn on its own."""
    axes = {name: _axes(op, pick, values) for name, values in options.items()}
    return Knobs().turn(bias=pick((False, True)), padding=pick(_NAMES), mode=pick(_MODES), **axes)


def uneven(op: str, pick: Pick) -> Knobs:
    """Nothing equal to anything else, and features crossed."""
    if not OPS[op].rank:
        knobs = Knobs(pick(range(1, 10)), 1, pick(range(1, 20)), pick(range(1, 20)))
        return _linear_axes(op, pick, knobs.turn(bias=pick((False, True))), range(1, 6))
    pads = (0, 0, 1, 2, 3)
    knobs = _window(
        op,
        pick,
        size=range(1, (20, 10, 5)[OPS[op].rank - 1]),
        kernel=range(1, (8, 6, 4)[OPS[op].rank - 1]),
        stride=(1, 1, 2, 2, 3, 4),
        dilation=(1, 1, 1, 2, 3),
        before=pads,
        after=pads,
        extra=range(4),
    )
    return _with_room(op, knobs).turn(
        batch=pick((1, 2, 3)),
        groups=pick((1, 1, 1, 2, 3, 4)),
        inputs=pick(range(1, 7)),
        outputs=pick(range(1, 7)),
    )


def degenerate(op: str, pick: Pick) -> Knobs:
    """Axes of one, empty batches, and windows that lie wholly in the padding."""
    few, pads = (1, 1, 1, 2, 3), (0, 0, 0, 1, 2, 5, 9)
    knobs = _window(
        op,
        pick,
        size=few,
        kernel=few,
        stride=few,
        dilation=few,
        before=pads,
        after=pads,
        extra=pads,
    )
    knobs = knobs.turn(batch=pick((1, 1, 2, 2, 3, 0)), inputs=pick(few), outputs=pick(few))
    if OPS[op].rank:
        return knobs.turn(groups=pick(few))
    return _linear_axes(op, pick, knobs, (*few, 0) if op == "linear" else few)


def strided(op: str, pick: Pick) -> Knobs:
    """Strides and padding above the kernel, with every remainder, and deep one-sided crops."""
    if not OPS[op].rank:
        return uneven(op, pick)
    pads = (0, 0, 0, *range(1, 11))
    knobs = _window(
        op,
        pick,
        size=range(1, 8 - 2 * (OPS[op].rank - 1) if OPS[op].transposed else 24),
        kernel=(1, 1, 2, 2, 3, 4, 5),
        stride=range(1, 11),
        dilation=(1, 1, 1, 2, 3, 5),
        before=pads,
        after=pads,
        extra=range(10),
    )
    few = (1, 1, 2, 3)
    return knobs.turn(batch=pick(few), groups=pick(few), inputs=pick(few), outputs=pick(few))


@cache
def square(op: str, kernel: int, stride: int = 1, pad: int = 0, dilation: int = 1) -> Knobs:
    """The same window on every axis, which is what fast paths are written for."""
    window = {"kernel": kernel, "stride": stride, "dilation": dilation, "before": pad, "after": pad}
    return Knobs.simplest(op).turn(**{k: (v,) * OPS[op].rank for k, v in window.items()})


def plain(op: str, pick: Pick, kernel: int) -> Knobs:
    """A small layer whose output is as large as its input."""
    size = tuple(pick((3, 4, 5)) for _ in range(OPS[op].rank or pick((0, 1))))
    counts = {"batch": pick((1, 2)), "inputs": pick((2, 3)), "outputs": pick((2, 3, 4))}
    return square(op, kernel, pad=kernel // 2).turn(size=size, bias=pick((False, True)), **counts)


def populated(op: str, pick: Pick, knobs: Knobs, grouping: str) -> Knobs:
    """A window with channels, a size and a batch such as networks have."""
    inputs, outputs = pick(_CHANNELS), pick(_CHANNELS)
    groups, inputs, outputs = {
        "dense": (1, inputs, pick((outputs, outputs, inputs))),
        "grouped": (pick((2, 3, 4, 8)), pick((2, 3, 4, 8, 16)), pick((1, 2, 3, 4, 8, 16))),
        "depthwise": (max(inputs, 2), 1, 1),
        "multiplied": (max(inputs, 2), 1, pick((2, 3, 4))),
    }[grouping]
    size = _axes(op, pick, range(1, (70, 20, 9)[OPS[op].rank - 1]))
    knobs = knobs.turn(
        batch=pick((1, 1, 2, 2, 3, 4, 5, 8)),
        groups=groups,
        inputs=inputs,
        outputs=outputs,
        bias=pick((False, True)),
        size=pick((size, size[:1] * len(size))),
        extra=(pick((0, 1)),) * len(size),
    )
    return _with_room(op, knobs)


GROUPINGS = ("dense", "grouped", "depthwise", "multiplied")


def typical(op: str, pick: Pick) -> Knobs:
    """The windows that networks use, over channels that do and do not fill a vector."""
    if not OPS[op].rank:
        knobs = uneven(op, pick)
        return knobs.turn(batch=pick(_CHANNELS), inputs=pick(_CHANNELS), outputs=pick(_CHANNELS))
    kernel, dilation = pick((1, 1, 3, 3, 3, 2, 4, 5, 7)), pick((1, 1, 1, 1, 2))
    pad = pick((0, 1, kernel // 2 * dilation, kernel // 2 * dilation))
    window = square(op, kernel, pick((1, 1, 1, 2, 2, kernel)), pad, dilation)
    window = window.turn(padding=pick(_NAMES[:5]), mode=pick(("zeros",) * 4 + _MODES))
    return populated(op, pick, window, pick(("dense", "dense", *GROUPINGS)))


def counts(op: str) -> list[Count]:
    names = ["inputs", "outputs", "batch", *["groups"] * bool(OPS[op].rank)]
    return [*((name, None) for name in names), *(("size", axis) for axis in range(OPS[op].rank))]


def fit(op: str, dtype: str, knobs: Knobs, work: float, keep: Collection[Count] = ()) -> Geometry:
    """Build it, halving the largest count that is not in `keep` until it costs at most `work`."""
    while (geometry := knobs.build(op, dtype)).work > work:
        free: list[Count] = [(name, None) for name in ("batch", "groups", "inputs", "outputs")]
        free += [("size", axis) for axis in range(len(knobs.size))]
        values = {count: knobs.get(*count) for count in free if count not in keep}
        if max(values.values()) <= 2:
            break
        # Building is slow, so halve as often as the excess calls for before trying again.
        for _ in range(max(int(log2(geometry.work / work)), 1)):
            count = max(values, key=values.__getitem__)
            values[count] = max((values[count] + 1) // 2, 2)
            knobs = knobs.set(*count, values[count])
    return geometry


def anywhere(op: str, dtype: str, supported: frozenset[str], pick: Pick, work: float) -> Geometry:
    """One of the places, now and then with a count or two at an edge."""
    knobs = pick((uneven, uneven, uneven, degenerate, strided, typical))(op, pick)
    keep = []
    for _ in range(pick((0, 0, 0, 0, 1, 1, 2))):
        keep.append(pick(counts(op)))
        edges = [edge for edge in EDGES if edge**3 <= work * 10]
        knobs = knobs.set(*keep[-1], pick(edges))
    knobs = knobs.within(op, supported)
    geometry = fit(op, dtype, knobs, work, keep[:1])
    return geometry if geometry.work <= 3 * work else fit(op, dtype, knobs, work)
