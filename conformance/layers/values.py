"""The kinds of values. Each kind shows faults that the others hide."""

from collections.abc import Callable
from functools import reduce
from math import log2, prod

import numpy as np
from numpy.random import Generator

from conformance.layers.dtypes import DTYPES, Array, round_to
from conformance.layers.geometry import Geometry
from conformance.reference import Shape

Tensors = list[Array]  # input, weight and bias, not yet rounded

_INTEGERS = np.array([-3, -2, -1, 1, 2, 3], np.float32)


def _shapes(geometry: Geometry) -> tuple[Shape, ...]:
    return geometry.input_shape, geometry.weight_shape, (geometry.out_channels,)


def _precision(geometry: Geometry) -> type[np.float32] | type[np.float64]:
    return np.float64 if geometry.dtype == "float64" else np.float32


def _each(geometry: Geometry, draw: Callable[[int], Array]) -> Tensors:
    """One draw, cut into the three tensors: the fixed cost of a draw outweighs a small one."""
    shapes = _shapes(geometry)
    a, b, c = map(prod, shapes)
    flat = draw(a + b + c)
    return [flat[:a].reshape(shapes[0]), flat[a : a + b].reshape(shapes[1]), flat[a + b :]]


def _index(rng: Generator, count: int) -> int:
    return int(rng.random() * count)


def integers(geometry: Geometry, rng: Generator) -> Tensors:
    """Every sum is exact, so one dropped, doubled or misplaced term shows, however long it is."""
    return _each(geometry, lambda n: _INTEGERS.take(rng.integers(6, size=n, dtype=np.uint8)))


