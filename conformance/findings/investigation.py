"""From a failure to a finding: the smallest calls that show it in a fresh process."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import inf
from time import monotonic

from conformance.calls.runner import LOST
from conformance.files.case_model import MAX_REPEAT
from conformance.findings.autopsy import examine
from conformance.findings.finding import Finding, signature
from conformance.findings.shrink import Spent, shrink
from conformance.layers.case import Case
from conformance.layers.data import BACKWARD_KINDS, KINDS, WRITTEN, kinds_of, supply
from conformance.layers.geometry import Geometry
from conformance.layers.knobs import Knobs
from conformance.verdicts.checking import Check
from conformance.verdicts.target import Target

_SHRINK_SECONDS, _LEAST_SECONDS = 15, 1
_RESTARTS = {"timeout": 6, "crash": 25}  # that one shrink may cause; otherwise as for a crash
_CONFIRMATIONS = 3  # failures in a row before a fault counts as certain
_REPEATS, _REPEAT_SECONDS = 5000, 2  # for a fault that comes and goes
_WRITTEN_ELEMENTS = 300  # the values of a smaller case are saved, and a larger one's seed
_CHEAP = 1e5  # work below which a second and third try on other values cost nothing
_NEEDS_EARLIER_CALL = "It needs an earlier call: alone in a fresh process, the last call passes."


@dataclass
class Shrinking:
    """The time that a run has for its findings. The more of it they have used, the briefer."""

    budget: float = inf
    spent: float = 0

    @property
    def allowance(self) -> float:
        return min(max((self.budget - self.spent) / 4, _LEAST_SECONDS), _SHRINK_SECONDS)


class Investigation:
    """`seconds` is for each step that searches, such as a shrink."""

    def __init__(
        self, target: Target, case: Case, failure: Check, earlier: Sequence[Case], seconds: float
    ) -> None:
        self.target, self.failure, self.seconds = target, failure, seconds
        self.earlier = [_pinned(one, target.seed) for one in earlier]
        self.case = _pinned(case, target.seed)
        self.alone = replace(self.case, data=(failure.kind,), repeat=1)
        self.lost = failure.verdict.symptom in LOST
        self.seen, self.printed = failure, ""  # from the latest failing call

    def finding(self) -> Finding:
        self.target.runner.hurried = self.lost  # what damages memory hangs as often as it crashes
        try:
            return self._diagnose()
        finally:
            self.target.runner.hurried = False

    def _diagnose(self) -> Finding:
        small = self._shrunk([self.alone])
        if self._always_fails(small):
            return self._plain(small[0])
        if small[0] is not self.alone and self._always_fails([self.alone]):
            # The steps of shrinking disturbed one another.
            return self._plain(self._shrunk([self.alone], fresh=True)[0])
        for sequence in self._short_sequences():
            if all(self._only_last_fails(sequence) for _ in range(_CONFIRMATIONS)):
                return self._after_earlier_calls(sequence)
        return self._intermittent() or self._after_history() or self._unrepeated()

    def _failures(self, cases: Sequence[Case], fresh: bool) -> list[bool]:
        """For each call, whether it fails in the way under investigation."""
        if fresh:
            self.target.restart()
        failed = []
        for case in cases:
            outcome = self.target.check(case)
            alike = [*filter(self._is_alike, outcome.failures)]
            calls = groupby(check.call for check in outcome.judged)
            failed += [any(check.call == call for check in alike) for call, _ in calls]
            if alike:
                self.seen, self.printed = (
                    min(alike, key=lambda check: -check.call),
                    self.target.runner.printed(),
                )
        return failed

    def _is_alike(self, check: Check) -> bool:
        return signature(check) == signature(self.failure)

    def _always_fails(self, cases: list[Case]) -> bool:
        times = 1 if self.lost else _CONFIRMATIONS
        failed = self._failures([replace(cases[0], repeat=times)], fresh=True)
        return bool(failed) and all(failed)

    def _only_last_fails(self, cases: Sequence[Case]) -> bool:
        failed = self._failures(cases, fresh=True)
        return len(failed) > 1 and failed[-1] and not any(failed[:-1])

    def _shrunk(self, cases: list[Case], fresh: bool = False) -> list[Case]:
        """Shrinks the last case. Any earlier one follows in the knobs that the two share."""
        *earlier, last = best = cases
        if not last.geometry.valid:
            return cases
        deadline = monotonic() + self.seconds
        data = KINDS if last.data == (WRITTEN,) else last.data  # for written values, any will do
        restarts = _RESTARTS.get(str(self.failure.verdict.symptom), _RESTARTS["crash"])

        def fails(geometry: Geometry) -> bool:
            nonlocal best, restarts
            before = [_following(case, last.geometry, geometry) for case in earlier]
            # Values are drawn anew for each shape, and may happen to hide the fault.
            tries = 3 if geometry.work < _CHEAP and last.repeat == 1 and not fresh else 1
            for offset in range(tries):
                if restarts <= 0 or monotonic() > deadline:
                    raise Spent
                seed = (last.seed or 0) + offset
                candidate = [*before, Case(geometry, seed=seed, data=data, repeat=last.repeat)]
                failed = self._failures(candidate, fresh)
                restarts -= fresh or not self.target.history
                if any(failed):
                    if data is KINDS:
                        candidate[-1] = replace(candidate[-1], data=(self.seen.kind,))
                    best = candidate
                    return True
            return False

        geometry = last.geometry
        shrink(geometry, fails, self.target.description.support[geometry.op, geometry.dtype])
        return best

    def _plain(self, case: Case) -> Finding:
        check, geometry = self.seen, case.geometry
        call = next(supply(case, self.target.seed))
        finding = Finding([case], check, {check.kind, self.failure.kind}, printed=self.printed)
        small = sum(t.size for t in call.operands if t is not None) <= _WRITTEN_ELEMENTS
        if small and call.upstream is None:
            finding.cases = [Case(geometry, "", "", *call.operands, data=(WRITTEN,))]
        if geometry.valid and not self.lost:
            examine(finding, self.target, case)
        return finding

    def _short_sequences(self) -> Iterator[list[Case]]:
        kind, kinds = self.failure.kind, kinds_of(self.case)
        if not self.case.fully_written:
            own = kinds[: kinds.index(kind)]
            other = "signed" if kind.startswith("integers") else "integers"
            for before in dict.fromkeys(
                [*own[-1:], other + "-backward" * (kind in BACKWARD_KINDS)]
            ):
                yield [replace(self.alone, data=(before, kind))]
            if len(own) > 1:
                yield [replace(self.alone, data=(*own, kind))]
        if self.earlier:
            yield [self.earlier[-1], self.alone]

    def _after_earlier_calls(self, sequence: list[Case]) -> Finding:
        if len(sequence) <= 2:
            small = self._shrunk(sequence, fresh=len(sequence) > 1)
            sequence = small if self._only_last_fails(small) else sequence
        self._failures(sequence, fresh=True)
        return Finding(sequence, self.seen, set(), _NEEDS_EARLIER_CALL, printed=self.printed)

    def _repeated(self, case: Case) -> list[bool]:
        failed = self._failures([case], fresh=True)
        deadline = monotonic() + min(_REPEAT_SECONDS, self.seconds / 2)
        while sum(failed) < 3 and 0 < len(failed) < _REPEATS and monotonic() < deadline:
            failed += self._failures([replace(case, repeat=min(len(failed), 200))], fresh=False)
        return failed

    def _intermittent(self) -> Finding | None:
        case, failed = self.alone, self._repeated(self.alone)
        if not any(failed):
            return None
        if not self.lost:
            interval = len(failed) // sum(failed)
            small = replace(self._shrunk([replace(case, repeat=4 * interval)])[0], repeat=1)
            if any(again := self._repeated(small)):
                case, failed = small, again
            else:
                self.seen = self.failure
        manner = (
            f"It does not repeat every time: {sum(failed)} of {len(failed)} equal calls failed."
        )
        # Enough for a replay to miss it less than once in a thousand.
        repeat = min(10 * len(failed) // sum(failed), MAX_REPEAT)
        return Finding([replace(case, repeat=repeat)], self.seen, set(), manner)

    def _after_history(self) -> Finding | None:
        """Looks for the latest earlier case that the fault cannot do without."""

        def fails_from(start: int) -> bool:
            return self._failures([*self.earlier[start:], last], fresh=True)[-1:] == [True]

        kinds = kinds_of(self.case)
        last = replace(self.alone, data=kinds[: kinds.index(self.failure.kind) + 1])
        if self.case.repeat > 1 and any(self._failures([self.case], fresh=True)):
            return Finding([self.case], self.seen, set(), _NEEDS_EARLIER_CALL)
        if not self.earlier or not fails_from(0):
            return None
        low, high, deadline = 0, len(self.earlier), monotonic() + self.seconds
        while high - low > 1 and monotonic() < deadline:
            middle = (low + high) // 2
            low, high = (middle, high) if fails_from(middle) else (low, middle)
        pair = [self.earlier[low], self.alone]
        whole = [*self.earlier[low:], last]
        return self._after_earlier_calls(pair if self._only_last_fails(pair) else whole)

    def _unrepeated(self) -> Finding:
        manner = "It did not repeat, alone or after the same earlier calls. Suspect a race."
        return Finding([self.alone], self.failure, set(), manner)


def _pinned(case: Case, seed: int) -> Case:
    """So that it replays whatever the run's seed is."""
    return replace(case, seed=seed if case.seed is None else case.seed, note="", expected=None)


def _following(case: Case, old: Geometry, new: Geometry) -> Case:
    geometry = case.geometry
    if geometry.op != old.op or not geometry.valid or case.fully_written:
        return case
    knobs = zip(Knobs.of(geometry), Knobs.of(old), Knobs.of(new), strict=True)
    moved = Knobs._make(now if own == was else own for own, was, now in knobs)
    return Case(moved.build(geometry.op, geometry.dtype), seed=case.seed, data=case.data)
