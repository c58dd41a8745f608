"""A backend under test, with its known faults and the calls that its process has seen."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from conformance.backends import BUILT_IN
from conformance.calls.runner import LOST, Runner
from conformance.files.known import KnownFault
from conformance.layers.case import Case
from conformance.layers.geometry import Geometry
from conformance.layers.sums import GRADIENTS, OUTPUT
from conformance.verdicts.checking import Check, check_case

_HISTORY = 5000


class Outcome(NamedTuple):
    """One case's checks, sorted."""

    judged: list[Check]
    failures: list[Check]  # those of them that no known fault explains
    known: list[KnownFault]  # one for each of them that it explains
    predicted: list[KnownFault]  # whether they fired or not
    declined: str  # why, if nothing was judged
    avoided: bool = False  # calls were left out, since they are known to crash


class Target:
    def __init__(self, name: str, runner: Runner, ledger: Sequence[KnownFault], seed: int) -> None:
        self.name, self.runner, self.seed = name, runner, seed
        self.description = runner.description
        self.ledger = [fault for fault in ledger if fault.concerns(name, self.description)]
        self.fired: set[str] = set()
        self.answered: set[tuple[str, str]] = set()  # each op and dtype of a call that came back
        # A library that damages its heap hangs as often as it crashes.
        self.omens = LOST if name in BUILT_IN else ("timeout",)
        self.of_other_releases = [f for f in ledger if f.names(name) and f not in self.ledger]
        self.history: deque[Case] = deque(maxlen=_HISTORY)

    def check(self, case: Case, avoid_crashes: bool = False) -> Outcome:
        """`avoid_crashes` leaves out the calls that are known to cost a process."""
        if self.runner.bloated:
            self.restart()
        predicted = [f for f in self.ledger if f.predicts(case.geometry, self.description)]
        fatal = [f for f in predicted if f.fatal and self._shows_elsewhere(f, case)]
        avoided = False

        def skip(backward: bool, variation: str) -> bool:
            nonlocal avoided
            results = GRADIENTS if backward else (OUTPUT,)
            covered = any(fault.covers(results, variation) for fault in fatal)
            avoided |= covered
            return covered

        checks = check_case(case, self.runner, self.seed, skip if avoid_crashes else None)
        judged = [check for check in checks if check.verdict.symptom != "unsupported"]
        if not judged:
            return Outcome([], [], [], [], checks[0].verdict.message if checks else "", avoided)
        self.history.append(case)
        if judged[0].verdict.symptom not in LOST:
            self.answered.add((case.geometry.op, case.geometry.dtype))
        if judged[-1].verdict.symptom in LOST:
            self.history = deque(maxlen=_HISTORY)

        reached = [f for f in predicted if any(map(f.is_about, judged))]
        outcome = Outcome(judged, [], [], reached, "", avoided)
        for check in judged:
            if check.verdict.symptom:
                if fault := next((f for f in reached if f.fits(check)), None):
                    outcome.known.append(fault)
                    self.fired.add(fault.entry.name)
                else:
                    outcome.failures.append(check)
                    self.runner.may_hang |= check.verdict.symptom in self.omens
        if any(fault.fatal for fault in reached):
            self.restart()  # it may have damaged memory, and a later case would get the blame
        return outcome

    def _shows_elsewhere(self, fault: KnownFault, case: Case) -> bool:
        """Each fault gets to show once: on its own case, or else on the first that it can."""
        return not fault.is_shown_by(case) if fault.entry.case else fault.entry.name in self.fired

    def lookalike(self, geometry: Geometry, check: Check) -> KnownFault | None:
        """The entry that would explain a failure, were this another release."""
        for fault in self.of_other_releases:
            if fault.fits(check) and fault.predicts(geometry, self.description):
                return fault
        return None

    def restart(self) -> None:
        """Go on in a process that has seen no call."""
        if self.history:
            self.runner.restart()
            self.history = deque(maxlen=_HISTORY)
