"""What each frame of the animation shows. A large layer is cut to the part near one element."""

from collections.abc import Sequence
from itertools import islice, product
from math import prod
from typing import NamedTuple

import numpy as np

from conformance.explain.lesson import NO_SOURCE, Axis, Lesson, Place, Terms
from conformance.explain.notation import addition, around, counted, number, subscript
from conformance.layers.dtypes import Array
from conformance.reference import Shape

_CELLS = 15  # along an axis of the input
_TAPS = 7  # along an axis of the kernel; two windows must fit in `_CELLS`
_FRAMES = 64  # for an output plane that is drawn whole
_STEPS = {1: 12, 2: 4}  # along each axis of a larger one, by its axes
_HEIGHT = 39  # in cells, of all channels together: room for the three of a 7x7 stem
_PLANES = 6
_SAMPLES, _FILTERS, _FEATURES = 4, 8, 16  # of a linear op
_DIGITS = 3

Labels = Sequence[object]


class Panel(NamedTuple):
    """A titled grid. The masks broadcast to its cells."""

    role: str  # input, kernel, products or output
    title: str
    cells: Array  # of text
    lit: Array | bool = False
    padding: Array | bool = False
    rows: Labels = ()
    columns: Labels = ()
    sign: str = ""  # drawn before it


class Frame(NamedTuple):
    rows: list[list[Panel]]
    output: Panel
    caption: str


class Film(NamedTuple):
    """All of its frames have panels of the same sizes."""

    title: str
    remarks: list[str]
    frames: list[Frame]


@np.errstate(all="ignore")
def film(lesson: Lesson, at: Shape) -> Film:
    place = lesson.place(at)
    remarks, frames = (_sliding if lesson.axes else _stepping)(lesson, place)
    return Film(lesson.case.name, [str(lesson.geometry), *filter(None, remarks)], frames)


def _texts(values: Array) -> Array:
    cells = np.vectorize(number, [object])(values.astype(np.float64), _DIGITS)
    return np.atleast_2d(cells)


def _caption(lesson: Lesson, place: Place, terms: Terms, shown: list[float], rest: Array) -> str:
    parts = [number(value, _DIGITS) for value in shown]
    if rest.size:
        parts.append(f"{number(rest.sum(), _DIGITS)} ({counted(rest.size, 'more product')})")
    if terms.bias is not None:
        parts.append(f"{number(terms.bias, _DIGITS)} (bias)")
    steps = [addition(parts)] * (len(parts) > 1) + [number(terms.total, _DIGITS)]
    return " = ".join([subscript("output", lesson.index(place)), *steps])


def _filling(title: str, totals: Array, step: int, rows: Labels, columns: Labels) -> Panel:
    """The output once `step`, counted from 0, is done."""
    order = np.arange(totals.size).reshape(totals.shape)
    cells = np.where(order <= step, _texts(totals), "")
    return Panel("output", title, cells, order == step, False, rows, columns)


class _View(NamedTuple):
    """The part of an axis that is drawn."""

    positions: range
    taps: Array  # in the order of their cells
    cells: Array

    @classmethod
    def of(cls, axis: Axis, centre: int, outputs: int, steps: int) -> "_View":
        taps = np.arange(min(axis.taps, _TAPS))[:: -1 if axis.transposed else 1]
        while True:
            positions = around(centre, outputs, steps)
            read = np.unique([axis.cells(position)[taps] for position in positions])
            if len(read) <= _CELLS:
                break
            steps -= 1
        # What stride and dilation skip is drawn too, where there is room.
        end = read[-1] + 1
        if not axis.transposed and positions.stop == outputs:
            end = axis.size + axis.after
        return cls(positions, taps, np.arange(read[0], end) if end - read[0] <= _CELLS else read)


def _labels(axis: Axis, cells: Array) -> list[str]:
    sources = np.where(axis.holds_input(cells), axis.sources(cells), NO_SOURCE)
    return ["" if source == NO_SOURCE else str(source) for source in sources]


