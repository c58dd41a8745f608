"""Says where a port departs, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from conformance.findings.causes import Cause, Diagnosis, diagnose
from conformance.findings.evidence import Evidence
from conformance.layers.dtypes import DTYPES, round_to
from conformance.models.differences import differences, narrower, shifted
from conformance.models.gaps import Gap, at_layer, at_outputs, missing_cells
from conformance.models.layer import Layer, share_filters
from conformance.models.lockstep import Lockstep, Pair, Step, in_shape_of
from conformance.models.replay import Arrival, Repair, feeders, repairs, replay

_MOST_SUSPECTS = 6
_RESPELT = "The former differs too, by a scale, an offset or a crop, which alone is not the cause."
_BETWEEN = "Look at what lies there: an activation, a normalisation, a pooling, a sum, a reshape."


@dataclass(frozen=True)
class Departure:
    """Layers are the port's. None stands for its input in `after`, and its output in `layer`."""

    kind: str  # "layer", "between" or "unpaired"
    layer: str | None  # that departs, or that comes next
    after: str | None
    text: tuple[str, ...]
    causes: tuple[Cause, ...] = ()

    def lines(self) -> Iterator[str]:
        yield self.text[0]
        yield from (f"  {line}" for line in (*self.text[1:], *Diagnosis(self.causes).lines()))


def agrees(run: Lockstep) -> bool:
    if run.departed or run.error or run.unpaired or _narrowed(run):
        return False
    return at_outputs(run.recording, run.outputs).closed


def departure(run: Lockstep) -> Departure:
    """For a run that does not agree."""
    if narrow := _narrowed(run):
        one = run.recording.layers[min(narrow.index, len(run.recording.layers) - 1)]
        return _at(one, narrow, [narrower(narrow, one.geometry.dtype)])
    step = run.departed
    layer = step.layer if step else None
    partner = _partner(run, layer) if layer else None
    if step and step.pair and not _is_misplaced(run, step.pair, partner):
        repaired = None if step.pair.in_order else _repaired(run, step.pair.original)
        return repaired or _at_step(run, step, step.pair)
    if step and not partner and not step.pair and len(run.layers) <= len(run.recording.layers):
        partner = next(iter(run.unpaired.values()), None)
    gap = _gap(run, partner, layer or (None if run.error else run.outputs))
    if not gap.closed and (partner or not step) and (repaired := _repaired(run, partner)):
        return repaired
    return _unpaired(run, layer, partner) or _between(run, layer, partner, gap)


def _narrowed(run: Lockstep) -> Layer | None:
    """The first layer in a half type that the original does not use, if no other departs first."""
    least = min(DTYPES[layer.geometry.dtype].bits for layer in run.recording.layers)
    least = min(least, DTYPES["float32"].bits)
    reached = run.layers[: len(run.steps) + 1]
    return next((layer for layer in reached if DTYPES[layer.geometry.dtype].bits < least), None)


def _partner(run: Lockstep, layer: Layer) -> Layer | None:
    """The unpaired layer whose weights it holds."""
    ones = list(run.unpaired.values())
    same = (one for one in ones if one.checksum == layer.checksum)
    scaled = (one for one in ones if one.geometry.terms > 1 and share_filters(one, layer))
    return next(same, None) or next(scaled, None)


def _is_misplaced(run: Lockstep, pair: Pair, partner: Layer | None) -> bool:
    """Whether the layer has one layer's input, but is another layer or one too many."""
    one, counts = pair.original, len(run.layers) != len(run.recording.layers) and not run.error
    if one.checksum == pair.port.checksum:
        return False
    if one.index not in run.unpaired:
        return bool(partner) or counts
    later = any(layer.checksum == one.checksum for layer in run.layers[pair.port.index + 1 :])
    other = partner is not None and partner.index != one.index
    return counts and (later or other or one.weight.size != pair.port.weight.size)


def _gap(run: Lockstep, partner: Layer | None, arrival: Arrival) -> Gap:
    if arrival is None:
        return Gap(np.inf, f"The port raises {run.error}")
    if isinstance(arrival, list):
        return at_outputs(run.recording, arrival)
    partners = [partner] if partner else list(run.unpaired.values())
    gaps = [at_layer(one, arrival, run.recording.input_slack[one.index]) for one in partners]
    return min(gaps, default=Gap(np.inf, "The original has no more layers"))


