"""One call of a convolution or linear layer inside a running model, whatever the framework."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from conformance.layers.dtypes import Array, from_tensor
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts, data_axes, permutation, weight_axes
from conformance.layers.ops import OPS
from conformance.reference import Pairs, Shape


class Frame(NamedTuple):
    """How a framework's tensor becomes canonical: a reshape, a permutation and a reshape."""

    stored: Shape
    split: Shape
    order: Shape
    canonical: Shape

    @classmethod
    def of(
        cls, stored: Shape, order: Shape | None = None, canonical: Shape | None = None
    ) -> "Frame":
        stored = tuple(map(int, stored))
        order = tuple(range(len(stored))) if order is None else order
        return cls(stored, stored, order, canonical or tuple(stored[axis] for axis in order))

    @property
    def moved(self) -> Shape:
        return tuple(self.split[axis] for axis in self.order)

    def read(self, tensor: Any) -> Array:
        array: Array = np.asarray(from_tensor(tensor))
        return array.reshape(self.split).transpose(self.order).reshape(self.canonical)

    def write(self, array: Array) -> Array:
        back = np.argsort(self.order)
        if array.shape != self.canonical and self.moved == self.canonical:
            return array.transpose(back)  # a repaired output may have another size
        return array.reshape(self.moved).transpose(back).reshape(self.stored)


class Site(NamedTuple):
    """A layer, and how its framework lays out the tensors."""

    geometry: Geometry
    input: Frame
    weight: Frame
    output: Frame
    variable: str = "kernel"  # the name of the weight in a Keras layer


@dataclass(frozen=True, eq=False)
class Call:
    """It has not been made yet. The tensors are the framework's own."""

    name: str
    site: Site
    input: Any
    weight: Any
    bias: Any
    make: Callable[[Array], Any]  # on an input in the framework's layout; the bias is included
    # What the layer itself padded its input with just before, and how.
    own_padding: tuple[Pairs, str] | None = None

    @property
    def geometry(self) -> Geometry:
        return self.site.geometry

    def read_input(self) -> Array:
        return self.site.input.read(self.input).copy()  # the model may write over it later

    def output_for(self, x: Array) -> Array:
        """Canonical, as `x` is."""
        return self.site.output.read(self.make(self.site.input.write(x).copy()))


# Sees each call, and returns the canonical output to go on with, or None to let it be made.
Watch = Callable[[Call], Array | None]


def watched(watch: Watch, call: Call) -> Array | None:
    """The output to go on with, as a new array in the framework's layout."""
    y = watch(call)
    return None if y is None else call.site.output.write(y).copy()


def convolution(layouts: Layouts, x: Shape, w: Shape, **layer: Any) -> Site | None:
    """`layer` holds the fields of a `Geometry`. None where no such layer exists."""
    op = layouts.op
    if not len(x) == len(w) == op.rank + 2:
        return None
    axes, taps = data_axes(op, len(x)), weight_axes(op)
    moves = permutation(layouts.input or axes, axes)
    frames = Frame.of(x, moves), Frame.of(w, permutation(layouts.weight or taps, taps))
    geometry = Geometry(op.name, frames[0].canonical, frames[1].canonical, **layer)
    if not geometry.valid:
        return None
    stored = tuple(geometry.result_shape[axis] for axis in np.argsort(moves))
    return Site(geometry, *frames, Frame.of(stored, moves))


def channels_first(rank: int, transposed: bool) -> Layouts | None:
    op = OPS.get(f"conv{'_transpose' * transposed}{rank}d")
    return op and Layouts(op)


def transposed_window(full: Shape, kept: Shape, odd_before: bool = False) -> dict[str, Any]:
    """The padding and output_padding that keep the middle `kept` of `full` cells."""
    totals = [cells - size for cells, size in zip(full, kept, strict=True)]
    befores = [(max(total, 0) + odd_before) // 2 for total in totals]
    pairs = [(b, max(total, 0) - b) for b, total in zip(befores, totals, strict=True)]
    return {"padding": pairs, "output_padding": [max(-total, 0) for total in totals]}


def product_equation(weight_first: bool, input_axes: int) -> str:
    """A matrix product with a weight, as an einsum."""
    if weight_first:
        return "oi,i->o" if input_axes == 1 else "oi,...ir->...or"
    return "...i,io->...o"


def contraction(equation: str, weight_first: bool, x: Shape, w: Shape, **layer: Any) -> Site | None:
    """The linear layer that an einsum of an input and a weight is, if it is one."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    of_x, _, of_w = left.partition(",")
    if weight_first:
        of_x, of_w = of_w, of_x
    if not arrow:
        once = sorted(axis for axis in left if axis.isalpha() and left.count(axis) == 1)
        result = "..." * ("..." in left) + "".join(once)
    unnamed = "".join(map(str, range(len(x) - len(of_x.replace("...", "")))))
    of_x, result = of_x.replace("...", unnamed), result.replace("...", unnamed)
    sizes = dict(zip(of_x, map(int, x), strict=False))
    summed = "".join(axis for axis in of_x if axis in of_w)
    rows = "".join(axis for axis in of_x if axis not in summed)
    made = "".join(axis for axis in result if axis in of_w)
    plain = (len(sizes), len(of_x), len(set(of_w)), len(of_w)) == (len(x), len(x), len(w), len(w))
    if not plain or not summed or not made:
        return None
    if sorted(rows + made) != sorted(result) or sorted(summed + made) != sorted(of_w):
        return None
    if any(sizes.setdefault(a, int(size)) != size for a, size in zip(of_w, w, strict=True)):
        return None
    leading = tuple(sizes[axis] for axis in rows)
    inputs, outputs = (prod(sizes[axis] for axis in axes) for axes in (summed, made))
    geometry = Geometry("linear", (*leading, inputs), (outputs, inputs), **layer)
    if not geometry.valid:
        return None
    y = tuple(sizes[axis] for axis in result)
    return Site(
        geometry,
        Frame.of(x, permutation(of_x, rows + summed), geometry.input_shape),
        Frame.of(w, permutation(of_w, made + summed), geometry.weight_shape),
        Frame.of(y, permutation(result, rows + made), geometry.result_shape),
    )
