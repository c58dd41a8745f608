import ast
import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance import reference
from conformance.layers.geometry import Geometry
from conformance.layers.ops import OPS
from conformance.strategies import geometries, operands

CONVOLUTIONS = [op for op in OPS if OPS[op].rank]
FORWARD = [op for op in CONVOLUTIONS if not OPS[op].transposed]
quick = settings(max_examples=40)


def draw_layer(data, op, **options):
    geometry = data.draw(geometries(op, "float64", work=3e4, **options).filter(is_small))
    return geometry, *data.draw(operands(geometry, ["integers"]))


def is_small(geometry):
    return geometry.work < 1e5


def padding_of(geometry, axis):
    """The cells before, and the output's size, from the wording of the interface."""
    size, stride = geometry.size[axis], geometry.stride[axis]
    span = (geometry.kernel[axis] - 1) * geometry.dilation[axis] + 1
    if geometry.padding in ("same", "same_lower"):
        cells = size * stride if geometry.transposed else -(-size // stride)
        total = max(span - stride if geometry.transposed else (cells - 1) * stride + span - size, 0)
        return (total + (geometry.padding == "same_lower")) // 2, cells
    before, after = (0, 0) if geometry.padding == "valid" else geometry.padding[axis]
    if geometry.transposed:
        return before, (size - 1) * stride + span + geometry.output_padding[axis] - before - after
    return before, (before + size + after - span) // stride + 1


def source_cell(cell, size, mode):
    if 0 <= cell < size:
        return cell
    reflected = -cell if cell < 0 else 2 * (size - 1) - cell
    nearest = min(max(cell, 0), size - 1)
    return {"zeros": None, "reflect": reflected, "replicate": nearest, "circular": cell % size}[
        mode
    ]


def looped(geometry, x, w, b):
    before, size = zip(*(padding_of(geometry, axis) for axis in range(geometry.rank)), strict=True)
    y = np.zeros((len(x), geometry.out_channels, *size))
    inputs, outputs = x.shape[1] // geometry.groups, y.shape[1] // geometry.groups
    positions = np.ndindex(geometry.size if geometry.transposed else size)
    for position, tap in product(positions, np.ndindex(geometry.kernel)):
        steps = zip(position, geometry.stride, tap, geometry.dilation, before, strict=True)
        reached = [p * s + t * d - skip for p, s, t, d, skip in steps]
        limits = size if geometry.transposed else geometry.size
        cell = [
            source_cell(*each, geometry.padding_mode) for each in zip(reached, limits, strict=True)
        ]
        if None in cell:
            continue
        for group, i, o in product(range(geometry.groups), range(inputs), range(outputs)):
            source, target = group * inputs + i, group * outputs + o
            if geometry.transposed:
                y[:, target, *cell] += x[:, source, *position] * w[source, o, *tap]
            else:
                y[:, target, *position] += x[:, source, *cell] * w[target, i, *tap]
    return y if b is None else y + b.reshape(-1, *[1] * geometry.rank)


@pytest.mark.parametrize("op", CONVOLUTIONS)
@quick
@given(st.data())
def test_convolutions_match_plain_loops(op, data):
    geometry, x, w, b = draw_layer(data, op)
    y = getattr(reference, op)(x, w, b, **geometry.parameters)
    np.testing.assert_array_equal(y, looped(geometry, x, w, b), strict=True)


@pytest.mark.parametrize("op", CONVOLUTIONS)
@settings(max_examples=15)
@given(st.data())
def test_the_paths_for_large_layers_match_plain_loops(op, data):
    """Long rows, many samples, few channels and no stride, with an infinity in either tensor."""

    def draw(*choices):
        return data.draw(st.sampled_from(choices))

    rank, groups, filters, channels = OPS[op].rank, draw(1, 2), draw(1, 2), draw(1, 2)
    kernel = [draw(1, 2) for _ in range(rank - 1)] + [draw(2, 3)]
    size, dilation = (*[3] * (rank - 1), 54), [draw(1, 2) for _ in kernel]
    padding = [[draw(0, k - 1), draw(0, k - 1)] for k in kernel]
    parameters = {"groups": groups, "dilation": dilation, "padding": padding}
    rng = np.random.default_rng(0)
    w = rng.integers(1, 9, (groups * filters, channels, *kernel)).astype(float)
    inputs = groups * (filters if OPS[op].transposed else channels)
    x = rng.integers(1, 9, (160, inputs, *size)).astype(float)
    geometry = Geometry(op, x.shape, w.shape, dtype="float64", **parameters)
    dy = rng.integers(-9, 9, geometry.result_shape)
    dx, dw, _ = reference.gradients(op, x, w, dy, **parameters)
    other_x, other_w = rng.integers(-9, 9, x.shape), rng.integers(-9, 9, w.shape)
    assert (dx * other_x).sum() == (dy * looped(geometry, other_x, w, None)).sum()
    assert (dw * other_w).sum() == (dy * looped(geometry, x, other_w, None)).sum()
    draw(x, w if OPS[op].transposed else x).flat[0] = np.inf
    np.testing.assert_array_equal(
        getattr(reference, op)(x, w, **parameters), looped(geometry, x, w, None)
    )


@pytest.mark.parametrize("op", ["linear", "flatten_linear"])
@quick
@given(st.data())
def test_linear_ops_match_plain_loops(op, data):
    geometry, x, w, b = draw_layer(data, op)
    rows = x.shape[:-1] if op == "linear" else x.shape[:1]
    y = np.zeros((*rows, len(w)))
    for *row, o in np.ndindex(y.shape):
        y[*row, o] = sum(map(np.multiply, x[*row].flat, w[o])) + (0 if b is None else b[o])
    y = y.reshape(len(x), *geometry.output_shape) if geometry.output_shape else y
    np.testing.assert_array_equal(
        getattr(reference, op)(x, w, b, **geometry.parameters), y, strict=True
    )


@pytest.mark.parametrize("op", OPS)
@quick
@given(st.data())
def test_linear_in_input_and_weight(op, data):
    geometry, x, w, _ = draw_layer(data, op)
    other_x, other_w, _ = data.draw(operands(geometry, ["integers"]))

    def f(x, w):
        return getattr(reference, op)(x, w, **geometry.parameters)

    np.testing.assert_array_equal(f(2 * x - other_x, w), 2 * f(x, w) - f(other_x, w))
    np.testing.assert_array_equal(f(x, 2 * w - other_w), 2 * f(x, w) - f(x, other_w))


@pytest.mark.parametrize("op", FORWARD)
@quick
@given(st.data())
def test_transposed_is_the_adjoint(op, data):
    geometry, x, w, _ = draw_layer(data, op, parameters=["stride", "padding", "dilation", "groups"])
    y = getattr(reference, op)(x, w, **geometry.parameters)
    cotangent = np.random.default_rng(0).integers(-9, 9, y.shape)
    axes = zip(geometry.size, geometry.pads, geometry.span, geometry.stride, strict=True)
    back = getattr(reference, op.replace("conv", "conv_transpose"))(
        cotangent,
        w,
        stride=geometry.stride,
        padding=geometry.pads,
        dilation=geometry.dilation,
        groups=geometry.groups,
        output_padding=[(size + sum(pair) - span) % stride for size, pair, span, stride in axes],
    )
    assert back.shape == x.shape
    assert (back * x).sum() == (cotangent * y).sum()


@pytest.mark.parametrize("op", CONVOLUTIONS)
@quick
@given(st.data())
def test_groups_are_independent(op, data):
    geometry, x, w, _ = draw_layer(data, op)
    f, groups = getattr(reference, op), geometry.groups
    pairs = zip(np.split(x, groups, 1), np.split(w, groups), strict=True)
    apart = [f(*pair, **geometry.parameters | {"groups": 1}) for pair in pairs]
    np.testing.assert_array_equal(f(x, w, **geometry.parameters), np.concatenate(apart, 1))


@pytest.mark.parametrize("op", ["conv2d", "conv_transpose2d"])
def test_a_large_kernel_is_worked_in_blocks(op):
    x, w = np.ones((2, 1, 200, 190)), np.ones((1, 1, 31, 31))
    tracemalloc.start()
    y = getattr(reference, op)(x, w, padding="same")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    rows, columns = (np.convolve(np.ones(size), np.ones(31), "same") for size in (200, 190))
    assert (y == np.outer(rows, columns)).all()
    assert peak < 20 * x.nbytes  # all the windows at once would be 961 times


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"stride": 0}, "stride must be at least 1"),
        ({"stride": [1, 1, 1]}, "3 entries for 2 spatial axes"),
        ({"padding": -1}, "padding must be at least 0"),
        ({"padding": "full"}, "unknown padding"),
        ({"groups": 3}, "do not divide"),
        ({"dilation": 3}, "the kernel spans"),
        ({"padding": 3, "padding_mode": "reflect"}, "at most 2"),
        ({"padding": 4, "padding_mode": "circular"}, "at most 3"),
        ({"bias": [1, 2, 3]}, "the bias needs shape"),
    ],
)
def test_impossible_layers_are_refused(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        reference.conv2d(np.ones((1, 2, 3, 3)), np.ones((2, 2, 2, 2)), **parameters)


def test_it_imports_nothing_else_of_the_project(checkout):
    for path in (checkout / "reference").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert node.level < 2
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "conformance" not in ast.unparse(node)