def _repaired(run: Lockstep, partner: Layer | None) -> Departure | None:
    """A respelt or cropped layer is to blame if putting it right closes the gap, or most of it."""
    suspects = [s for s in run.steps if s.pair and (s.respelt or s.layer.geometry.transposed)]
    if not suspects:
        return None
    arrival = replay(run, {})
    before, missing = _gap(run, partner, arrival), missing_cells(run.recording, partner, arrival)
    for step in islice(feeders(run, suspects), _MOST_SUSPECTS):
        assert step.pair
        for repair in repairs(step.pair, missing):
            after = _gap(run, partner, replay(run, {step.layer.index: repair.output}))
            healed = after.closed and (after.in_order or not before.closed)
            # Where the weights differ too, or the window was searched for, nearer may be luck.
            plain = step.pair.original.checksum == step.layer.checksum and not repair.shift
            if healed or (plain and not before.closed and after.size < before.size / 2):
                return _at_step(run, step, step.pair, repair)
    return None


def _at_step(run: Lockstep, step: Step, pair: Pair, repair: Repair | None = None) -> Departure:
    one, other = pair.original, pair.port
    slack, framework = run.recording.input_slack[one.index], run.model.framework
    causes = differences(pair, run, resized=repair is not None)
    if repair and repair.shift:
        causes = [shifted(pair, repair.shift, repair.output.shape, framework)]
    elif repair and repair.bias_only:
        causes = [cause for cause in causes if cause.name == "bias"] or causes
    if causes or repair:
        wrong = step.verdict.message if step.verdict.symptom != "shape" else ""
        return _at(one, other, causes, wrong and f"On the same input, {wrong}.")
    if not pair.in_order:
        return _between(run, step.layer, one, at_layer(one, step.layer, slack))
    # They are the same layer, so a framework computes it wrongly.
    guilty = other if step.verdict.symptom else one
    verdict = step.verdict if guilty is other else step.original_verdict
    y = round_to(one.geometry.dtype, in_shape_of(guilty.output, one.output, one, other))
    found = diagnose(Evidence(one.geometry, one.input, one.weight, one.bias, y))
    whose = "port" if guilty is other else "original"
    what = f"The layers are alike, but the {whose}'s does not conform: {verdict.message}."
    return _at(one, other, found.causes, what, *(() if found.causes else found.lines()))


def _at(one: Layer, other: Layer, causes: Sequence[Cause], *more: str) -> Departure:
    place = f"layer {other.index + 1}, {_named(other, one)}, a {other.geometry.op}"
    text = (f"The port departs at {place}.", *filter(None, more))
    return Departure("layer", other.name, None, text, tuple(causes))


def _named(layer: Layer, partner: Layer | None) -> str:
    differs = partner and partner.name != layer.name
    return repr(layer.name) + (f" (the original's {partner.name!r})" if partner and differs else "")


def _names(layer: Layer | None, last: Step | None) -> tuple[str | None, str | None]:
    return layer.name if layer else None, last.layer.name if last else None


def _place(last: Step | None, layer: Layer | None, partner: Layer | None) -> str:
    start = _named(last.layer, last.pair and last.pair.original) if last else "the input"
    return f"between {start} and {_named(layer, partner) if layer else 'the output'}"


def _between(run: Lockstep, layer: Layer | None, partner: Layer | None, gap: Gap) -> Departure:
    last = next(feeders(run, run.steps), None)
    place = _place(last, layer, partner)
    text = [f"The port departs {place}, in no convolution or linear layer.", f"{gap.what}."]
    if run.error and not layer:
        text[0] = f"The port fails {place}."
    elif last and last.respelt:
        text[0] = f"The port departs {place}."
        text.append(_RESPELT)
    text += [_BETWEEN] * (not gap.cause and not (run.error and not layer))
    causes = (gap.cause,) if gap.cause else ()
    return Departure("between", *_names(layer, last), tuple(text), causes)


def _unpaired(run: Lockstep, layer: Layer | None, partner: Layer | None) -> Departure | None:
    ones, others = run.recording.layers, run.layers
    last = run.steps[-1] if run.steps else None
    held = {other.checksum for other in others}
    lacking = [one for one in run.unpaired.values() if not layer or one.checksum not in held]
    passed_over = bool(lacking) and (not partner or lacking[0].index < partner.index)
    if layer and not partner:
        what = f"The port's {layer.name!r} has no partner in the original."
        layer = next(iter(others[layer.index + 1 :]), None)
    elif passed_over and (len(others) < len(ones) if layer else not run.error):
        what = f"The original's {lacking[0].name!r} has no partner in the port."
        if not layer:  # the port went on without it
            earlier = [s for s in run.steps if s.pair and s.pair.original.index < lacking[0].index]
            last = earlier[-1] if earlier else None
            layer = next(iter(others[last.layer.index + 1 if last else 0 :]), None)
    else:
        return None
    text = [f"The layers do not pair up {_place(last, layer, None)}.", what]
    text.append(f"The original makes {len(ones)} calls of such layers, and the port {len(others)}.")
    if not run.error and at_outputs(run.recording, run.outputs).closed:
        text.append("The outputs agree on this input all the same.")
    return Departure("unpaired", *_names(layer, last), tuple(text))
