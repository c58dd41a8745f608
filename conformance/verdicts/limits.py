"""How far a sound kernel may be from the reference. docs/verdict.md gives each reason."""

from functools import cached_property
from math import sqrt

import numpy as np

from conformance.layers.dtypes import DTYPES, Array
from conformance.layers.sums import Sums

# Independent roundings of a sum of n terms stay below this many times sqrt(n) * u * S.
RANDOM_WALK = 2
# Winograd F(6x6, 3x3), the least accurate transform in use, has a root mean square error of
# about 25 u * scale and reached 61. Operands cut to 16 bits have about 150.
TRANSFORM_RMS = 80
# The error of a transform gathers at the edge of its tile: it reached 10 times that limit.
TRANSFORM_PEAK = 24
# From about this many terms on, summing the transformed channels costs more than transforming.
TRANSFORM_TERMS = 200
# The root mean square of m errors may exceed its long-run value by this many times 1 / sqrt(m).
FEW_OUTPUTS = 6


class Limits:
    """For finite float64 operands. Every array is `[sample, filter, position]`."""

    def __init__(self, sums: Sums, x: Array, w: Array, b: Array | None) -> None:
        self.sums, self.x, self.w = sums, x, w
        self.b = None if b is None else b[:, None]
        self.dtype = DTYPES[sums.dtype]
        self.accumulator = DTYPES[self.dtype.accumulator]
        # In float64 the reference rounds as much as the kernel does.
        self.roundoff = self.accumulator.roundoff * (2 if sums.dtype == "float64" else 1)
        self.products = sums.evaluate(x, w)
        self.reference = self.products if self.b is None else self.products + self.b

    @cached_property
    def magnitude(self) -> Array:
        """S: the same op on absolute values."""
        x, w, products = self.x, self.w, self.products
        if w.min(initial=0) < 0 or x.min(initial=0) < 0:
            products = self.sums.evaluate(np.abs(x), np.abs(w))
        return products if self.b is None else products + np.abs(self.b)

    @cached_property
    def terms(self) -> Array:
        """n: at most this many nonzero terms make an output."""
        counts: Array = (self.sums.filters(self.w) != 0).sum(1, keepdims=True)
        copies = self.sums.copies
        return counts + float(self.b is not None) if copies is None else counts * copies

    @cached_property
    def integral(self) -> bool:
        tensors = [t for t in (self.w, self.b, self.x) if t is not None and t.size]
        # The last values settle most data without a pass over it.
        return all(t.item(-1).is_integer() for t in tensors) and all(
            (t == np.rint(t)).all() for t in tensors
        )

    @cached_property
    def direct(self) -> Array:
        """The limit on each element, for any order of summation."""
        return self.summed_with(self.roundoff)

    def summed_with(self, roundoff: float, worst_case: bool = False) -> Array:
        n, size, total = self.terms, np.abs(self.reference), self.magnitude
        limit = n * total
        if not worst_case:
            # Errors can share a sign for as long as the partial sums do, which `size` covers.
            np.minimum(limit, RANDOM_WALK * np.sqrt(n) * total + n * size, out=limit)
        limit *= roundoff
        if self.integral:
            limit[total <= 1 / roundoff] = 0  # every partial sum is exact
        size += limit
        if self.b is not None:
            size += np.abs(self.products)  # rounded once before the bias, and once after
        if (copies := self.sums.copies) is not None:
            size += (copies - 1) * 2 * total  # each copy is rounded, and so is each sum of them
        size *= self.dtype.roundoff
        limit += size
        limit += 2 * (self.dtype.tiny + n * self.accumulator.tiny)  # flushed subnormals
        return limit

    def direct_in_full(self) -> Array:
        """`direct` with the allowances that few operands need and that are slow to work out."""
        x, w, tiny = np.abs(self.x), np.abs(self.w), self.dtype.tiny
        # Equal products round the same way every time.
        distinct, terms = np.unique(w).size, self.sums.filters(w).shape[1]
        repeats = distinct <= terms and distinct * np.unique(x).size <= terms
        limit = self.summed_with(self.roundoff, worst_case=repeats)
        if (flushed := x * (x < tiny)).any():
            limit += self.sums.evaluate(flushed, w)
        if (flushed := w * (w < tiny)).any():
            limit += self.sums.evaluate(x, flushed)
        return limit

    def may_overflow(self, y: Array, limit: Array) -> Array:
        """Where `y` is not finite and a sound kernel's result need not be."""
        overflowed: Array = ~np.isfinite(y) & (self.magnitude + limit >= self.accumulator.huge)
        for value in (self.reference, self.products):
            overflowed |= np.isinf(y) & (np.sign(y) * value + limit >= self.dtype.huge)
        return overflowed

    def fits_transform(self, excess: Array) -> bool:
        """Whether Winograd or an FFT explains the errors in `excess` of the direct limit."""
        x = self.sums.samples(self.x)
        if not x.size:
            return False
        filters, (_, groups, channels, _) = self.sums.filters(self.w), x.shape
        w = filters.reshape(groups, len(filters) // groups, channels, -1)

        def over_channels(of_x: Array, of_w: Array) -> Array:
            return (of_w @ of_x[..., None]).reshape(len(x), -1, 1)

        power, energy = np.square(x), np.square(w).sum(3)
        coherent = np.square(over_channels(x.mean(3), w.sum(3)))
        typical = over_channels(power.mean(3), energy) + coherent
        # A tile's error follows its own values, which can be far above the mean.
        local = np.maximum(typical, over_channels(power.max(3), energy) / 9)
        unit = TRANSFORM_RMS * self.roundoff * np.sqrt(1 + self.terms / TRANSFORM_TERMS)
        if not (np.isfinite(local).all() and (excess <= TRANSFORM_PEAK * unit * local**0.5).all()):
            return False
        share = np.divide(excess, unit * typical**0.5, out=np.zeros_like(excess), where=excess > 0)
        return sqrt(np.square(share).mean()) <= 1 + FEW_OUTPUTS / sqrt(share.size)