def _sliding(lesson: Lesson, chosen: Place) -> tuple[list[str], list[Frame]]:
    geometry, transposed = lesson.geometry, lesson.geometry.transposed
    axes, depth = lesson.axes[-2:], chosen.position[:-2]  # a 3-D layer slides in one output plane
    sizes = geometry.result_shape[-len(axes) :]
    steps = _CELLS if prod(sizes) <= _FRAMES else _STEPS[len(axes)]
    views = [
        _View.of(axis, centre, size, steps)
        for axis, centre, size in zip(axes, chosen.position[-2:], sizes, strict=True)
    ]
    channels, taps = lesson.channels(chosen.filter), np.ix_(*(view.taps for view in views))
    height = len(views[0].cells) if len(views) == 2 else 1
    depths = geometry.kernel[:-2]
    room = min(_HEIGHT // height, _PLANES)
    # Where some must be left out anyway, a few make the point as well as many.
    room = room if len(channels) * prod(depths) <= room else min(room, 3)
    planes = [*islice(np.ndindex(len(channels), *depths), room)]
    cells = [*lesson.cells(chosen.position)[:-2], *(view.cells for view in views)]
    padded, real = lesson.read(chosen.sample, channels[:room], cells)
    rows, columns = [(), *map(_labels, axes, cells[-2:])][-2:]

    def row(plane: Shape, terms: Terms, lit: Array) -> list[Panel]:
        title = f"channel {channels[plane[0]]}" + "".join(f", D tap {d}" for d in plane[1:])
        outside, missed = ~real[plane[1:]], ~terms.real[plane[1:]][taps]
        values = np.where(outside & transposed, "", _texts(padded[plane]))
        products = np.where(missed & transposed, "", _texts(terms.products[plane][taps]))
        subtotal = number(terms.products[plane][taps].sum(), _DIGITS)
        return [
            Panel("input", title, values, lit, outside, rows, columns),
            Panel(
                "kernel",
                "kernel",
                _texts(terms.kernel[plane][taps]),
                True,
                sign="\N{MULTIPLICATION SIGN}",
            ),
            Panel("products", f"products, sum {subtotal}", products, True, missed, sign="="),
        ]

    positions = [view.positions for view in views]
    places = [chosen._replace(position=(*depth, *spot)) for spot in product(*positions)]
    totals = np.zeros([1, *map(len, positions)][-2:])
    name = subscript("output", [chosen.sample, chosen.filter, *depth, *":" * len(axes)])
    frames = []
    for step, place in enumerate(places):
        terms, under = lesson.terms(place), lesson.cells(place.position)[-2:]
        lit = np.zeros([len(view.cells) for view in views], bool)
        met = (np.isin(v.cells, some[v.taps]) for v, some in zip(views, under, strict=True))
        lit[np.ix_(*met)] = True
        hidden = np.ones(terms.products.shape, bool)
        for plane in planes:
            hidden[plane][taps] = False
        shown = [terms.products[plane][taps].sum() for plane in planes]
        totals.flat[step] = terms.total
        frames.append(
            Frame(
                [row(plane, terms, lit) for plane in planes],
                _filling(name, totals, step, *[(), *positions][-2:]),
                _caption(lesson, place, terms, shown, terms.products[hidden]),
            )
        )
    cuts = [
        _part(len(planes), len(channels) * prod(depths), "kernel plane" if depth else "channel"),
        _part(prod(len(view.taps) for view in views), prod(geometry.kernel[-2:]), "tap"),
        _part(len(places), prod(geometry.result_shape[2:]), "position"),
    ]
    key = f"Grey cells are padding ({geometry.padding_mode})." * (not real.all())
    if transposed:
        key = "The inputs lie a stride apart, and the kernel is drawn flipped."
    skips = any(np.ptp(view.cells) >= len(view.cells) for view in views)
    return [key, "Cells between the taps are left out." * skips, _shown(cuts)], frames


def _stepping(lesson: Lesson, chosen: Place) -> tuple[list[str], list[Frame]]:
    """For the linear ops: each row of the input meets each row of the weight."""
    geometry = lesson.geometry
    samples = around(chosen.sample, geometry.batch, _SAMPLES)
    filters = around(chosen.filter, geometry.out_channels, _FILTERS)
    columns = range(min(geometry.terms, _FEATURES))
    x = _texts(lesson.samples[np.ix_(samples, columns)])
    w = _texts(lesson.filters[np.ix_(filters, columns)])
    split = -1 if geometry.op == "linear" else 1
    rows = _indices(samples, geometry.input_shape[:split])
    elements = _indices(columns, geometry.input_shape[split:])
    title = "input, row by row" if geometry.op == "linear" else "input, each sample flattened"
    totals, frames = np.zeros((len(samples), len(filters))), []
    for step, (sample, filter) in enumerate(product(samples, filters)):
        place = Place(sample, filter, ())
        terms = lesson.terms(place)
        totals.flat[step] = terms.total
        shown, rest = np.split(terms.products, [len(columns)])
        panels = [
            Panel("input", title, x, np.c_[samples] == sample, False, rows, elements),
            Panel("kernel", "weight", w, np.c_[filters] == filter, False, filters, columns),
            Panel("products", "products", _texts(shown), True),
        ]
        output = _filling("output", totals, step, rows, filters)
        caption = _caption(lesson, place, terms, [*shown], rest)
        frames.append(Frame([[panel] for panel in panels], output, caption))
    cuts = [
        _part(len(samples), geometry.batch, "row"),
        _part(len(columns), geometry.terms, "column"),
        _part(len(filters), geometry.out_channels, "output"),
    ]
    return [_shown(cuts)], frames


def _indices(flat: range, shape: Shape) -> list[str]:
    return [",".join(map(str, np.unravel_index(place, shape))) for place in flat]


def _part(shown: int, total: int, noun: str) -> str:
    return f"{shown} of {counted(total, noun)}" * (shown < total)


def _shown(cuts: list[str]) -> str:
    return f"Shown: {', '.join(filter(None, cuts))}." * any(cuts)
