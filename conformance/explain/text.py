"""A lesson as text: the output's shape, one element term by term, and the layouts."""

from collections.abc import Iterator
from math import prod

import numpy as np

from conformance.explain.layouts import flatten_order, layouts
from conformance.explain.lesson import NO_SOURCE, Axis, Lesson, Place, Terms
from conformance.explain.notation import (
    SIDE,
    Block,
    addition,
    beside,
    counted,
    grid,
    grid_rows,
    listed,
    number,
    prose,
    section,
    subscript,
    table,
)
from conformance.layers.dtypes import Array, round_to
from conformance.reference import Shape
from conformance.verdicts.verdict import Expectation

_CHANNELS = 8
_LINES = 48  # of windows, after which no further channel or depth is begun
_ROWS = 24  # in a table of single products
_DIGITS = 9  # of a result, as in a finding's message


def sections(lesson: Lesson, at: Shape | None) -> list[str]:
    """`at` is None where the output has no element."""
    geometry = lesson.geometry
    parts = ["\n".join(filter(None, [lesson.case.name, str(geometry), lesson.case.note.strip()]))]
    if not geometry.valid:
        duty = "A backend must raise or return nothing."
        parts.append(prose(f"The case is invalid: {lesson.why_no_element}.", duty))
    else:
        parts += [_output_size(lesson)] if lesson.axes else flatten_order(geometry)
        nothing = prose(f"Nothing is summed: {lesson.why_no_element}.")
        with np.errstate(all="ignore"):
            parts += _element(lesson, at) if at else [nothing]
    return [*parts, *layouts(geometry, at)]


def _output_size(lesson: Lesson) -> str:
    geometry, rows = lesson.geometry, []
    ends = zip(geometry.plan.output_padding, geometry.result_shape[2:], strict=True)
    for axis, (extra, cells) in zip(lesson.axes, ends, strict=True):
        size, stride, span = f"size {axis.size}", f"stride {axis.stride}", f"span {axis.span}"
        padding = f"padding ({axis.before} + {axis.after})"
        if geometry.transposed:
            formula = f"({size} - 1) * {stride} + {span} + appended {extra} - {padding}"
        else:
            formula = f"({size} + {padding} - {span}) // {stride} + 1"
        rows.append(f"{axis.name}: {formula} = {cells}")
    shape = list(geometry.result_shape)
    return section(f"The output is {shape}, with span = (kernel - 1) * dilation + 1", rows)


def _element(lesson: Lesson, at: Shape) -> Iterator[str]:
    place = lesson.place(at)
    terms, name = lesson.terms(place), subscript("output", at)
    if not lesson.case.fully_written:
        yield f"Values that the case does not give are small integers, from seed {lesson.seed}."
    yield _introduction(lesson, place, name)
    if lesson.axes and prod(lesson.geometry.kernel) > 1:
        shown = lines = 0
        for channel in lesson.channels(place.filter)[:_CHANNELS]:
            block = _windows(lesson, terms, shown)
            yield section(f"Channel {channel}: sum {number(terms.products[shown].sum())}", block)
            shown, lines = shown + 1, lines + len(block)
            if lines > _LINES:
                break
    else:
        shown = _ROWS
        yield "\n".join(f"  {line}" for line in _single_products(lesson, place, terms))
    yield "\n".join(_total(lesson, at, terms, shown))


def _introduction(lesson: Lesson, place: Place, name: str) -> str:
    geometry = lesson.geometry
    if not lesson.axes:
        if geometry.op == "linear":
            row = subscript("input", [*lesson.index(place)[:-1], ":"])
        else:
            row = f"input[{place.sample}], flattened,"
        reshaped = f"The sample's outputs fill {list(geometry.result_shape[1:])} row-major."
        return prose(
            f"{name} is {row} times weight[{place.filter}, :], summed.",
            reshaped * (geometry.op != "linear" and len(geometry.result_shape) > 2),
        )
    channels = lesson.channels(place.filter)
    some = f"channels {channels[0]} to {channels[-1]}" if channels[1:] else f"channel {channels[0]}"
    group = f", which {'are' if channels[1:] else 'is'} group {channels[0] // len(channels)}"
    if geometry.transposed:
        rule = (
            "Input i adds tap t of the kernel to output i * stride + t * dilation - padding before,"
            " so each tap is shown with the input that sends it here, or with . if none does."
        )
    else:
        rule = "The kernel is not flipped."
        if any(map(any, geometry.pads)):
            rule += f" Padding ({geometry.padding_mode}) is in parentheses."
    heading = prose(
        f"{name} applies filter {place.filter} to sample {place.sample},",
        f"over {some}{group * (geometry.groups > 1)}.",
        rule,
    )
    return section(heading, map(_reach, lesson.axes, place.position))


