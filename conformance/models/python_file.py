"""Calls the function that a user names as `file.py:function`."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from conformance.backends import NO_TELEMETRY
from conformance.errors import UsageError, suggestion
from conformance.files.python import import_file
from conformance.models.keras_file import choose_backend
from conformance.models.model import one_line

_folders: set[Path] = set()  # that have been put on the import path


def build(path: Path, name: str, imported: dict[Path, ModuleType]) -> Any:
    """`imported` lets two models that come from one file share whatever it sets up."""
    exec(NO_TELEMETRY, {})
    choose_backend()
    source = path.resolve()
    try:
        module = imported[source] = imported.get(source) or _import(source)
        if not callable(function := getattr(module, name, None)):
            known = [key for key, value in vars(module).items() if callable(value)]
            raise UsageError(f"{path} has no function {name!r}; {suggestion(name, known)}")
        is_model = hasattr(function, "state_dict") or hasattr(function, "trainable_weights")
        return function if is_model and not isinstance(function, type) else function()
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"{path}:{name} raised {one_line(error)}") from None


def _import(path: Path) -> ModuleType:
    for neighbour in path.parent.glob("*.py"):
        # An original and its port often lie in two folders with files of the same names.
        loaded = getattr(sys.modules.get(neighbour.stem), "__file__", None)
        if loaded and Path(loaded).parent in _folders - {path.parent}:
            del sys.modules[neighbour.stem]
    _folders.add(path.parent)
    return import_file(path)
