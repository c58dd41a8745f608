"""Imports a user's Python file."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType


def import_file(path: Path) -> ModuleType:
    """As Python would run it: its folder comes first on the path."""
    sys.path.insert(0, str(path.parent))
    # Under its own name, so that a neighbour which imports it gets this copy, unless that name
    # is one which the file itself may want from elsewhere.
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_file"
    spec = spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
