"""What a run is asked to do, and the numbers in that as the user types them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.errors import UsageError
from conformance.files import known
from conformance.layers.dtypes import DTYPES
from conformance.layers.ops import OPS

_MOST_WORKERS = 256
_MOST = 10**6  # seconds or minutes; sockets refuse much longer waits


@dataclass(frozen=True)
class Settings:
    backends: Sequence[str]
    folder: Path = Path()  # which kernel files are found from
    ops: Sequence[str] = tuple(OPS)
    dtypes: Sequence[str] = tuple(DTYPES)
    seed: int = 0
    minutes: float | None = None
    timeout: float | None = None
    known_faults: Sequence[Path] = known.SHIPPED
    still_known: bool = False
    failures: Path | None = None
    stop_early: bool = False
    shard: tuple[int, int] = (1, 1)


def cores() -> int:
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return len(usable) or os.cpu_count() or 1


def workers(text: str) -> int:
    if text == "auto":
        return cores()
    if not text.isdecimal() or int(text) > _MOST_WORKERS:
        raise UsageError(f"-n takes `auto` or a whole number up to {_MOST_WORKERS}, not {text!r}")
    return max(int(text), 1)


def shard(text: str) -> tuple[int, int]:
    index, _, shards = text.partition("/")
    if not (index.isdecimal() and shards.isdecimal() and 1 <= int(index) <= int(shards)):
        raise UsageError(f"a shard is I/N, with I from 1 to N, not {text!r}")
    return int(index), int(shards)


def seed(text: str) -> int:
    if not text.isdecimal():
        raise UsageError(f"a seed is a whole number from 0 up, not {text!r}")
    return int(text)


def duration(text: str) -> float:
    try:
        if 0 < float(text) <= _MOST:
            return float(text)
    except ValueError:
        pass
    raise UsageError(f"a duration is a number above 0 and at most {_MOST:,}, not {text!r}")
