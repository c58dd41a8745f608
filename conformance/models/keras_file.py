"""Loads a `.keras` file, once it is known to name no code and no other file."""

import json
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from conformance.errors import UsageError
from conformance.models.model import one_line

_BACKENDS = ("tensorflow", "torch", "jax")
_CONFIG, _WEIGHTS = "config.json", "model.weights.h5"
_MOST_CONFIG_BYTES = 2**27
_RUNS_CODE = ("Lambda", "__lambda__", "TorchModuleWrapper", "TFSMLayer", "JaxLayer", "FlaxLayer")
# Keras imports the module that a file names and calls what it finds, so only these may be named.
_MODELLING = re.compile(
    r"builtins|keras(\.(src\.)?(activations|applications|constraints|dtype_policies|initializers"
    r"|layers|legacy\.layers|models|ops|quantizers|regularizers)(\.\w+)*)?"
)
_INSTEAD = "if you trust it, load it in a function of your own and pass file.py:function"


def choose_backend() -> None:
    """Keras fails to import if its configured backend is missing, so name one that is there."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if "keras" in sys.modules or os.environ.get("KERAS_BACKEND"):
        return
    configured = _BACKENDS[0]
    with suppress(OSError, ValueError, KeyError, RuntimeError):
        home = Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras")
        configured = json.loads((home / "keras.json").read_text())["backend"]
    if not find_spec(configured) and (installed := next(filter(find_spec, _BACKENDS), None)):
        os.environ["KERAS_BACKEND"] = installed


def load(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            _vet(archive)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except ImportError:
        raise
    except Exception as error:  # zipfile, zlib, json and h5py each have several of their own
        cause = f"it is cut short, damaged or not a Keras 3 model ({one_line(error)})"
        raise UsageError(f"{path}: {cause}") from None
    choose_backend()
    with _quietly():
        import keras

    try:
        # An absolute path, since Keras takes some relative ones for addresses.
        return keras.saving.load_model(path.absolute(), compile=False, safe_mode=True)
    except Exception as error:
        raise UsageError(f"{path}: Keras cannot load it: {one_line(error)}") from None


@contextmanager
def _quietly() -> Iterator[None]:
    """TensorFlow writes to the descriptor as it loads, before it reads its log level."""
    with open(os.devnull, "w") as nowhere, open(os.dup(2), "w") as stderr:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _vet(archive: zipfile.ZipFile) -> None:
    names = archive.namelist()
    if _CONFIG not in names or _WEIGHTS not in names:
        raise UsageError(
            f"it is a zip archive, but without a Keras model's {_CONFIG} and {_WEIGHTS}"
        )
    if archive.getinfo(_CONFIG).file_size > _MOST_CONFIG_BYTES:
        raise UsageError(f"its {_CONFIG} is over the limit of {_MOST_CONFIG_BYTES >> 20} MiB")
    for name in names:
        if name not in (_CONFIG, _WEIGHTS, "metadata.json") and not name.startswith("assets/"):
            raise UsageError(f"it holds {name!r}, which is no part of a Keras model")
    for entry in _objects(json.loads(archive.read(_CONFIG))):
        if reason := _objection(entry):
            raise UsageError(f"{reason}; {_INSTEAD}")
    import h5py

    with archive.open(_WEIGHTS) as member, h5py.File(member, "r") as weights:

        def leads_out(name: str, link: Any) -> str | None:
            if not isinstance(link, h5py.HardLink):
                return name
            item = weights[name]
            return name if getattr(item, "external", 0) or getattr(item, "is_virtual", 0) else None

        if name := weights.visititems_links(leads_out):
            raise UsageError(f"its weight {name!r} points to another file")


def _objects(config: Any) -> Iterator[dict[str, Any]]:
    """Every mapping that is read. What compiling needs is not."""
    if isinstance(config, dict):
        yield config
        unread = "compile_config" if "class_name" in config else None
        config = [value for key, value in config.items() if key != unread]
    for item in config if isinstance(config, list) else ():
        yield from _objects(item)


def _objection(entry: dict[str, Any]) -> str | None:
    kind, module, config = entry.get("class_name"), entry.get("module"), entry.get("config")
    if isinstance(entry.get("vocabulary"), str):
        return f"it would read the file {entry['vocabulary']!r}"
    if kind in _RUNS_CODE:
        return f"it holds a {str(kind).strip('_')} layer, which would run code from the file"
    if kind is None or module is None:
        return None
    name = config if kind == "function" else kind
    if not _MODELLING.fullmatch(str(module)) or (kind == "function" and not _is_math(module)):
        return f"it needs {f'{module}.{name}'!r}, which is not one of Keras's own layers"
    return None


def _is_math(module: str) -> bool:
    """The other modules have functions that load, save and download."""
    return module == "builtins" or bool({"activations", "ops"} & set(module.split(".")))
