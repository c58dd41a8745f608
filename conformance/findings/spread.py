"""Says where in a result the wrong elements lie."""

import numpy as np

from conformance.findings.evidence import Evidence
from conformance.layers.dtypes import Array
from conformance.layers.layout import spatial_axes

_LISTED = 4


def describe_spread(evidence: Evidence) -> str:
    wrong = evidence.wrong
    names = _axis_names(evidence)
    border = _border(evidence)
    places = ["on the border only"] * bool(border)
    for axis, name in enumerate(names):
        hit = np.asarray(wrong.any(tuple(other for other in range(wrong.ndim) if other != axis)))
        if not hit.all() and not (border and axis >= 2 and hit[0] and hit[-1]):
            places.append(_indices(name, np.flatnonzero(hit), len(hit)))
    where = ", ".join(places) or ("everywhere" if wrong.mean() > 0.8 else "scattered all over")
    count = f"{wrong.sum()} of {wrong.size} in a result of {list(wrong.shape)}"
    return f"{where} ({count}{_values(evidence.observed[wrong])})"


def _axis_names(evidence: Evidence) -> list[str]:
    geometry, ndim = evidence.geometry, evidence.wrong.ndim
    cells = [f"{axis} position" for axis in spatial_axes(geometry.rank)]
    if evidence.result == "bias-gradient":
        return ["channel"]
    if evidence.result == "weight-gradient":
        sides = ["output channel", "input channel"]
        return [*(sides[::-1] if geometry.transposed else sides), *cells]
    if geometry.rank:
        return ["sample", "channel", *cells]
    names = ["sample", *(f"axis-{axis} position" for axis in range(1, ndim))]
    return [*names[:-1], "channel"] if geometry.op == "linear" or ndim == 2 else names


def _border(evidence: Evidence) -> bool:
    """Whether the cells that no padding touches are all right, and those on the edge are not."""
    geometry, wrong = evidence.geometry, evidence.wrong
    if not geometry.rank or wrong.ndim < 3 or evidence.result == "weight-gradient":
        return False
    inner = []
    for size, pair, stride in zip(wrong.shape[2:], geometry.pads, geometry.stride, strict=True):
        before, after = (max(-(-cells // stride), 1) for cells in pair)
        inner.append(slice(before, size - after) if size > before + after else slice(None))
    return not wrong[:, :, *inner].any()


def _indices(name: str, hit: Array, size: int) -> str:
    first, last, steps = int(hit[0]), int(hit[-1]), set(np.diff(hit).tolist())
    if first == last:
        end = {0: "the first ", size - 1: "the last "}.get(first)
        return f"in {end}{name} ({first})" if end else f"in {name} {first} of {size}"
    if steps == {1} and last == size - 1:
        return f"in the last {len(hit)} {name}s, from {first} on"
    if steps == {1}:
        return f"in {name}s {first} to {last} of {size}"
    if len(steps) == 1 and len(hit) > 2:
        return f"in one {name} of every {steps.pop()}, from {first} on"
    listed = ", ".join(map(str, hit[:_LISTED])) + f" and {len(hit) - _LISTED} more" * (
        len(hit) > _LISTED
    )
    return f"in {name}s {listed}"


def _values(wrong: Array) -> str:
    values = wrong.astype(np.float64)
    if np.isnan(values).all():
        return ", all NaN"
    return f", all {values[0]:g}" if len(values) > 1 and (values == values[0]).all() else ""
