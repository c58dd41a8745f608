"""Writes a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from conformance.errors import UsageError


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """A new, empty file beside `path`, which is gone afterwards."""
    draft = path.resolve().with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
        yield draft
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _is_stream(path: Path) -> bool:
    """Such as a pipe or /dev/stdout, which must be written to and not replaced."""
    return (
        path.exists() and not path.is_dir() and (not path.is_file() or path.is_relative_to("/dev"))
    )


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if not _is_stream(path):
        with _draft(path):
            if path.exists() and not os.access(path, os.W_OK):
                raise UsageError(f"cannot write {path}: it is read-only")


def write_whole(path: Path, content: bytes) -> None:
    if _is_stream(path):
        with path.open("ab") as stream:
            stream.write(content)
        return
    with _draft(path) as draft:
        draft.write_bytes(content)
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())
