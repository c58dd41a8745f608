"""The numbers that the command line and the pytest settings both take."""

from conformance.errors import UsageError

_MOST = 10**6  # seconds or minutes; sockets refuse much longer waits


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
