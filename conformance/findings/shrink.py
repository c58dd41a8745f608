"""Makes a failing geometry as small as it can be while it still fails."""

from collections.abc import Callable, Iterator
from math import prod

from conformance.layers.geometry import Geometry
from conformance.layers.knobs import LEAST, PER_AXIS, Knobs


class Spent(Exception):
    """Raised by `fails` when there is no time left to go on."""


def shrink(
    geometry: Geometry, fails: Callable[[Geometry], bool], supported: frozenset[str]
) -> Geometry:
    """Greedy, with the boldest steps first, since a step that crashes costs a process."""
    best, tried = geometry, {geometry}

    def adopt(knobs: Knobs) -> bool:
        nonlocal best
        candidate = knobs.within(best.op, supported).build(best.op, best.dtype)
        if candidate in tried or complexity(candidate) >= complexity(best):
            return False
        tried.add(candidate)
        if fails(candidate):
            best = candidate
        return best is candidate

    def lower(name: str, axis: int | None) -> None:
        """Bisect one knob. Faults come with a remainder too, so then try steps that keep it."""

        def value() -> int:
            return Knobs.of(best).get(name, axis)

        def adopts(smaller: int) -> bool:
            return adopt(Knobs.of(best).set(name, axis, smaller))

        low = LEAST[name]
        if any(adopts(small) for small in range(low, min(low + 3, value()))):
            return
        while low < value():
            middle = (low + value()) // 2
            if not adopts(middle):
                low = middle + 1
        for step in (2**power for power in range(value().bit_length() - 1, 0, -1)):
            if value() - step >= LEAST[name]:
                adopts(value() - step)

    try:
        start = None
        while start != best:
            start = best
            while any(adopt(knobs) for knobs in _leaps(best)):
                pass
            for name in ("batch", "groups", "inputs", "outputs"):
                lower(name, None)
            for name in PER_AXIS[::-1]:
                for axis in range(len(getattr(Knobs.of(best), name))):
                    lower(name, axis)
    except Spent:
        pass
    return best


def complexity(geometry: Geometry) -> tuple[int, ...]:
    """Fewer features first, then fewer elements, then smaller numbers."""
    knobs = Knobs.of(geometry)
    features = len(geometry.changed_parameters) + geometry.bias + (geometry.batch == 0)
    features += (knobs.padding != "explicit") + len(knobs.size) + len(knobs.reshape)
    shapes = geometry.input_shape, geometry.weight_shape, geometry.result_shape
    elements = sum(prod(max(size, 1) for size in shape) for shape in shapes)
    # Among equals the last axis holds the count, so that one fault shrinks to one case.
    counts = knobs.batch, knobs.groups, knobs.outputs, knobs.inputs, *knobs.size
    return features, elements, *counts, sum(sum(getattr(knobs, name)) for name in PER_AXIS)


def _leaps(geometry: Geometry) -> Iterator[Knobs]:
    """Several knobs back to their simplest at once."""
    knobs, simplest = Knobs.of(geometry), Knobs.simplest(geometry.op)
    ones = (1,) * len(knobs.size)
    yield simplest
    yield knobs.turn(batch=min(knobs.batch, 1), inputs=1, outputs=1, size=ones, bias=False)
    for names in (
        ("padding", "before", "after", "mode"),
        ("stride", "extra"),
        ("dilation",),
        ("groups",),
        ("bias",),
        ("batch", "unbatched"),
        ("size",),
        ("kernel",),
        ("padding",),
        ("mode",),
        ("reshape",),
    ):
        yield knobs.turn(**{name: getattr(simplest, name) for name in names})
    if not geometry.rank:
        for axis in range(len(knobs.size)):
            yield knobs.turn(size=knobs.size[:axis] + knobs.size[axis + 1 :])
        # The same amount on fewer axes.
        amount = "batch" if geometry.op == "linear" else "inputs"
        yield knobs.turn(size=(), **{amount: getattr(knobs, amount) * prod(knobs.size)})
        return
    for axis in range(geometry.rank):
        flat = knobs
        for name in PER_AXIS:
            flat = flat.set(name, axis, LEAST[name])
        yield flat
    # A large kernel may only be there to leave something after a deep crop.
    yield knobs.turn(
        size=ones,
        **{n: tuple(min(v, LEAST[n] + 1) for v in getattr(knobs, n)) for n in PER_AXIS[1:]},
    )
    # The same sum length, or the same count of elements, from one knob.
    yield simplest.turn(inputs=knobs.inputs * prod(knobs.kernel))
    for shape in (geometry.input_shape, geometry.result_shape):
        yield simplest.set("size", -1, max(prod(shape), 1))
