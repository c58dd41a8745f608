"""A model's distinct convolution and linear layers, as cases."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from conformance.errors import UsageError
from conformance.files.case_model import MAX_ELEMENTS
from conformance.files.output import check_writable, write_whole
from conformance.files.writer import as_text
from conformance.layers.case import Case
from conformance.layers.geometry import Geometry
from conformance.models.calls import Call
from conformance.models.inputs import draws, first_that_runs, parse, shapes_of
from conformance.models.loading import load
from conformance.models.model import Inputs, Model, given_inputs, printable

_NAMED_IN_A_NOTE = 3


@dataclass(frozen=True)
class Harvest:
    cases: list[Case]
    calls: int  # of convolution and linear layers, alike or not
    skipped: dict[str, str]  # the reason, by the name of what has weights and is in no case
    others: Counter[str]  # how many layers there are of each other type
    input: str

    @property
    def text(self) -> str:
        """The case file."""
        about = [
            f"{len(self.cases)} distinct layers of {self.calls}, for an input of {self.input}."
        ]
        about += self.left_out()
        return "".join(f"# {printable(line)}\n" for line in about) + as_text(self.cases)

    def left_out(self) -> Iterator[str]:
        for name, reason in self.skipped.items():
            yield f"Skipped {name}: {reason}."

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        check_free(Path(path), force)
        write_whole(Path(path), self.text.encode())


def check_free(path: Path, force: bool) -> None:
    check_writable(path)
    if path.is_file() and not force and not path.is_relative_to("/dev"):
        raise UsageError(f"{path} exists; pass --force (in Python, force=True) to replace it")


def harvest(model: Any, *inputs: Any, input_shapes: Sequence[str] = (), **named: Any) -> Harvest:
    """Runs `model` once, for inference, and returns its distinct layers. It is left unchanged.

    `model` is a torch module, a Keras model, an ONNX model, or what the command takes. It is
    called with `inputs` and `named`, or else with values drawn for `input_shapes`, which are
    written as `--input-shape` is.
    """
    loaded = load(model, "the model", {})
    examples = given_inputs(inputs, named) or (not input_shapes and loaded.examples)
    candidates = [examples] if examples else draws(loaded, [*map(parse, input_shapes)], 0)
    return first_that_runs(loaded, candidates, partial(_gather, loaded))[1]


def _gather(model: Model, inputs: Inputs) -> Harvest:
    layers: dict[Geometry, list[str]] = {}

    def watch(call: Call) -> None:
        geometry = _as_declared(call)
        if geometry.largest_tensor > MAX_ELEMENTS:
            model.skipped[call.name] = f"a tensor is past the limit of {MAX_ELEMENTS:,} elements"
        else:
            layers.setdefault(geometry, []).append(call.name)

    model.trace(inputs, watch)
    if not layers:
        why = "".join(f"; skipped {n}: {reason}" for n, reason in [*model.skipped.items()][:1])
        raise UsageError(f"{model.label}: no convolution or linear layer is seen to run{why}")
    cases: dict[str, Case] = {}
    for geometry, (first, *rest) in layers.items():
        names = (printable(first) + f"-{n}" * (n > 1) for n in count(1))
        name = next(name for name in names if name not in cases)
        cases[name] = Case(geometry, name, _note([n for n in dict.fromkeys(rest) if n != first]))
    listed = {name for names in layers.values() for name in names} | model.skipped.keys()
    listed |= {name[:end] for name in listed for end, c in enumerate(name) if c in "./"}
    others = Counter(kind for name, kind in model.kinds().items() if name not in listed)
    calls = sum(map(len, layers.values()))
    return Harvest(list(cases.values()), calls, model.skipped, others, shapes_of(inputs))


def _as_declared(call: Call) -> Geometry:
    """With the padding that the layer applies as a step of its own."""
    g = call.geometry
    if not call.own_padding or any(map(any, g.pads)) or g.transposed:
        return g
    pairs, mode = call.own_padding
    size = [cells - sum(pair) for cells, pair in zip(g.size, pairs, strict=True)]
    declared = g.but(input_shape=(*g.input_shape[:2], *size), padding=pairs, padding_mode=mode)
    return declared if declared.valid and any(map(any, pairs)) else g


def _note(alike: list[str]) -> str:
    more = len(alike) - _NAMED_IN_A_NOTE
    names = printable(", ".join(alike[:_NAMED_IN_A_NOTE])) + f" and {more} more" * (more > 0)
    return f"Also {names}." if alike else ""
