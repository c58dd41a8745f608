"""Holds convolution and linear layers to a NumPy reference, with no tolerance to choose."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from conformance import convert
    from conformance.api import assert_conforms, check_kernel
    from conformance.backends.kernel import kernel
    from conformance.models.comparing import compare
    from conformance.models.harvesting import harvest

__all__ = ["assert_conforms", "check_kernel", "compare", "convert", "harvest", "kernel"]

_HOMES = {
    "assert_conforms": ".api",
    "check_kernel": ".api",
    "kernel": ".backends.kernel",
    "compare": ".models.comparing",
    "harvest": ".models.harvesting",
}

# In a checkout, `reference` and `cases` lie beside this package and not inside it.
if not os.path.isdir(os.path.join(__path__[0], "reference")):
    __path__.append(os.path.dirname(__path__[0]))


def __getattr__(name: str) -> Any:
    # Lazy, because pytest imports this package in every project that has it installed.
    if name in ("convert", "reference", "strategies"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