def _reach(axis: Axis, position: int) -> str:
    cells = axis.cells(position)
    nothing = "." if axis.transposed else "(zero)"
    sources = [
        nothing if source == NO_SOURCE else str(source) if real else f"(copy of {source})"
        for source, real in zip(axis.sources(cells), axis.holds_input(cells), strict=True)
    ]
    return f"{axis.name}: the taps meet the input at {listed(sources, SIDE)}"


def _input_cell(value: float, real: bool, transposed: bool) -> str:
    return f"{number(value)} " if real else ". " if transposed else f"({number(value)})"


def _windows(lesson: Lesson, terms: Terms, channel: int) -> Block:
    transposed, kernel = lesson.geometry.transposed, lesson.geometry.kernel

    def plane(*depth: int) -> Block:
        window, weights, products = (tensor[channel][depth] for tensor in terms[:3])
        real, where = terms.real[depth], "".join(f", D tap {tap}" for tap in depth)

        def product(tap: Shape) -> str:
            return "." if transposed and not real[tap] else number(products[tap])

        return beside(
            grid(f"window{where}", window, lambda i: _input_cell(window[i], real[i], transposed)),
            grid("kernel", weights),
            grid("products", products, product),
        )

    lines: Block = []
    cut = max(kernel[-2:]) > SIDE
    for depth in np.ndindex(kernel[:-2]):
        if len(lines) > _LINES:
            cut = True
            break
        lines += plane(*depth)
    return lines + [f"The sum includes the rest of the kernel {list(kernel)}."] * cut


def _single_products(lesson: Lesson, place: Place, terms: Terms) -> Block:
    """For the linear ops and for kernels of one tap."""
    geometry, real = lesson.geometry, bool(terms.real.all())
    rows = [["channel" if lesson.axes else "column", "element", "input ", "weight", "product"]]
    for offset, channel in enumerate(lesson.channels(place.filter)[:_ROWS]):
        value, weight, product = (tensor[offset].item() for tensor in terms[:3])
        element = ""
        if not lesson.axes:
            flat = place.sample * geometry.terms + channel
            element = subscript("input", np.unravel_index(flat, geometry.input_shape))
        cell = _input_cell(value, real, geometry.transposed)
        rows.append([str(channel), element, cell, number(weight), number(product)])
    return table([[row[0], *row[1 + bool(lesson.axes) :]] for row in rows])


def _total(lesson: Lesson, at: Shape, terms: Terms, shown: int) -> Iterator[str]:
    place, case, dtype = lesson.place(at), lesson.case, lesson.geometry.dtype
    sums = terms.products.reshape(len(terms.products), -1).sum(1)
    parts = [*map(number, sums[:shown])]
    if len(sums) > shown:
        rest = counted(len(sums) - shown, "more channel" if lesson.axes else "more column")
        parts.append(f"{number(sums[shown:].sum())} ({rest})")
    if terms.bias is not None:
        parts.append(f"{number(terms.bias)} (bias)")
    total = number(terms.total, _DIGITS)
    steps = [subscript("output", at), *[addition(parts)] * (len(parts) > 1), total]
    yield prose(" = ".join(steps))
    plane = lesson.reference(place)
    true = plane[place.position]
    exact, rounded = number(true, _DIGITS), number(round_to(dtype, true).item(), _DIGITS)
    stored = f", which is {rounded} in {dtype}" * (exact != rounded)
    yield f"The reference gives {exact}{stored}."
    if case.expected is not None:
        verdict = Expectation(lesson.geometry, lesson.operands).check_expected(case.expected)
        yield prose(verdict.message or "The case's `expected` agrees.")
    if plane.size > 1:
        yield ""
        yield _surroundings(at, plane[place.position[:-2]])


def _surroundings(at: Shape, plane: Array) -> str:
    here = at[-plane.ndim :]

    def cell(index: Shape) -> str:
        return f"[{number(plane[index], 4)}]" if index == here else f"{number(plane[index], 4)} "

    name = subscript("output", [*at[: -plane.ndim], *":" * plane.ndim])
    rows = grid_rows(plane.shape, cell, here)
    return section(f"{name}, with this element in brackets", table(rows, gap=" "))
