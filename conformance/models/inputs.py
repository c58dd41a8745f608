"""Draws a model's inputs, in the shapes that it declares and that the user gives."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from conformance.errors import UsageError, choose, suggestion
from conformance.files.case_model import MAX_ELEMENTS
from conformance.layers.dtypes import DTYPES, Array, round_to
from conformance.models.model import Inputs, Model, ModelError, Slot
from conformance.reference import Shape

T = TypeVar("T")

_FORM = re.compile(r"(?:(.+)=)?[\[(]?(\d{1,9}(?: *[,x] *\d{1,9})*),?[\])]?(?::(\w+))?")
_DTYPES = (*DTYPES, "int64", "int32", "uint8", "bool")


class Wish(NamedTuple):
    """One `--input-shape`."""

    name: str | None
    shape: Shape
    dtype: str | None = None


def parse(text: str) -> Wish:
    if not (match := _FORM.fullmatch(text.strip())):
        raise UsageError(f"--input-shape {text!r} is not like 1,3,224,224 or ids=1,128:int64")
    name, sizes, dtype = match.groups()
    shape = tuple(map(int, re.findall(r"\d+", sizes)))
    if not 0 < prod(shape) <= MAX_ELEMENTS:
        raise UsageError(f"--input-shape {text!r} must hold 1 to {MAX_ELEMENTS:,} elements")
    return Wish(name, shape, dtype and choose("dtype", dtype, _DTYPES))


def fits(shape: Sequence[int], slot: Slot) -> bool:
    declared = slot.shape
    if declared is None or len(declared) != len(shape):
        return declared is None
    return all(
        n == size or not isinstance(size, int) for n, size in zip(shape, declared, strict=True)
    )


def channel_moves(ndim: int) -> list[Shape]:
    """The orders that leave the channels be, put them first and put them last."""
    axes = tuple(range(ndim))
    moves = [(0, ndim - 1, *axes[1:-1]), (0, *axes[2:], 1)] if ndim > 2 else []
    return list(dict.fromkeys([axes, *moves]))


def draws(model: Model, wishes: Sequence[Wish], seed: int) -> Iterator[Inputs]:
    """The inputs to try in turn. An undeclared input of one or two axes may be token ids."""
    if model.slots:
        yield _filled(_resolved(model, wishes), seed)
        return
    if not wishes:
        advice = "give one for each input, as in --input-shape 1,3,224,224"
        raise UsageError(f"{model.label} does not declare its input's shape: {advice}")
    yield _filled(wishes, seed)
    ids = [w._replace(dtype=w.dtype or "int64") if len(w.shape) < 3 else w for w in wishes]
    if ids != list(wishes):
        yield _filled(ids, seed)


def first_that_runs(
    model: Model, candidates: Iterable[Inputs], run: Callable[[Inputs], T]
) -> tuple[Inputs, T]:
    failures = []
    for inputs in candidates:
        try:
            return inputs, run(inputs)
        except ModelError as error:
            failures.append(cannot_run(model, inputs, error))
    raise failures[0]


def cannot_run(model: Model, inputs: Inputs, error: ModelError) -> UsageError:
    return UsageError(f"{model.label} fails on an input of {shapes_of(inputs)}: {error}")


def shapes_of(inputs: Inputs) -> str:
    def one(key: str | int, tensor: Any) -> str:
        shape = list(tensor.shape) if hasattr(tensor, "shape") else type(tensor).__name__
        return f"{key}={shape}" if isinstance(key, str) and len(inputs) > 1 else str(shape)

    return ", ".join(one(*item) for item in inputs.items())


def _resolved(model: Model, wishes: Sequence[Wish]) -> Iterator[Wish]:
    """One for each slot. Inputs share the size of a named axis, and a batch is 1 unless given."""
    slots = {slot.name: slot for slot in model.slots}
    given = {wish.name: wish for wish in wishes if wish.name}
    for name in given.keys() - slots.keys():
        raise UsageError(f"{model.label} has no input {name!r}; {suggestion(name, slots)}")
    unnamed = [wish for wish in wishes if not wish.name]
    free = [slot for slot in model.slots if slot.name not in given]
    if len(unnamed) > len(free):
        raise UsageError(
            f"{len(wishes)} input shapes are too many: {model.label} takes {len(slots)}"
        )
    if len(unnamed) < len(free):
        free.sort(key=lambda s: bool(s.shape) and all(type(n) is int for n in (s.shape or ())[1:]))
    given |= {slot.name: wish for slot, wish in zip(free, unnamed, strict=False)}

    sizes: dict[int | str | None, int] = {}
    for name, wish in given.items():
        if not fits(wish.shape, slots[name]):
            wanted = f"{name!r} is {_written(slots[name])}"
            raise UsageError(f"{model.label}: its input {wanted}, not {list(wish.shape)}")
        named = zip(slots[name].shape or (), wish.shape, strict=False)
        sizes |= {axis: size for axis, size in named if isinstance(axis, str)}
    batch = next((wish.shape[0] for wish in given.values()), 1)
    for slot in model.slots:
        axes = [axis if isinstance(axis, int) else sizes.get(axis, 0) for axis in slot.shape or ()]
        shape = (
            given[slot.name].shape
            if slot.name in given
            else (*[n or batch for n in axes[:1]], *axes[1:])
        )
        if slot.name not in given and (slot.shape is None or 0 in shape):
            dynamic = f"its input {slot.name!r} is {_written(slot)}"
            raise UsageError(f"{model.label}: {dynamic}, so give its sizes with --input-shape")
        if prod(shape) > MAX_ELEMENTS:
            raise UsageError(f"{model.label}: {slot.name!r} is over {MAX_ELEMENTS:,} elements")
        yield Wish(slot.name, shape, slot.dtype)


def _written(slot: Slot) -> str:
    axes = ", ".join(str(axis or "?") for axis in slot.shape or ())
    return "of any shape" if slot.shape is None else f"[{axes}]"


def _filled(wishes: Iterable[Wish], seed: int) -> Inputs:
    random, inputs = np.random.default_rng(seed), Inputs()
    for wish in wishes:
        position = sum(isinstance(key, int) for key in inputs)
        inputs[wish.name or position] = _values(wish, random)
    return inputs


def _values(wish: Wish, random: np.random.Generator) -> Array:
    dtype = wish.dtype or "float32"
    if "mask" in (wish.name or "") and (dtype not in DTYPES or "attention" in (wish.name or "")):
        return np.ones(wish.shape, dtype)
    if dtype in DTYPES:
        return round_to(dtype, random.standard_normal(wish.shape))
    # Whatever table they index has a row 0 and a row 1. Bytes are pixels.
    return random.integers(256 if dtype == "uint8" else 2, size=wish.shape).astype(dtype)