def _hard_to_round(geometry: Geometry, rng: Generator) -> Callable[[int], Array]:
    """Full mantissas that lose as much as they can, all in one direction, to a shorter format."""

    def either_sign(count: int) -> Array:
        centred = rng.random(count, _precision(geometry)) - 0.5
        return np.asarray(2 * centred + np.copysign(1, centred))

    if geometry.dtype != "float32":
        return either_sign
    # Positive, and in [1, 1.125), where an error is largest relative to the value. The bits after
    # the 8th begin 01 and those after the 16th are 0111 1111 (the worst for a cut to 16 bits) or
    # 0011 1111 (the worst for a split into two bfloat16s).
    fixed = np.uint32(0x3F80_4000 | (0x7F, 0x3F)[_index(rng, 2)])

    def draw(count: int) -> Array:
        bits = rng.bit_generator.random_raw(count // 2 + 1).view(np.uint32)[:count]
        return (bits & np.uint32(0x000F_3F00) | fixed).view(np.float32)

    return draw


def _few_of(rows: int, terms: int, rng: Generator) -> Array:
    """A mask with two places in each row, and one more at the far end, where tails are."""
    kept = np.zeros((rows, terms), bool)
    kept[np.arange(rows), (rng.random((2, rows)) * terms).astype(int)] = True
    kept[::2, -1] = True
    return kept


def sparse(geometry: Geometry, rng: Generator) -> Tensors:
    """A few full-mantissa products for each output: lost precision cannot hide in a long sum."""
    x, w, b = _each(geometry, _hard_to_round(geometry, rng))
    if not geometry.valid:
        return [x, w, b]
    kept = _few_of(geometry.out_channels, geometry.terms, rng)
    if geometry.transposed:
        kept = kept.reshape(geometry.groups, w.shape[1], -1, *geometry.kernel).swapaxes(1, 2)
    return [x, np.where(kept.reshape(w.shape), w, 0), b / 4]


def signed(geometry: Geometry, rng: Generator) -> Tensors:
    """Normal values, which cancel."""
    return _each(geometry, lambda n: rng.standard_normal(n, _precision(geometry)))


def positive(geometry: Geometry, rng: Generator) -> Tensors:
    """Sums that only grow, until a narrow accumulator drops what is added."""
    x, w, b = _each(geometry, lambda n: rng.random(n, _precision(geometry)) + 2**-6)
    overflows = geometry.terms > DTYPES[geometry.dtype].huge
    return [x / 64, w / 64, b] if overflows else [x, w, b]


def zeros(geometry: Geometry, rng: Generator) -> Tensors:
    """Zeros as ReLU and pruning leave them, for shortcuts that skip too much."""
    x, w, b = signed(geometry, rng)
    x = np.maximum(x, 0)
    for tensor in (x, w, b):
        if tensor.size:
            axis = _index(rng, tensor.ndim)
            tensor.swapaxes(0, axis)[_index(rng, tensor.shape[axis])] = 0
    return [x, w, b]


def patterned(geometry: Geometry, rng: Generator) -> Tensors:
    """What real tensors hold and random ones never do, for shortcuts that look at the values."""
    x, w, b = signed(geometry, rng)
    inputs: tuple[Callable[[], Array], ...] = (
        lambda: np.full_like(x, 0.7),  # a blank image
        lambda: 1.0 * (x > 1.8),  # a few ones
        lambda: np.floor(np.abs(x) * 997) % 256,  # pixels
        lambda: np.minimum(x, 0),
        lambda: x + 100,  # not centred
    )
    weights: tuple[Callable[[], Array], ...] = (
        lambda: w,
        lambda: np.full_like(w, 0.3),  # a box filter
        lambda: np.rint(w / 2),  # quantised
        lambda: w * 1024,  # which overflows float16 on large inputs
        lambda: reduce(np.multiply, np.ix_(*map(rng.standard_normal, w.shape))) + w / 512,
        lambda: np.eye(len(w), w[0].size).reshape(w.shape) + w / 8192,  # as initialised
    )
    b[: _index(rng, b.size + 1)] = 0
    weight = weights[_index(rng, len(weights))]() if w.size else w
    return [inputs[_index(rng, len(inputs))](), weight, b]


def mixed(geometry: Geometry, rng: Generator) -> Tensors:
    """Samples and filters of very different sizes, for a scale that they wrongly share."""
    x, w, b = signed(geometry, rng)
    reach = 4 if geometry.dtype == "float16" else 24
    for tensor in (x, w):
        rows = tensor.T  # a view with the first axis last
        rows *= 2.0 ** -np.floor(rng.random(len(tensor)) * reach)
    return [x, w, b * 2.0**-reach]


def _scaled(geometry: Geometry, rng: Generator, sign: int) -> Tensors:
    x, w, b = signed(geometry, rng)
    if geometry.dtype == "float16":
        # As far as the outputs, of about sqrt(terms), stay normal and finite.
        reach = max(int(12 - log2(geometry.terms + 1) / 2), 0) if sign > 0 else 6
    else:
        # Past any threshold that someone would write, with room left for an FFT's growth.
        reach = 200 if geometry.dtype == "float64" else 96
    shares = ((1, 0), (0, 1), (0.5, 0.5), (1, -1), (-1, 1))[_index(rng, 5)]
    x_scale, w_scale = (2.0 ** int(sign * reach * share) for share in shares)
    return [x * x_scale, w * w_scale, b * (x_scale * w_scale)]


def large(geometry: Geometry, rng: Generator) -> Tensors:
    """Scaled up by a power of two, for clamps and early overflow."""
    return _scaled(geometry, rng, 1)


def small(geometry: Geometry, rng: Generator) -> Tensors:
    """Scaled down by a power of two, for thresholds and added epsilons."""
    return _scaled(geometry, rng, -1)


def nan(geometry: Geometry, rng: Generator) -> Tensors:
    """One planted NaN, or now and then an infinite input, which must not be swallowed."""
    x, w, b = signed(geometry, rng)
    places = [(x, np.nan)] * 4 + [(x, np.inf), (x, -np.inf), (w, np.nan), (b, np.nan)]
    tensor, value = places[_index(rng, len(places) - (not geometry.bias))]
    if tensor.size:
        tensor.flat[_index(rng, tensor.size)] = value
    return [x, w, b]


def nudged(geometry: Geometry, rng: Generator) -> Tensors:
    """`integers` with one tensor barely changed, for caches that look at too little."""
    tensors = integers(geometry, rng)
    flat = tensors[_index(rng, 2 + geometry.bias)].reshape(-1)
    if _index(rng, 4) == 0:
        flat *= 1 + max(2**-11, 2 * DTYPES[geometry.dtype].roundoff)  # a step of training
    elif flat.size:
        # A swap keeps every checksum that ignores order.
        i, j = flat.size // 2, _index(rng, flat.size)
        flat[i], flat[j] = (flat[j], flat[i]) if flat[i] != flat[j] else (-flat[i],) * 2
    return tensors


# A NaN comes early, to poison whatever a kernel keeps for the calls after it.
MAKERS = {
    maker.__name__: maker
    for maker in (
        integers,
        nudged,
        nan,
        sparse,
        signed,
        positive,
        zeros,
        patterned,
        mixed,
        large,
        small,
    )
}


def output_gradient(kind: str, geometry: Geometry, rng: Generator) -> Array:
    count, channels = prod(geometry.result_shape), geometry.out_channels
    dy: Array
    if kind == "integers-backward":
        dy = _INTEGERS.take(rng.integers(6, size=count, dtype=np.uint8))
    elif kind == "positive-backward":
        dy = rng.random(count, _precision(geometry)) + 2**-6
    elif kind == "sparse-backward" and count:
        kept = _few_of(channels, count // channels, rng).reshape(channels, geometry.batch, -1)
        dy = np.where(kept.swapaxes(0, 1).ravel(), _hard_to_round(geometry, rng)(count), 0)
    else:
        dy = rng.standard_normal(count, _precision(geometry))
    if kind == "nan-backward" and count:
        dy[_index(rng, count)] = np.nan  # a loss scaler must get to see it
    if kind == "small-backward":
        dy *= 2.0 ** (-6 if geometry.dtype == "float16" else -60)
    return round_to(geometry.dtype, dy.reshape(geometry.result_shape))
