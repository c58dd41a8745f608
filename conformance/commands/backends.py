"""`conformance backends`: each backend, and what it supports."""

from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from conformance import backends as registry
from conformance.calls.runner import ProcessRunner


def main(arguments: Namespace) -> int:
    for name in arguments.names:
        registry.check_name(name, Path())
    names = arguments.names or [registry.REFERENCE, *registry.BUILT_IN]
    with ExitStack() as stack:
        runners = {}
        for name in names:
            if name.endswith(".py") or (
                name in registry.BUILT_IN and not registry.how_to_install(name)
            ):
                source = registry.source_of(name, Path())
                runners[name] = stack.enter_context(closing(ProcessRunner(source)))
                runners[name].start()
        for name in names:
            if name == registry.REFERENCE:
                print(f"{name}: built in\n  Checks `expected` only, for every op and dtype.")
            elif name in runners:
                description = runners[name].description
                print(f"{name}: {description.version or 'no version'}")
                print(
                    *(f"  {line}" for line in (*description.table(), *description.notes)), sep="\n"
                )
            else:
                print(f"{name}: {registry.how_to_install(name)}")
    return 0
