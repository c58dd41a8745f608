"""The table of mistakes. Each entry yields the forms that its mistake takes in a layer."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from conformance.findings import blunders
from conformance.findings.blunders import Blunder
from conformance.layers.dtypes import DTYPES
from conformance.layers.geometry import Geometry
from conformance.layers.layout import data_axes, permutation, spatial_axes, weight_axes
from conformance.layers.ops import OPS

Forms = Iterator[tuple[str, str, Blunder]]  # what happens, the fix, and the mistake itself


class Form(NamedTuple):
    name: str
    what: str
    fix: str
    make: Blunder


_TABLE: dict[str, Callable[[Geometry], Forms]] = {}


def mistake(entry: Callable[[Geometry], Forms]) -> None:
    _TABLE[entry.__name__.replace("_", "-")] = entry


def forms(geometry: Geometry) -> list[Form]:
    """They depend on the op, the dtype and the number of axes alone. The usual ones come first."""
    return [Form(name, *form) for name, entry in _TABLE.items() for form in entry(geometry)]


@mistake
def kernel_flipped(g: Geometry) -> Forms:
    for count in range(g.rank, 0, -1):
        for axes in combinations(range(2, 2 + g.rank), count):
            names = " and ".join(spatial_axes(g.rank)[axis - 2] for axis in axes)
            fix = f"Walk the taps the other way, or np.flip(weight, {axes})."
            flip = blunders.changing("weight", partial(np.flip, axis=axes))
            yield f"the kernel is reversed along {names}", fix, flip


@mistake
def kernel_axes_swapped(g: Geometry) -> Forms:
    axes = weight_axes(OPS[g.op])
    for order in [*permutations(axes[2:])][1:]:
        other = axes[:2] + "".join(order)
        fix = f"Keep the spatial axes in {axes[2:]} order. `.T` reverses them: use a permutation."
        for held, read in ((other, axes), (axes, other)):
            what = f"the kernel's {held[2:]} axes are read as {read[2:]}"
            yield what, fix, blunders.misreading("weight", axes, held, read)


def _reshaped(tensor: str, axes: str, layouts: list[str]) -> Forms:
    """A reshape, or nothing at all, in place of a transpose between any two of `layouts`."""
    for held, read in permutations(dict.fromkeys([axes, *layouts]), 2):
        if tensor == "weight" and all(held.index(a) == read.index(a) for a in "OI"):
            continue  # that is kernel-axes-swapped
        # What comes back is put right, so there the mistake is made in reverse.
        true, taken = (read, held) if tensor == "output" else (held, read)
        what = f"the {tensor} is laid out as {true} but taken for {taken}"
        fix = f"Move its axes, as no reshape can: {tensor}.transpose{permutation(true, taken)}."
        yield what, fix, blunders.misreading(tensor, axes, held, read)


def _data_layouts(g: Geometry, tensor: str, ndim: int) -> Forms:
    axes = data_axes(OPS[g.op], ndim)
    if len(axes) == ndim > 1:
        cells = axes.replace("N", "").replace("C", "")
        orders = [f"N{cells}C", f"NC{cells}", f"CN{cells}", f"C{cells}N", f"{cells}NC"]
        orders += [f"{cells}CN", f"N{cells[::-1]}C", f"NC{cells[::-1]}", axes[::-1]]
        yield from _reshaped(tensor, axes, orders)


@mistake
def weight_layout(g: Geometry) -> Forms:
    axes = weight_axes(OPS[g.op])
    taps = axes[2:]
    orders = [f"{taps}IO", f"O{taps}I", f"{taps}OI", f"OI{taps}", f"IO{taps}", f"I{taps}O"]
    yield from _reshaped("weight", axes, [*orders, axes[::-1]])


@mistake
def input_layout(g: Geometry) -> Forms:
    if g.op != "flatten_linear":
        yield from _data_layouts(g, "input", len(g.input_shape))
    elif len(g.input_shape) == 2:
        yield from _reshaped("input", "NC", ["CN"])


@mistake
def output_layout(g: Geometry) -> Forms:
    yield from _data_layouts(g, "output", len(g.result_shape))


@mistake
def flatten_order(g: Geometry) -> Forms:
    axes = data_axes(OPS[g.op], len(g.input_shape))
    if g.op == "flatten_linear" and len(axes) == len(g.input_shape):
        for order in [*permutations(axes[1:])][1:]:
            other = "N" + "".join(order)
            for held, read in ((other, axes), (axes, other)):
                what = f"a sample is flattened as {held[1:]}, but the weight expects {read[1:]}"
                fix = f"Transpose before flattening: input.transpose{permutation(held, read)}."
                yield what, fix, blunders.misreading("input", axes, held, read)


@mistake
def padding_side(g: Geometry) -> Forms:
    verb = "cropped" if g.transposed else "padded"
    fix = "Apply each axis's (before, after) as it is given. `same` puts the odd cell after."
    moves: dict[str, Callable[[int, int], int]] = {
        f"the cells {verb} before and after are swapped": lambda before, after: after,
        f"every cell is {verb} before": lambda before, after: before + after,
        f"every cell is {verb} after": lambda before, after: 0,
        f"the {verb} cells are split evenly, the odd one before": lambda b, a: (b + a + 1) // 2,
        f"the {verb} cells are split evenly, the odd one after": lambda b, a: (b + a) // 2,
        f"the larger side is {verb} before too": max,
        f"the smaller side is {verb} before too": min,
        f"one cell too many is {verb} before": lambda b, a: b + (b + a > 0),
        f"one cell too few is {verb} before": lambda b, a: b - (b + a > 0),
    }
    everywhere = [("", range(g.rank))] * bool(g.rank)
    alone = [(f" on {name}", [axis]) for axis, name in enumerate(spatial_axes(g.rank))]
    for where, axes in everywhere + alone * (g.rank > 1):
        for what, move in moves.items():
            yield what + where, fix, partial(blunders.shifted, move=move, axes=axes)
    if g.rank and not g.transposed:
        what = "`same` centres windows that leave cells over, as if it could pad less than nothing"
        yield what, "Clamp the total padding at 0.", blunders.centred
    pairs: dict[str, Callable[[Geometry], object]] = {
        f"both sides are {verb} as the first should be": lambda g: [b for b, _ in g.pads],
        f"both sides are {verb} as the last should be": lambda g: [a for _, a in g.pads],
        "the padding's axes are in reverse order": lambda g: g.pads[::-1],
        "all the befores and then all the afters are taken for pairs": (
            lambda g: np.transpose(g.pads).reshape(-1, 2).tolist()
        ),
        "pairs are taken for all the befores and then all the afters": (
            lambda g: np.reshape(g.pads, (2, -1)).T.tolist()
        ),
    }
    for what, padding in pairs.items() if g.rank else ():
        yield what, fix, blunders.setting("padding", padding)


@mistake
def padding_mode(g: Geometry) -> Forms:
    fix = "Fill the border as `padding_mode` says: with zeros by default, and for `reflect` "
    fix += "without repeating the edge."
    modes = ("zeros", "reflect", "replicate", "circular", "symmetric")
    for mode in modes if g.rank and not g.transposed else ():
        yield f"the padding is filled as {mode}", fix, partial(blunders.filled, mode=mode)
        for side, word in enumerate(("before", "after")) if mode != "zeros" else ():
            half = partial(blunders.half_filled, mode=mode, side=side)
            yield f"the padding {word} the input is filled as {mode}", fix, half


@mistake
def bias(g: Geometry) -> Forms:
    once = "Add bias[o] once to every element of output channel o, after the whole sum."
    yield "the bias is dropped", once, blunders.changing("bias", np.zeros_like)
    yield "the bias is subtracted", once, blunders.changing("bias", np.negative)
    yield "the bias is added several times", once, blunders.bias_multiplied
    yield "the bias is missing from some outputs", once, blunders.bias_partly_dropped
    yield "the bias is added with each tap or block", once, blunders.bias_repeated_unevenly
    yield "the bias is added along another axis", once, blunders.bias_across
    yield "the bias is reversed", once, blunders.changing("bias", np.flip)
    first = blunders.changing("bias", lambda b: np.full_like(b, b[0]))
    yield "every channel gets the first bias", once, first
    for what, order in blunders.CHANNEL_ORDERS.items() if g.rank else ():
        yield f"the bias has {what}", once, blunders.regrouping(order, "bias")


@mistake
def group_order(g: Geometry) -> Forms:
    fix = "Each group owns adjacent channels. With a depthwise multiplier M, channel c makes "
    fix += "outputs c*M to c*M + M - 1."
    for tensors in (
        "input",
        "weight",
        "output",
        "input output",
        "weight bias",
        "weight output",
        "output bias",
        "weight output bias",
        "input weight output bias",
    ):
        for what, order in blunders.CHANNEL_ORDERS.items() if g.rank else ():
            names = tensors.split()
            yield f"{what}, in the {' and '.join(names)}", fix, blunders.regrouping(order, *names)


_STEPS = "Use each axis's own, in `cell = position * stride + tap * dilation`."


def _parameter(g: Geometry, name: str) -> Forms:
    changes: dict[str, Callable[[tuple[int, ...]], object]] = {
        "is ignored": lambda values: 1,
        "has its axes reversed": lambda values: values[::-1],
        "of the first axis is used for all": lambda values: values[0],
        "of the last axis is used for all": lambda values: values[-1],
    }
    for what, change in changes.items() if g.rank else ():
        yield f"the {name} {what}", _STEPS, partial(blunders.stepping, name=name, change=change)


@mistake
def stride(g: Geometry) -> Forms:
    return _parameter(g, "stride")


@mistake
def dilation(g: Geometry) -> Forms:
    yield from _parameter(g, "dilation")
    if g.rank and not g.transposed:
        what = "the dilation is ignored, and the taps gather around the window's centre"
        yield what, _STEPS, blunders.gathered


_FORMATS = {11: "TF32 or float16", 8: "bfloat16", 24: "float32"}
FULL_PRECISION = (
    "Keep every bit of the operands, sum in float32 or wider, and round once, to nearest. "
    "Turn off TF32 and autocast."
)


@mistake
def reduced_precision(g: Geometry) -> Forms:
    own = DTYPES[g.dtype].bits
    operands = ("input weight bias", "input weight", "input", "weight", "bias")
    for bits in dict.fromkeys([*_FORMATS, *range(7, 22), own]):
        kept = f"{bits} of {own} significant bits survive"
        kept = f"to {_FORMATS[bits]}: {kept}" if bits in _FORMATS else f"so that {kept}"
        for verb, rounding in (("rounded", np.rint), ("truncated", np.trunc)):
            cut = partial(blunders.cut, bits=bits, rounding=rounding)
            for names in map(str.split, operands) if bits < own else ():
                what = f"the {' and '.join(names)} {'are' if names[1:] else 'is'} {verb} {kept}"
                yield what, FULL_PRECISION, blunders.changing(names, cut)
            if bits < own or (bits == own and rounding is np.trunc):
                result = partial(blunders.result_cut, bits=bits, rounding=rounding)
                yield f"the result is {verb} {kept}", FULL_PRECISION, result
    for dtype in ("float16", "bfloat16", "float32"):
        if dtype != g.dtype and (DTYPES[dtype].bits < own or dtype == "float16"):
            kept = f"{min(DTYPES[dtype].bits, own)} of {own} significant bits survive"
            for names in map(str.split, operands):
                what = f"the {' and '.join(names)} pass through {dtype}, and its range: {kept}"
                yield what, FULL_PRECISION, blunders.changing(names, blunders.through(dtype))
            what = f"the layer is computed in {dtype}: {kept}"
            yield what, FULL_PRECISION, partial(blunders.computed_in, dtype=dtype)
