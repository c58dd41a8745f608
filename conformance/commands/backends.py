"""`conformance backends`: each backend, and what it supports."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from conformance import backends
from conformance.backends.base import Description
from conformance.calls.runner import ProcessRunner
from conformance.errors import UsageError
from conformance.runs.settings import cores


def main(arguments: Namespace) -> int:
    for name in arguments.names:
        if name != backends.REFERENCE and name not in backends.BUILT_IN:
            backends.source_of(name, Path())
    names = arguments.names or [backends.REFERENCE, *backends.BUILT_IN, *backends.plugged_in()]
    missing = False
    for name, described in describe_all(names):
        if isinstance(described, str):
            print(f"{name}: {described}", flush=True)
            missing |= name != backends.REFERENCE
            continue
        print(f"{name}: {described.version or 'no version'}")
        rows = [
            "; ".join(filter(None, (f"{op:17}{dtypes}", more)))
            for op, dtypes, more in described.rows()
        ]
        print(*(f"  {line}" for line in (*rows, *described.remarks())), sep="\n", flush=True)
    return 2 if missing and arguments.names else 0


def describe_all(names: list[str]) -> Iterator[tuple[str, Description | str]]:
    """Each backend's description, or the reason why it has none. A few load side by side."""
    with ThreadPoolExecutor(min(cores(), 4)) as pool:
        yield from zip(names, pool.map(_describe, names), strict=True)


def _describe(name: str) -> Description | str:
    if name == backends.REFERENCE:
        return "built in\n  Checks `expected` only, for every op and dtype."
    if name in backends.BUILT_IN and (advice := backends.how_to_install(name)):
        return advice
    with closing(ProcessRunner(backends.source_of(name, Path()))) as runner:
        try:
            return runner.description
        except UsageError as error:
            return str(error).replace(f"cannot load {runner.source}", "not available", 1)
