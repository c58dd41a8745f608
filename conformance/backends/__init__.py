"""What a backend is, and the built-in ones by name. Importing this loads no framework."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from conformance.errors import UsageError, suggestion
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.layout import Layouts
from conformance.layers.ops import OPS

REFERENCE = "reference"
DEFAULTS = ("torch", "tensorflow")
# Each name, with what its process needs in its environment. The part before a colon names the
# module here, the framework's import and the extra; the part after it is passed to the adapter.
BUILT_IN: dict[str, dict[str, str]] = {
    "torch": {},
    "torch:channels_last": {},
    "torch:native": {},
    "tensorflow": {},
    "tensorflow:native": {"TF_ENABLE_ONEDNN_OPTS": "0"},
}

# For each op and dtype, the parameters that may leave their default. `bias` counts as one.
Support = Mapping[tuple[str, str], frozenset[str]]


class Description(NamedTuple):
    """What a backend declares before it is called."""

    version: str | None
    support: Support
    notes: tuple[str, ...] = ()  # the gaps that the adapter bridges
    onednn: frozenset[str] = frozenset()  # the dtypes that oneDNN computes on this CPU

    def declines(self, geometry: Geometry) -> str | None:
        supported = self.support.get((geometry.op, geometry.dtype))
        if supported is None:
            return f"no {geometry.op} in {geometry.dtype}"
        needed = set(geometry.changed_parameters) | ({"bias"} if geometry.bias else set())
        if geometry.valid and geometry.transposed and any(geometry.plan.output_padding):
            needed.add("output_padding")  # which `same` resolves to if the stride is above the span
        lacking = sorted(needed - supported)
        return f"no {' or '.join(lacking)} in {geometry.op} {geometry.dtype}" if lacking else None

    def table(self) -> list[str]:
        """A line for each op and set of features, with the dtypes that have it."""
        rows: dict[tuple[str, frozenset[str]], list[str]] = {}
        for (op, dtype), supported in self.support.items():
            rows.setdefault((op, everything(op) - supported), []).append(dtype)
        return [
            f"{op:17}{', '.join(dtypes)}" + f"; no {' or '.join(sorted(lacking))}" * bool(lacking)
            for (op, lacking), dtypes in rows.items()
        ]


class Backend(ABC):
    description: Description

    @abstractmethod
    def layouts(self, geometry: Geometry) -> Layouts:
        """The order of axes in which `call` takes and returns tensors."""

    @abstractmethod
    def call(self, geometry: Geometry, operands: Operands) -> Any:
        """Compute the layer. `NotImplementedError` declines it."""


def everything(op: str) -> frozenset[str]:
    return frozenset((*OPS[op].parameters, "bias"))


def framework(name: str) -> str:
    return name.partition(":")[0]


def how_to_install(name: str) -> str | None:
    """None if the backend's framework is installed."""
    if find_spec(framework(name)):
        return None
    return f'not installed: in the checkout, run pip install ".[{framework(name)}]"'


def installed_defaults() -> list[str]:
    return [name for name in DEFAULTS if not how_to_install(name)]


def check_name(name: str, folder: Path) -> None:
    """Raises unless `name` is a backend that is there: a built-in one or a file from `folder`."""
    if name.endswith(".py"):
        if not (folder / name).is_file():
            raise UsageError(f"{name}: no such kernel file")
    elif name in BUILT_IN:
        if advice := how_to_install(name):
            raise UsageError(f"{name} is {advice}")
    elif name != REFERENCE:
        choices = suggestion(name, [REFERENCE, *BUILT_IN])
        raise UsageError(f"{name!r} is neither a backend nor a .py file; {choices}")


def source_of(name: str, folder: Path) -> str:
    """What `load` takes, in any working directory."""
    return name if name in BUILT_IN else str((folder / name).absolute())


def load(source: str) -> Backend:
    """`source` is a built-in name or the path of a kernel file."""
    if source not in BUILT_IN:
        from conformance.backends.kernel import load_file  # which imports this module

        return load_file(Path(source))
    module, _, variant = source.partition(":")
    backend: Backend = import_module(f".{module}", __name__).Adapter(variant)
    return backend
