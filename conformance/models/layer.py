"""A layer with the values that it met, in the canonical layout."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from conformance import reference
from conformance.layers.dtypes import DTYPES, Array, from_tensor
from conformance.layers.geometry import Geometry
from conformance.models.calls import Call, Site
from conformance.reference import Pairs

# Scaling a filter, as folding a normalisation into it does, rounds each weight a few times.
_SCALING_ROUNDINGS = 16


@dataclass(frozen=True, eq=False)
class Layer:
    index: int  # among its model's calls
    name: str
    site: Site
    geometry: Geometry
    input: Array
    weight: Array
    bias: Array | None
    output: Array
    peeled: Pairs = ()  # the padding that `bare` took off the input

    @classmethod
    def of(cls, index: int, call: Call) -> "Layer":
        """Its output is yet to come."""
        b = None if call.bias is None else np.asarray(from_tensor(call.bias)).ravel()
        x, w = call.read_input(), call.site.weight.read(call.weight)
        return cls(index, call.name, call.site, call.geometry, x, w, b, np.empty(0))

    def giving(self, output: Array) -> "Layer":
        return replace(self, output=np.array(output))

    @cached_property
    def filters(self) -> Array:
        return self.geometry.filters(self.weight)

    @property
    def offsets(self) -> Array:
        """The bias, which is zeros if there is none."""
        zeros = np.zeros(self.geometry.out_channels, np.float32)
        return zeros if self.bias is None else self.bias.astype(np.float32)

    @cached_property
    def checksum(self) -> tuple[int, int]:
        """Equal for weights that hold the same values in any order."""
        bits = self.weight.astype(np.float32, copy=False).view(np.uint32)
        return bits.size, int(bits.sum(dtype=np.uint64))

    @cached_property
    def directions(self) -> Array:
        return directions(self.filters)

    @cached_property
    def peak(self) -> float:
        """Neither padding nor another order changes it."""
        return float(np.abs(self.input).max(initial=0))

    @cached_property
    def bare(self) -> "Layer":
        """With whatever padded its input beforehand taken for its own padding."""
        g = self.geometry
        if not g.rank or g.transposed:
            return self
        for mode in (g.padding_mode,) if any(map(any, g.pads)) else reference.PADDING_MODES:
            room = [
                [span - 1 - cells for cells in pair]
                for span, pair in zip(g.span, g.pads, strict=True)
            ]
            rows = (np.moveaxis(self.input, axis, 0) for axis in range(2, 2 + g.rank))
            peeled = tuple(_border(x, mode, *most) for x, most in zip(rows, room, strict=True))
            x = self.input[:, :, *(slice(before, -after or None) for before, after in peeled)]
            pads = np.add(g.pads, peeled).tolist()
            inner = g.but(input_shape=x.shape, padding=pads, padding_mode=mode)
            if any(map(any, peeled)) and inner.valid:
                return replace(self, geometry=inner, input=x, peeled=peeled)
        return self

    def padded(self, x: Array) -> Array:
        """Undoes `bare` for an input."""
        if not self.peeled:
            return x
        return reference.pad(x, self.peeled, self.geometry.padding_mode).astype(x.dtype)


def _border(x: Array, mode: str, most_before: int, most_after: int) -> tuple[int, int]:
    """How many of the first and last rows of `x` are what padding in this mode gives."""

    def widths(most: int) -> Iterator[int]:
        return iter(range(min(most, len(x) - 1), 0, -1))

    if mode == "circular":
        total = next((n for n in widths(most_before + most_after) if (x[:n] == x[-n:]).all()), 0)
        return total // 2, total - total // 2

    def padded_by(rows: Array, n: int) -> bool:
        if mode == "reflect":
            return np.array_equal(rows[:n], rows[2 * n : n : -1])
        fill = rows[n] if mode == "replicate" else 0
        return bool((rows[0] == fill).all() and (rows[:n] == fill).all())

    before = next((n for n in widths(most_before) if padded_by(x, n)), 0)
    return before, next((n for n in widths(most_after) if padded_by(x[::-1], n)), 0)


def directions(filters: Array, any_order: bool = False) -> Array:
    """A number for each filter that scaling it leaves alone. A filter of zeros has NaN."""
    w = filters.astype(np.float64)
    w = np.sort(np.abs(w)) if any_order else w
    probe = np.random.default_rng(0).standard_normal(w.shape[1])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(w @ probe) / np.sqrt(np.einsum("ij,ij->i", w, w)))


def _scaling_error(*layers: Layer) -> float:
    roundoff = max(DTYPES[layer.geometry.dtype].roundoff for layer in layers)
    return _SCALING_ROUNDINGS * max(roundoff, DTYPES["float32"].roundoff)


def scaled_copy(filters: Array, layer: Layer) -> bool:
    """Whether each of the layer's filters is a multiple of the same one of `filters`."""
    if filters.shape != layer.filters.shape:
        return False
    for rows in (slice(2), slice(None)):  # the first two settle most
        gap = np.abs(directions(filters[rows]) - directions(layer.filters[rows]))
        if (gap > _scaling_error(layer)).any():
            return False
    return bool(np.isfinite(gap).any())


def share_filters(one: Layer, other: Layer, any_order: bool = False) -> bool:
    """Whether the filters of one are among those of the other, each scaled as it may be.

    `any_order` is that of the weights within a filter.
    """
    if one.geometry.terms != other.geometry.terms:
        return False
    if one.geometry.groups > 1 and not any_order:  # a filter's place says which input it reads
        return scaled_copy(one.filters, other) or not (one.weight.any() and other.weight.any())
    both = [directions(t.filters, True) if any_order else t.directions for t in (one, other)]
    few, many = sorted(both, key=len)
    if len(few) == len(many) and np.isnan(few).sum() < np.isnan(many).sum():
        few, many = many, few
    few, many = few[~np.isnan(few)], np.sort(many[~np.isnan(many)])
    error = _scaling_error(one, other)
    return bool((many.searchsorted(few - error) < many.searchsorted(few + error, "right")).all())
