from functools import cache
from itertools import islice

import pytest
from hypothesis import given, settings

from conformance.backends.base import everything
from conformance.layers.data import ALL_KINDS, kinds_of
from conformance.layers.geometry import Geometry
from conformance.layers.ops import OPS
from conformance.runs.pacing import Clock, pace
from conformance.search.plan import Pace, Plan, grafts
from conformance.strategies import geometries


@cache
def planned(op, seed):
    return list(Plan(op, "float32", everything(op), seed, Pace()).fixed())


@pytest.mark.parametrize("op", OPS)
def test_every_planned_layer_exists_and_is_affordable(op):
    assert all(case.geometry.valid and case.geometry.work < 4e8 for case in planned(op, 0))
    assert {kind for case in planned(op, 0) for kind in kinds_of(case)} == set(ALL_KINDS)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_every_seed_reaches_the_landmarks(seed):
    layers = [case.geometry for case in planned("conv2d", seed)]
    edges = {*range(1, 20), 31, 32, 33, 255, 256, 257, 4095, 4096, 4097, 65539}
    assert edges <= {g.weight_shape[1] for g in layers}
    assert edges <= {g.out_channels for g in layers}
    assert edges | {0} <= {g.batch for g in layers}
    assert edges <= {g.groups for g in layers}
    assert edges <= {g.result_shape[2] for g in layers}
    assert edges <= {g.result_shape[3] for g in layers}
    assert set(range(1, 12)) <= {g.stride[1] for g in layers}
    assert any(g.input_shape + g.weight_shape == (1, 3, 224, 224, 64, 3, 7, 7) for g in layers)
    assert max(g.largest_tensor for g in layers) > 2**21


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_timed_search_of_the_slowest_backend_starts_with_every_corner(seed):
    plan = Plan("conv2d", "float32", everything("conv2d"), seed, pace("torch:compile", "float32"))
    layers = [case.geometry for case in islice(plan.endless(), 60)]
    assert any(g.batch == 0 for g in layers)
    assert any(not g.valid for g in layers)
    assert any(g.padding == "same" and g.stride[0] > g.span[0] + 1 for g in layers)
    assert any(g.bias and 1 < g.groups == g.in_channels and g.padding != "valid" for g in layers)


def test_what_one_search_leaves_or_overruns_moves_the_next():
    units = [("kernel.py", op, "float32") for op in ("conv1d", "conv2d", "conv3d")]
    clock = Clock(60, units, workers=1)
    assert clock.allowance(units[0]) == 20
    clock.finish(units[0], 10)
    assert clock.allowance(units[1]) == 25
    clock.finish(units[1], 500)
    assert clock.allowance(units[2]) == 10  # half of an even share


def test_a_seed_repeats_and_another_differs():
    again = [case.geometry for case in planned.__wrapped__("linear", 0)]
    assert again == [case.geometry for case in planned("linear", 0)]
    assert again != [case.geometry for case in planned("linear", 1)]


def test_the_strategy_seldom_makes_axes_equal():
    drawn = []

    @settings(max_examples=400)
    @given(geometries("conv2d"))
    def draw(geometry):
        drawn.append(geometry)

    draw()

    def share(holds):
        return sum(map(holds, drawn)) / len(drawn)

    assert share(lambda g: g.in_channels == g.out_channels) < 0.3
    assert share(lambda g: g.size[0] == g.size[1]) < 0.3
    assert share(lambda g: g.kernel[0] != g.kernel[1]) > 0.4
    assert share(lambda g: g.groups > 1 and g.bias and g.in_channels != g.out_channels) > 0.1
    assert share(lambda g: max(g.stride) > 1 < max(g.dilation)) > 0.25
    assert share(lambda g: g.stride[1] > g.span[1]) > 0.1


@given(geometries("conv_transpose2d", parameters=["stride"]))
def test_the_strategy_leaves_other_parameters_alone(geometry):
    assert set(geometry.changed_parameters) <= {"stride"}
    assert not geometry.bias


def test_a_declined_landmark_keeps_its_counts_with_a_window_that_was_taken():
    declined = Geometry("conv2d", (2, 257, 9, 9), (5, 257, 1, 1), stride=2)
    first = next(grafts(declined, Geometry("conv2d", (1, 1, 3, 3), (1, 1, 3, 3))))
    assert (first.weight_shape, first.stride) == ((5, 257, 3, 3), (1, 1))
