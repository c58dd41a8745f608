"""A case's tensors as torch and as TensorFlow hold them, and the order of a flatten."""

from collections.abc import Iterator
from math import prod

import numpy as np

from conformance.backends.framework import channels_last
from conformance.explain.notation import beside, counted, grid, prose, section, subscript, table
from conformance.layers.geometry import Geometry
from conformance.layers.layout import data_axes, permutation, weight_axes
from conformance.reference import Shape

_PLANES = 3  # of a sample, in the picture of its order


def layouts(geometry: Geometry, at: Shape | None) -> Iterator[str]:
    theirs, x = channels_last(geometry), geometry.input_shape
    data = data_axes(theirs.op, len(x))
    rows = [
        ["", "torch", "TensorFlow", "to TensorFlow", "and back"],
        _row("input", x, data, theirs.input),
        _row("weight", geometry.weight_shape, weight_axes(theirs.op), theirs.weight),
    ]
    columns_move = bool(not geometry.rank and theirs.input and geometry.valid)
    if columns_move:
        rows[-1][-2:] = ["see below"] * 2
    if geometry.bias:
        rows.append(_row("bias", (geometry.out_channels,), "", None))
    moved = theirs.input if geometry.rank else None
    if geometry.valid:
        rows.append(_row("output", geometry.result_shape, data, moved))
    yield section("Layouts", table(rows, left=len(rows[0])))
    if at and moved and (there := tuple(at[axis] for axis in permutation(data, moved))) != at:
        yield f"{subscript('output', at)} is {subscript('output', there)} in TensorFlow."
    if geometry.op == "conv2d" and geometry.valid and 1 < geometry.groups == geometry.in_channels:
        shape = [*geometry.kernel, geometry.groups, geometry.out_channels // geometry.groups]
        yield f"tf.nn.depthwise_conv2d takes that HWIO weight reshaped to {shape}."
    if columns_move:
        yield _moved_columns(geometry, data, str(theirs.input))


def _row(name: str, shape: Shape, ours: str, theirs: str | None) -> list[str]:
    if theirs is None:
        return [name, str(list(shape)), str(list(shape)), "as it is", "as it is"]
    there, back = permutation(ours, theirs), permutation(theirs, ours)
    shapes = f"{ours} {list(shape)}", f"{theirs} {[shape[axis] for axis in there]}"
    return [name, *shapes, f"permute{there}", f"permute{back}"]


def _moved_columns(geometry: Geometry, ours: str, theirs: str) -> str:
    outputs, features = geometry.weight_shape
    # Unflattened, the weight has the input's axes, with O in place of N.
    ours, theirs, shape = f"O{ours[1:]}", f"{theirs[1:]}O", (outputs, *geometry.input_shape[1:])
    there, back = permutation(ours, theirs), permutation(theirs, ours)
    held = tuple(shape[axis] for axis in there)
    return section(
        prose(
            f"TensorFlow flattens {theirs[:-1]} where torch flattens {ours[1:]}, so the weight's",
            "columns must move with the input's axes. A transpose alone is not enough:",
        ),
        [
            f"to TensorFlow  weight.reshape{shape}.permute{there}.reshape{features, outputs}",
            f"and back       weight.reshape{held}.permute{back}.reshape{outputs, features}",
        ],
    )


def flatten_order(geometry: Geometry) -> Iterator[str]:
    """How `flatten_linear` and `linear` differ on this input, whichever the case is."""
    shape, outputs = geometry.input_shape, geometry.out_channels
    sample = shape[1:]
    if len(sample) < 2 or not all(sample):
        same = "With two axes, flatten_linear does the same as linear: nothing needs flattening."
        yield same if len(shape) == 2 else "linear acts on the last axis, and flattens nothing."
        return
    features, last = prod(sample), shape[-1]
    flat = (
        f"flatten_linear reads each sample {list(sample)} row-major, last axis fastest, as one row"
        f" of {features:,}: a weight {[outputs, features]} gives {[shape[0], outputs]}, and every"
        " output sees the whole sample."
    )
    rows = (
        f"linear flattens nothing and maps each of a sample's {counted(features // last, 'row')}"
        f" of {last:,} alone: a weight {[outputs, last]} gives {[*shape[:-1], outputs]}, and every"
        " output sees one row."
    )
    own, other = (rows, flat) if geometry.op == "linear" else (flat, rows)
    yield prose(own, "By contrast,", other)
    yield section("The weight column that meets each element of a sample", _columns(geometry))


def _columns(geometry: Geometry) -> Iterator[str]:
    sample, theirs = geometry.input_shape[1:], channels_last(geometry.but(op="flatten_linear"))
    count = np.arange(prod(sample))
    orders = {"flatten_linear": count.reshape(sample), "linear": count.reshape(sample) % sample[-1]}
    if theirs.input and geometry.op == "flatten_linear":
        as_held = theirs.write_input(count.reshape(1, *sample)).shape
        orders[f"flattened as {theirs.input}"] = theirs.read_input(count.reshape(as_held))[0]
    planes, large = prod(sample[:-2]), prod(sample[-2:]) > 36
    shown = min(planes, 1 if large else _PLANES)
    for plane in range(shown):
        index = np.unravel_index(plane, sample[:-2])
        if index:
            yield subscript("input", ["n", *index, ":", ":"])
        yield from beside(*(grid(title, order[index]) for title, order in orders.items()))
    if planes > shown:
        yield f"and so on for {counted(planes - shown, 'more plane')}"
