"""The `conformance` command. It parses first and imports later, so that `--help` is quick."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from conformance.errors import UsageError

_INPUT_SHAPE = "[NAME=]1,3,224,224[:DTYPE]; one for each input whose shape is dynamic"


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
    add("--still-known", action="store_true", help="apply known faults to newer releases too")
    add("--json", type=Path, metavar="FILE", help="write the results as JSON")
    add("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")
    add("--html", type=Path, metavar="FILE", help="write the results as one page")
    add("-n", metavar="N", help="workers, or `auto` (default: one for each backend that searches)")
    add("--shard", default="1/1", metavar="I/N", help="run the Ith of N shares, from 1")
    add(
        "--failures",
        type=Path,
        default="conformance-failures",
        metavar="DIR",
        help="where shrunk cases and scripts are saved (default: %(default)s)",
    )
    listing = commands.add_parser("backends", help="each backend, and what it supports")
    listing.add_argument("names", nargs="*", metavar="NAME|FILE.py", help="by default all built in")
    add = commands.add_parser("explain", help="how a case's output comes about").add_argument
    add("file", type=Path, metavar="FILE", help="a case file")
    add("name", nargs="?", metavar="NAME", help="the case, or NAME[DTYPE] (default: the first)")
    add("--at", metavar="INDEX", help="the output element, channels first, as in 0,0,2,3")
    add("--seed", default="0", metavar="N", help="for supplied values (default: 0)")
    add("-o", "--output", type=Path, metavar="FILE.gif", help="animate it (needs matplotlib)")
    add = commands.add_parser("harvest", help="a model's layers as a case file").add_argument
    add("model", metavar="MODEL", help="FILE.keras, FILE.onnx or file.py:function")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the case file to write")
    add("--input-shape", action="append", metavar="SHAPE", help=_INPUT_SHAPE)
    add("--force", action="store_true", help="replace FILE if it exists")
    add = commands.add_parser("compare", help="where a port departs from its original").add_argument
    add("original", metavar="ORIGINAL", help="FILE.keras, FILE.onnx or file.py:function")
    add("port", metavar="PORT", help="the same")
    add("--input-shape", action="append", metavar="SHAPE", help=_INPUT_SHAPE)
    add("--seed", default="0", metavar="N", help="for the input (default: 0)")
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
    command = import_module(f"conformance.commands.{arguments.command}")

    gc.freeze()  # what the imports made is never garbage, and is slow to scan again and again
    gc.enable()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status: int = command.main(arguments)
    except UsageError as error:
        print(f"conformance: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("conformance: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return status
