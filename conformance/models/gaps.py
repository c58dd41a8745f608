"""How far what reaches a layer, or the end, is from what does in the original."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from conformance.findings.causes import Cause
from conformance.layers.dtypes import Array
from conformance.models.inputs import channel_moves
from conformance.models.layer import Layer
from conformance.models.lockstep import align, in_shape_of, spellings
from conformance.models.recording import Recording
from conformance.models.slack import Slack, errors, flattening, rearranged, rms
from conformance.reference import Shape


@dataclass(frozen=True, order=True)
class Gap:
    size: float  # the root mean square; infinite if the shapes differ
    what: str
    closed: bool = False  # the values are the original's, if perhaps in another order
    cause: Cause | None = field(default=None, compare=False)
    in_order: bool = True


def at_layer(one: Layer, other: Layer, slack: Slack) -> Gap:
    gaps = [
        _measured("input of the latter", in_shape_of(a.input, b.input, a, b), b.input, slack)
        for a, b in [(one, other), *spellings(one, other)]
    ]
    pair = align(one, other, slack)
    if not pair or pair.in_order:
        return min(gaps)
    true, held = pair.original.input, pair.port.input
    what = "The input of the latter has the right values in another order"
    axis = 1 if one.geometry.rank else -1
    cause = _misplaced("input", true, held, slack)
    if (
        not cause
        and true.shape == held.shape
        and slack.allows(np.sort(true, axis), np.sort(held, axis))
    ):
        what = "The input of the latter has its channels in another order"
    return Gap(min(gaps).size, what, True, cause, in_order=False)


def missing_cells(recording: Recording, partner: Layer | None, arrival: object) -> Shape:
    """How much too short each spatial axis is, as far as that can be told."""
    if partner and isinstance(arrival, Layer):
        true, held = partner.bare.geometry.size, arrival.bare.geometry.size
    elif isinstance(arrival, list) and len(arrival) == len(recording.outputs) == 1:
        true, held = recording.outputs[0].shape, arrival[0].shape
        if len(true) != len(held) or len(true) < 3:
            return ()
        # The channels are the axis that both have, first or last.
        ends = [(a, b) for a in (1, -1) for b in (1, -1) if true[a] == held[b]][:1] or [(1, 1)]
        true, held = (
            s[2:] if end == 1 else s[1:-1] for s, end in zip((true, held), ends[0], strict=True)
        )
    else:
        return ()
    return tuple(np.subtract(true, held).tolist()) if len(true) == len(held) else ()


def at_outputs(recording: Recording, outputs: Sequence[Array]) -> Gap:
    """The widest gap. Outputs pair by value, and the model with more may keep them to itself."""
    if not outputs or not recording.outputs:
        return Gap(np.inf, "One of the models returns no tensor")
    wanted = zip(recording.outputs, recording.final_slack, strict=True)
    table = [[_at_output(true, y, slack) for y in outputs] for true, slack in wanted]
    rows = table if len(table) <= len(outputs) else zip(*table, strict=True)
    best = [min(row, key=lambda gap: (not gap.closed, not gap.cause, gap.size)) for row in rows]
    return max(best, key=lambda gap: (not gap.closed, gap.size))


def _at_output(true: Array, y: Array, slack: Slack) -> Gap:
    """Its channels may be first or last, and it may have more or fewer axes of 1."""
    moved = [y.transpose(order) for order in channel_moves(y.ndim)]
    alike = [t.reshape(true.shape) for t in moved if t.squeeze().shape == true.squeeze().shape]
    gap = min(_measured("output", true, t, slack) for t in alike or [y])
    if gap.closed or rearranged(true, y, slack) is None:
        return gap
    what = "The output has the right values in another order or shape"
    return Gap(gap.size, what, cause=_misplaced("output", true, y, slack))


def _measured(noun: str, true: Array, held: Array, slack: Slack) -> Gap:
    if true.shape != held.shape:
        first = ", channels first" * (noun != "output" and true.ndim > 2)
        return Gap(np.inf, f"The {noun} is {list(held.shape)}, not {list(true.shape)}{first}")
    error = errors(true, held)
    what = f"The {noun} is off by {rms(error):.2g} (root mean square) and by up to "
    what += (
        f"{error.max(initial=0):.2g}, where rounding explains {slack.rms:.2g} and {slack.peak:.2g}"
    )
    return Gap(rms(error), what, slack.allows(true, held))


def _misplaced(tensor: str, true: Array, held: Array, slack: Slack) -> Cause | None:
    """Names a reshape in place of a transpose, or a transpose too many or too few."""
    if true.ndim < 2 or held.ndim < 2 or len(true) != len(held):
        return None
    found = flattening(true.reshape(len(true), -1), held.reshape(len(held), -1), slack)
    if not found:
        return None
    what = (
        f"each sample's values are ordered as if its axes {found.axes} were moved to {found.order}"
    )
    name = "flatten-order" if true.ndim == 2 else f"{tensor}-layout"
    return Cause(name, what, "Move the axes with a transpose or permute, as no reshape can.")
