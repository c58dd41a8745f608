"""The expected, actual and error maps of a finding, small enough to travel in a report."""

from typing import Any

from conformance.layers.dtypes import Array


def error_maps(expected: Array, actual: Array, limit: Array) -> dict[str, Any] | None:
    """All three have the result's canonical shape. Fit for JSON."""
    return None
