"""Names what differs between two layers that have the same input.

Both layers are at hand, so a mistake is named only if making it gives the port's own weight.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, product

import numpy as np

from conformance.findings import blunders
from conformance.findings.causes import Cause
from conformance.findings.evidence import Evidence
from conformance.findings.mistakes import FULL_PRECISION, Form, forms
from conformance.layers.dtypes import Array
from conformance.models import fixes
from conformance.models.layer import Layer, scaled_copy, share_filters
from conformance.models.lockstep import Lockstep, Pair, window
from conformance.models.slack import Flattening, Slack, errors, flattening, rms
from conformance.reference import Shape

_OF_TAPS = ("kernel-flipped", "kernel-axes-swapped")
_OF_CHANNELS = ("weight-layout", "group-order")
_EXACT = Slack(0, 0)


def differences(pair: Pair, run: Lockstep, resized: bool) -> list[Cause]:
    """`resized` says that no crop afterwards makes up for an output of another size."""
    framework, others = run.model.framework, run.recording.layers
    slack = run.recording.input_slack[pair.original.index]
    one, other = pair.original, pair.port
    linear = not one.geometry.rank and not other.geometry.rank
    columns = flattening(one.input, other.input, slack) if linear and not pair.in_order else None
    wanted = columns(one.filters) if columns else one.filters
    causes = [*_weight(pair, wanted, columns, framework, others)]
    # Where a normalisation is folded into one of them, the biases differ with good reason.
    unfolded = {"weight-values", "reduced-precision"}.intersection(c.name for c in causes)
    if one.checksum == other.checksum or unfolded:
        causes += _bias(one, other, framework)
    if one.geometry.op == other.geometry.op and pair.in_order:
        sized = resized or one.output.shape == other.output.shape
        causes += _window(one, other, framework, bool(causes), sized)
    return causes


def _weight(
    pair: Pair, wanted: Array, columns: Flattening | None, framework: str, others: Sequence[Layer]
) -> Iterator[Cause]:
    one, other = pair.original, pair.port
    filters, fix = other.filters, fixes.weight(one, other, framework, columns)
    g, h = one.geometry, other.geometry
    comparable = g.kernel == h.kernel or g.op != h.op
    if comparable and _equal(wanted, filters):
        return
    if one.weight.size != other.weight.size or g.groups != h.groups:
        what = f"its weight is {list(h.weight_shape)}, not {list(g.weight_shape)}"
        what += f", and its groups {h.groups}, not {g.groups}" * (g.groups != h.groups)
        yield Cause("weight-shape", what, fixes.rebuild(one))
    elif columns and scaled_copy(one.filters, other):
        what = "its input is flattened in another order than the original's, but its weight is not"
        yield Cause("flatten-order", what, fix)
    elif comparable and g.terms > 1 and scaled_copy(wanted, other):
        yield Cause("weight-values", "each filter is a multiple of the original's", fix)
    elif theory := _mistakes(one, other):
        yield from (Cause(form.name, form.what, fix) for form in theory)
    elif not g.rank and flattening(one.filters[:4], filters[:4], _EXACT):
        what = "its weight expects an input that is flattened in another order than this one is"
        yield Cause("flatten-order", what, fix)
    elif one.checksum == other.checksum:
        if pair.in_order or columns or not share_filters(one, other, any_order=True):
            yield Cause("weight-layout", "its weight has the right values in another order", fix)
    else:
        yield _other_values(wanted, other, others, fix)


def _equal(one: Array, other: Array) -> bool:
    return np.array_equal(one.astype(np.float32), other.astype(np.float32))


def _mistakes(one: Layer, other: Layer) -> tuple[Form, ...]:
    """Those from the table that turn the original's weight into the port's."""
    every, exact = forms(one.geometry), one.checksum == other.checksum
    taps, channels = ([f for f in every if f.name in names] for names in (_OF_TAPS, _OF_CHANNELS))
    evidence = Evidence(one.geometry, one.input, one.weight, None, one.output)
    pairs = product(taps, channels) if exact else ()
    for theory in chain(zip([*taps, *channels]), pairs):
        made: Evidence | None = evidence
        for form in theory:
            made = made and form.make(made)
        if made is None or made.input is not one.input or made.output is not one.output:
            continue  # it is no mistake in the weight alone
        filters = one.geometry.filters(made.weight)
        folded = not exact and one.geometry.terms > 1 and scaled_copy(filters, other)
        if folded or _equal(filters, other.filters):
            return theory
    return ()


def _other_values(wanted: Array, layer: Layer, others: Sequence[Layer], fix: str) -> Cause:
    for dtype in ("float16", "bfloat16"):
        if _equal(blunders.through(dtype)(wanted), layer.filters):
            return Cause("reduced-precision", f"its weight has passed through {dtype}", fix)
    if owner := next((one for one in others if one.checksum == layer.checksum), None):
        return Cause("weight-values", f"it holds the weight of the original's {owner.name!r}", fix)
    gap = rms(errors(wanted.ravel(), layer.filters.ravel())) / max(rms(wanted), 1e-300)
    what = f"its weight holds other values, which differ by {gap:.2g} of their size"
    return Cause("weight-values", what, fix)


def _bias(one: Layer, other: Layer, framework: str) -> Iterator[Cause]:
    true, held = one.offsets, other.offsets
    if true.shape != held.shape or np.array_equal(true, held):
        return
    name, what = "bias", "its bias holds other values"
    if not held.any():
        what = "the bias is lost: " + ("it has none" if other.bias is None else "it is all zeros")
    elif not true.any():
        what = "it adds a bias, and the original's adds none"
    elif np.array_equal(np.sort(true), np.sort(held)):
        what, groups = "its bias has the right values in another order", one.geometry.groups
        channels = np.arange(len(true)).reshape(groups, -1)
        for words, order in blunders.CHANNEL_ORDERS.items():
            if np.array_equal(true[order(channels).ravel()], held):
                name, what = "group-order", f"{words}, in the bias"
    yield Cause(name, what, fixes.bias(one, other, framework))


def _window(
    one: Layer, other: Layer, framework: str, weight_named: bool, sized: bool
) -> Iterator[Cause]:
    true, held = window(one), window(other)
    wrong = [key for key in true if true[key] != held[key] and (sized or key != "padding")]
    if one.bare.input.shape == other.bare.input.shape:
        one, other = one.bare, other.bare
    g, h = one.geometry, other.geometry
    if "kernel" in wrong and not weight_named:
        yield Cause("weight-shape", f"its kernel is {h.kernel}, not {g.kernel}", fixes.rebuild(one))
    for key in ("stride", "dilation"):
        if key in wrong and getattr(g, key) != getattr(h, key):
            what = f"its {key} is {getattr(h, key)}, not {getattr(g, key)}"
            yield Cause(key, what, fixes.parameter(key, getattr(g, key), framework))
    # Padding follows from the rest, so it is a mistake of its own only if the rest is right.
    if "padding" in wrong and (g.kernel, g.stride, g.dilation) == (h.kernel, h.stride, h.dilation):
        verb = "crops" if g.transposed else "pads"
        what = f"it {verb} {fixes.net_pads(h)} cells (before, after), not {fixes.net_pads(g)}"
        what += ", so its output is shifted" * (g.transposed and g.result_shape == h.result_shape)
        yield Cause("padding-side", what, fixes.padding(g, framework))
    if "padding_mode" in wrong and true["padding_mode"] and held["padding_mode"]:
        what = f"its padding is filled as {h.padding_mode}, not as {g.padding_mode}"
        yield Cause("padding-mode", what, fixes.padding(g, framework))


def shifted(pair: Pair, shift: Shape, shape: Shape, framework: str) -> Cause:
    """For a layer that is right once it gives `shape`, from `shift` cells further on."""
    one, other = pair.original, pair.port
    g, grown = other.geometry, np.subtract(shape[2:], other.output.shape[2:])
    what = f"the cells that are kept of its output must move by {shift}"
    what += f" and grow by {tuple(grown.tolist())}" * bool(grown.any())
    fix = f"Move the crop that follows the layer by {shift} cells."
    pads = np.add(fixes.net_pads(g), np.stack([shift, -grown - shift], 1))
    if other.output.size > one.output.size:  # the port crops afterwards, and need not
        fix = fixes.padding(one.geometry, framework)
    elif other.output.size < one.output.size and g.transposed and pads[:, 0].min() >= 0:
        extra = np.maximum(-pads[:, 1], 0).tolist()
        moved = g.but(padding=np.maximum(pads, 0).tolist(), output_padding=extra)
        fix = fixes.padding(moved, framework) if moved.valid else fix
    return Cause("padding-side", what, fix)


def narrower(layer: Layer, dtype: str) -> Cause:
    what = f"it computes in {layer.geometry.dtype}, and the original in {dtype}"
    return Cause("reduced-precision", what, FULL_PRECISION)
