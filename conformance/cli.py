"""The `conformance` command. It parses first and imports later, so that `--help` is quick."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import UsageError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "conformance", description="Holds convolution and linear layers to a NumPy reference."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="check backends; exit 1 if one does not conform")
    add = run.add_argument
    add(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="case files and folders (default: the built-in cases and the search)",
    )
    add(
        "--backend",
        action="append",
        metavar="NAME|FILE.py",
        help="repeatable (default: those of torch and tensorflow that are installed)",
    )
    add("--op", action="append", help="only this op; repeatable")
    add("--dtype", action="append", help="only this dtype; repeatable")
    add("--seed", default="0", metavar="N", help="for the values and the search (default: 0)")
    add("--minutes", metavar="M", help="search for this long, in place of a fixed count")
    add("--timeout", metavar="SECONDS", help="for one call (default: 15, more for large cases)")
    add("-x", "--exitfirst", action="store_true", help="stop at the first finding")
    add("--known", action="append", type=Path, metavar="FILE", help="your own known faults")
    add("--no-known", action="store_true", help="report known faults as the failures they are")
    add("--json", type=Path, metavar="FILE", help="write the results as JSON")
    add("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")
    add(
        "--failures",
        type=Path,
        default="conformance-failures",
        metavar="DIR",
        help="where shrunk cases are saved (default: %(default)s)",
    )
    listing = commands.add_parser("backends", help="each backend, and what it supports")
    listing.add_argument("names", nargs="*", metavar="NAME|FILE.py", help="by default all built in")
    commands.add_parser("schema", help="print the JSON Schema of case files")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    if rest and (arguments.command != "run" or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # argparse stops taking paths at the first option that follows one
        arguments.paths += map(Path, rest)
    # The reference shares the cores with the backend, where a second thread only spins.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    gc.disable()
    from . import commands

    gc.freeze()  # what the imports made is never garbage, and is slow to scan again and again
    gc.enable()
    try:
        status: int = getattr(commands, arguments.command)(arguments)
    except UsageError as error:
        print(f"conformance: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("conformance: interrupted", file=sys.stderr)
        return 130
    return status
