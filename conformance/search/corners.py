"""The few kinds of layer at which libraries most often go wrong. Every search gets these first."""

from collections.abc import Iterator
from itertools import product
from operator import mul

from conformance.layers.geometry import Geometry
from conformance.layers.knobs import Knobs
from conformance.layers.ops import OPS
from conformance.search.places import Pick, plain, square, uneven


def corners(op: str, pick: Pick) -> Iterator[Knobs]:
    for bias in (False, True):
        yield uneven(op, pick).turn(batch=0, bias=bias, unbatched=False, mode="zeros")
    rank = OPS[op].rank
    if not rank:
        return
    yield plain(op, pick, 3).turn(batch=0, mode=pick(("reflect", "replicate", "circular")))
    for axis in range(rank):
        # Every window misses the input.
        for dilation, bias in product((1, 2, 3), (False, True)):
            knobs = plain(op, pick, 1).turn(batch=2, bias=bias).set("size", axis, 1)
            knobs = knobs.set("stride", axis, 2).set("dilation", axis, dilation)
            yield knobs.set("before", axis, 3).set("after", axis, 3)
        # The kernel overhangs both ends, with channels that do and do not fill a vector.
        for stride, inputs in product((1, 2), (3, 16)):
            knobs = plain(op, pick, 3).turn(batch=2, inputs=inputs).set("stride", axis, stride)
            yield knobs.set("size", axis, pick((1, 2)))
    # `same` leaves cells over, or appends them.
    for padding, kernel in product(("same", "same", "same_lower"), (1, 2)):
        stride = kernel + pick((3, 4))
        size = tuple(stride * pick((1, 2)) for _ in range(rank))
        yield plain(op, pick, kernel).turn(padding=padding, stride=(stride,) * rank, size=size)
    # Depthwise layers have an entry point and fusions of their own.
    for stride, bias in product((1, 2), (False, True)):
        knobs = plain(op, pick, 3).turn(groups=pick((2, 3, 8)), inputs=1, outputs=pick((1, 1, 2)))
        yield knobs.turn(stride=(stride,) * rank, bias=bias)
    # A strided 1x1 layer is packed into a matrix, and an odd batch is cut between two threads.
    for inputs, batch, step in product((3, 6, 12), (3, 5), (1, 2)):
        steps = (*[step] * (rank - 1), 2)
        cells = [pick(((20, 27, 35), (5, 6, 7), (3, 4))[rank - 1]) for _ in steps]
        size = tuple(cells if OPS[op].transposed else map(mul, cells, steps))
        knobs = square(op, 1).turn(batch=batch, inputs=inputs, outputs=pick((1, 2, 8)))
        yield knobs.turn(size=size, stride=steps, extra=tuple(s - 1 for s in steps))


def impossible(op: str, dtype: str, pick: Pick) -> Iterator[Geometry]:
    """Kernels one cell longer than the input, on one axis and on all."""
    if OPS[op].rank and not OPS[op].transposed:
        layer = square(op, pick((2, 3))).turn(outputs=pick((1, 2))).build(op, dtype)
        short = tuple(size - 1 for size in layer.size)
        yield layer.but(input_shape=(*layer.input_shape[:2], *short))
        yield layer.but(input_shape=(*layer.input_shape[:-1], short[-1]))
