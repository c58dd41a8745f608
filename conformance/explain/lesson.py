"""The terms of any one output element, gathered without computing the others."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from conformance import reference
from conformance.layers.case import Case
from conformance.layers.data import supply
from conformance.layers.dtypes import Array
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.layout import spatial_axes
from conformance.reference import GeometryError, Shape

NO_SOURCE = -1


class Axis:
    """A spatial axis, as a line of cells that the kernel slides along.

    Cell 0 holds the first input. A transposed layer's inputs lie `stride` cells apart.
    """

    def __init__(self, geometry: Geometry, number: int) -> None:
        self.name = spatial_axes(geometry.rank)[number]
        self.transposed, self.mode = geometry.transposed, geometry.padding_mode
        self.size, self.taps = geometry.size[number], geometry.kernel[number]
        self.stride, self.dilation = geometry.stride[number], geometry.dilation[number]
        self.span, (self.before, self.after) = geometry.span[number], geometry.pads[number]

    def cells(self, position: int) -> Array:
        """The cell under each tap, for the output at `position`."""
        offsets = np.arange(self.taps) * self.dilation
        if self.transposed:
            return position + self.before - offsets
        return position * self.stride - self.before + offsets

    def holds_input(self, cells: Array) -> Array:
        """False for padding, and for the gaps of a transposed layer."""
        index, gap = np.divmod(cells, self.stride if self.transposed else 1)
        return np.asarray((gap == 0) & (index >= 0) & (index < self.size))

    def sources(self, cells: Array) -> Array:
        """The index in the input of each cell's value, or `NO_SOURCE`."""
        if self.mode != "zeros":
            return np.asarray(self._padded_indices[cells + self.before])
        index = cells // self.stride if self.transposed else cells
        return np.where(self.holds_input(cells), index, NO_SOURCE)

    @cached_property
    def _padded_indices(self) -> Array:
        return reference.pad(np.arange(self.size), ((self.before, self.after),), self.mode)


class Place(NamedTuple):
    """An output element. For `linear`, each row of the input is a sample."""

    sample: int
    filter: int
    position: Shape


class Terms(NamedTuple):
    """The first three are `[channel, *tap]`; a linear op's features count as channels."""

    window: Array
    kernel: Array
    products: Array
    real: Array  # for each tap, whether it meets the input itself
    bias: float | None
    total: float


class Lesson:
    """A case with its values: those written, and small integers for the rest."""

    def __init__(self, case: Case, seed: int) -> None:
        self.case, self.geometry = case, case.geometry
        self.seed = seed if case.seed is None else case.seed
        self.axes = [Axis(self.geometry, number) for number in range(self.geometry.rank)]

    @cached_property
    def why_no_element(self) -> str:
        """Empty where the output has one."""
        try:
            shape = self.geometry.result_shape
        except GeometryError as error:
            return f"no result exists, since {error}"
        return "" if all(shape) else f"the batch is empty, and so is the output {list(shape)}"

    @cached_property
    def operands(self) -> Operands:
        return next(supply(self.case, self.seed, ["integers"])).operands

    @cached_property
    def filters(self) -> Array:
        """The weight as `[filter, channel, *tap]`."""
        rows = self.geometry.filters(self.operands.weight)
        return rows.reshape(len(rows), -1, *self.geometry.kernel)

    @cached_property
    def samples(self) -> Array:
        """The input as `[sample, channel, *cell]`."""
        return self.operands.input.reshape(self.geometry.batch, -1, *self.geometry.size)

    def place(self, at: Shape) -> Place:
        if self.axes:
            return Place(at[0], at[1], at[2:])
        flat = int(np.ravel_multi_index(at, self.geometry.result_shape))
        return Place(*divmod(flat, self.geometry.out_channels), ())

    def index(self, place: Place) -> Shape:
        if self.axes:
            return place.sample, place.filter, *place.position
        flat = place.sample * self.geometry.out_channels + place.filter
        return tuple(map(int, np.unravel_index(flat, self.geometry.result_shape)))

    def channels(self, filter: int) -> range:
        """Those of the filter's group."""
        count = self.filters.shape[1]
        group = filter // (self.geometry.out_channels // self.geometry.groups)
        return range(group * count, (group + 1) * count)

    def read(self, sample: int, channels: range, cells: Sequence[Array]) -> tuple[Array, Array]:
        """The padded input at these cells of each axis, and which of them are no padding."""
        along = [*zip(self.axes, cells, strict=True)]
        sources = [axis.sources(some) for axis, some in along]
        values = self.samples[sample][np.ix_(np.arange(channels.start, channels.stop), *sources)]
        filled = _everywhere([source != NO_SOURCE for source in sources])
        real = _everywhere([axis.holds_input(some) for axis, some in along])
        return np.where(filled, values.astype(np.float64), 0), real

    def cells(self, position: Shape) -> list[Array]:
        return [axis.cells(i) for axis, i in zip(self.axes, position, strict=True)]

    @np.errstate(all="ignore")
    def terms(self, place: Place) -> Terms:
        channels = self.channels(place.filter)
        window, real = self.read(place.sample, channels, self.cells(place.position))
        kernel = self.filters[place.filter].astype(np.float64)
        # Padding is multiplied, even by infinity; a transposed layer's gaps are not.
        products = np.where(real | (not self.geometry.transposed), window * kernel, 0)
        bias = None if self.operands.bias is None else float(self.operands.bias[place.filter])
        return Terms(window, kernel, products, real, bias, float(products.sum() + (bias or 0)))

    @np.errstate(all="ignore")
    def reference(self, place: Place) -> Array:
        """The reference at every position, for this sample and this filter alone."""
        geometry, channels = self.geometry, self.channels(place.filter)
        x = self.samples[place.sample, channels.start : channels.stop][None]
        w = self.filters[place.filter][None]
        b = None if self.operands.bias is None else self.operands.bias[place.filter, None]
        if not self.axes:
            return np.asarray(reference.linear(x, w, b)[0, 0])
        w = w.swapaxes(0, 1) if geometry.transposed else w
        convolve = getattr(reference, geometry.op)
        return np.asarray(convolve(x, w, b, **geometry.parameters | {"groups": 1})[0, 0])


def _everywhere(masks: list[Array]) -> Array:
    """True where the mask of every axis is."""
    return reduce(np.logical_and.outer, masks, np.array(True))
