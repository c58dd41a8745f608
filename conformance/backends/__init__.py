"""The backends by name. Importing this loads no framework."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from conformance.errors import UsageError, suggestion

if TYPE_CHECKING:
    from conformance.backends.base import Backend
    from conformance.backends.framework import Framework

REFERENCE = "reference"
DEFAULTS = ("torch", "tensorflow")
ENTRY_POINTS = "conformance.backends"

NO_TELEMETRY = """\
import os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # OpenVINO then uses a stub
"""


class BuiltIn(NamedTuple):
    modules: tuple[str, ...]  # that must be installed
    share: float = 1  # of a framework's default search; a slow backend gets less
    case_share: float = 1  # of the built-in cases, besides those of its known faults
    compile_seconds: float = 0  # that a call may take on top of its time limit
    compiles_weights: bool = False  # so that every call is as slow as a new shape
    survives_fork: bool = True  # once it is loaded; CUDA does not


# The part before a colon names the adapter's module and the extra; the rest is its mode.
BUILT_IN = {
    "torch": BuiltIn(("torch",)),
    "torch:channels_last": BuiltIn(("torch",), share=0.25),
    "torch:native": BuiltIn(("torch",), share=0.6),
    "torch:compile": BuiltIn(("torch",), share=0.004, case_share=0.03, compile_seconds=180),
    "torch:cuda": BuiltIn(("torch",), compile_seconds=30, survives_fork=False),
    "tensorflow": BuiltIn(("tensorflow",), share=0.5),
    "tensorflow:native": BuiltIn(("tensorflow",), share=0.3),
    "tensorflow:graph": BuiltIn(("tensorflow",), share=0.08, case_share=0.5),
    "tensorflow:xla": BuiltIn(("tensorflow",), share=0.02, case_share=0.2, compile_seconds=15),
    "keras:tensorflow": BuiltIn(("keras", "tensorflow"), share=0.12),
    "keras:torch": BuiltIn(("keras", "torch"), share=0.25),
    "keras:jax": BuiltIn(("keras", "jax"), share=0.02, case_share=0.2, compile_seconds=15),
    "jax": BuiltIn(("jax",), share=0.02, case_share=0.15, compile_seconds=15),
    "onnxruntime": BuiltIn(("onnxruntime", "onnx"), share=0.5),
    "openvino": BuiltIn(("openvino", "onnx"), share=0.06, case_share=0.2, compiles_weights=True),
    "litert": BuiltIn(
        ("ai_edge_litert", "tensorflow"), share=0.05, case_share=0.15, compiles_weights=True
    ),
}


def how_to_install(name: str) -> str | None:
    """None if all that the built-in backend needs is installed."""
    if all(map(find_spec, BUILT_IN[name].modules)):
        return None
    extras = name.replace(":", ",") if name.startswith("keras") else name.partition(":")[0]
    return f'not installed: in the checkout, run pip install ".[{extras}]"'


def installed_defaults() -> list[str]:
    return [name for name in DEFAULTS if not how_to_install(name)]


def plugged_in() -> dict[str, str]:
    """The backends of other packages, each with the module that holds its kernels."""
    from importlib.metadata import entry_points  # which is slow, and seldom needed

    found = {point.name: point.module for point in entry_points(group=ENTRY_POINTS)}
    return {name: found[name] for name in sorted(found) if name not in (*BUILT_IN, REFERENCE)}


def source_of(name: str, folder: Path) -> str:
    """What `load` takes, in any working directory. Raises unless the backend is there."""
    if name.endswith(".py"):
        if not (folder / name).is_file():
            raise UsageError(f"{name}: no such kernel file")
        return str((folder / name).absolute())
    if name in BUILT_IN:
        if advice := how_to_install(name):
            raise UsageError(f"{name} is {advice}")
    elif name not in (others := plugged_in()):
        choices = suggestion(name, [REFERENCE, *BUILT_IN, *others])
        raise UsageError(f"{name!r} is neither a backend nor a .py file; {choices}")
    return name


def adapter(name: str) -> "Framework":
    """A built-in backend that can write its programs, without loading its framework."""
    module, _, mode = name.partition(":")
    built: Framework = import_module(f"{__name__}.{module}").Adapter(mode)
    return built


def load(source: str) -> "Backend":
    if source in BUILT_IN:
        return adapter(source).started()
    from conformance.backends.kernel import from_module
    from conformance.files.python import import_file

    if source.endswith(".py"):
        return from_module(import_file(Path(source)))
    return from_module(import_module(plugged_in()[source]))
