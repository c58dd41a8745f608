"""Calls the function that a user names as `file.py:function`."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from conformance.backends import NO_TELEMETRY
from conformance.errors import UsageError, suggestion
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
    """As Python would run it: its folder comes first on the path."""
    for neighbour in path.parent.glob("*.py"):
        # An original and its port often lie in two folders with files of the same names.
        loaded = getattr(sys.modules.get(neighbour.stem), "__file__", None)
        if loaded and Path(loaded).parent in _folders - {path.parent}:
            del sys.modules[neighbour.stem]
    _folders.add(path.parent)
    sys.path.insert(0, str(path.parent))
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_model"
    spec = spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
