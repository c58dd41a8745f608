"""Writes cases as a case file holds them."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from conformance.files.validation import FORMAT
from conformance.layers.case import Case
from conformance.layers.data import BACKWARD_KINDS
from conformance.layers.dtypes import Array


def as_entry(case: Case) -> dict[str, Any]:
    """Canonical, with every tensor's shape, and fit for both YAML and JSON."""
    geometry = case.geometry
    entry: dict[str, Any] = {"name": case.name, "note": case.note}
    entry |= {"op": geometry.op, "dtype": geometry.dtype}
    entry["input"] = _tensor(geometry.input_shape, case.input)
    entry["weight"] = _tensor(geometry.weight_shape, case.weight)
    if geometry.bias:
        entry["bias"] = _tensor((geometry.out_channels,), case.bias)
    entry |= {name: np.array(v).tolist() for name, v in geometry.changed_parameters.items()}
    if case.expected is not None:
        entry["expected"] = _tensor(case.expected.shape, case.expected)
    if not case.fully_written or set(case.data or ()) & set(BACKWARD_KINDS):
        entry |= {"seed": case.seed, "data": case.data and list(case.data)}
    entry["invalid"] = not geometry.valid or None
    entry["repeat"] = case.repeat if case.repeat > 1 else None
    return {key: value for key, value in entry.items() if value not in (None, "")}


def _tensor(shape: Sequence[int], values: Array | None) -> dict[str, Any]:
    if values is None:
        return {"shape": list(shape)}
    return {"shape": list(shape), "values": [_number(value) for value in values.flat]}


def _number(value: Any) -> float | str:
    """In few digits that read back exactly. JSON has no NaN, so that and infinity are words."""
    exact = float(value)
    if not np.isfinite(exact):
        return str(exact)
    if exact.is_integer() and abs(exact) < 1e9 and str(exact) != "-0.0":
        return int(exact)
    short = float(str(value))
    return short if np.float64(short).astype(value.dtype) == value else exact


class _Dumper(yaml.SafeDumper):
    """Lists of values stay on a line, however they nest."""

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        cases = bool(data) and isinstance(data[0], dict)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=not cases)


_Dumper.add_representer(list, _Dumper.represent_list)


def as_text(cases: Sequence[Case]) -> str:
    entries = [as_entry(case) for case in cases]
    document = {"format": FORMAT, "cases": entries}
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=100)


def as_line(cases: Sequence[Case]) -> str:
    document = {"cases": [as_entry(case) for case in cases]}
    return yaml.safe_dump(document, default_flow_style=True, sort_keys=False, width=2**30).strip()


def named(cases: Sequence[Case], symptom: str) -> list[Case]:
    """Named after what they hold, so that one finding is one file however often it is found."""
    digest = hashlib.sha256(as_text([replace(c, name="", note="") for c in cases]).encode())
    name = f"{cases[-1].geometry.op}-{symptom}-{digest.hexdigest()[:8]}"
    earlier = [replace(c, name=f"{name}-earlier-{n}") for n, c in enumerate(cases[:-1], 1)]
    return [*earlier, replace(cases[-1], name=name)]


def save(text: str, path: Path) -> Path:
    """Never overwrites: a file of that name with other content keeps it."""
    content, first = text.encode(), path
    path.parent.mkdir(parents=True, exist_ok=True)
    for number in count(2):
        try:
            with path.open("xb") as file:
                file.write(content)
            break
        except FileExistsError:
            if path.is_file() and path.read_bytes() == content:
                break
            path = first.with_stem(f"{first.stem}-{number}")
    return path
