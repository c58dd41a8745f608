"""How much of a search each backend, op and dtype gets: by count, or of `--minutes`."""

from collections.abc import Iterable

from conformance.backends import BUILT_IN
from conformance.findings.investigation import Shrinking
from conformance.layers.ops import OPS
from conformance.search.plan import Pace

Unit = tuple[str, str, str]  # a backend, an op and a dtype, within which findings are shared

# A framework has 32 searches where a kernel has a few, so each takes a part of a full one.
_CORNERS, _LANDMARKS, _LARGE, _EXAMPLES = 12.5, 1 / 16, 1 / 120, 1 / 12
_DTYPE_SHARES = {"float32": 1, "float64": 1 / 4, "float16": 1 / 4, "bfloat16": 1 / 4}


def pace(backend: str, dtype: str) -> Pace:
    if backend not in BUILT_IN:
        return Pace()
    built_in, of_dtype = BUILT_IN[backend], _DTYPE_SHARES[dtype]
    corners = min(_CORNERS * built_in.share, 1) * of_dtype
    parts = (part * built_in.share * of_dtype for part in (_LANDMARKS, _LARGE, _EXAMPLES))
    landmarks, large, examples = parts
    return Pace(corners, landmarks, large, examples, built_in.compiles_weights, impossible=True)


def shrinking(minutes: float | None) -> Shrinking:
    """A quarter of a search's time, but enough for the first few findings of the shortest."""
    return Shrinking() if minutes is None else Shrinking(max(60 * minutes / 4, 30))


class Clock:
    """Shares out the time. What one search overruns, or leaves, moves those after it."""

    def __init__(self, seconds: float, searches: Iterable[Unit], workers: int) -> None:
        self.seconds_left, self.workers = seconds, workers
        self.weights = {unit: _weight(unit) for unit in searches}
        self.even_rate = self._rate()

    def _rate(self) -> float:
        """Seconds for each unit of weight. No search can be split between workers."""
        weights = self.weights.values()
        return self.seconds_left / (max([sum(weights) / self.workers, *weights]) or 1)

    def allowance(self, unit: Unit) -> float:
        # However long the findings before it took, no search is reduced to its corners.
        return _weight(unit) * max(self._rate(), self.even_rate / 2)

    def finish(self, unit: Unit, seconds: float) -> None:
        if self.workers == 1:  # a worker does not know what is left to it
            self.seconds_left -= seconds
            self.weights.pop(unit, None)

    def drop(self, unit: Unit) -> None:
        """It is unsupported, and needs no time."""
        self.weights.pop(unit, None)


def _weight(unit: Unit) -> float:
    backend, op, dtype = unit
    # A linear layer has few knobs, and a framework hands it to one matrix product.
    return _DTYPE_SHARES[dtype] * (1 if OPS[op].rank else 1 / 2) if backend in BUILT_IN else 1
