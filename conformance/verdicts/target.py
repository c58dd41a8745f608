"""A backend under test, with its known faults and the calls that its process has seen."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from conformance.calls.runner import LOST, Runner
from conformance.files.known import KnownFault
from conformance.layers.case import Case
from conformance.verdicts.checking import Check, check_case

_HISTORY = 5000


class Outcome(NamedTuple):
    """One case's checks, sorted."""

    judged: list[Check]
    failures: list[Check]  # those of them that no known fault explains
    known: list[KnownFault]  # one for each of them that it explains
    predicted: list[KnownFault]  # whether they fired or not
    declined: str  # why, if nothing was judged


class Target:
    def __init__(self, name: str, runner: Runner, ledger: Iterable[KnownFault], seed: int) -> None:
        self.name, self.runner, self.seed = name, runner, seed
        self.description = runner.description
        self.ledger = [fault for fault in ledger if fault.concerns(name, self.description)]
        self.history: deque[Case] = deque(maxlen=_HISTORY)
        self.answered: set[str] = set()  # the ops of which some call has come back

    def check(self, case: Case) -> Outcome:
        checks = check_case(case, self.runner, self.seed)
        judged = [check for check in checks if check.verdict.symptom != "unsupported"]
        if not judged:
            return Outcome([], [], [], [], checks[0].verdict.message)
        self.history.append(case)
        if judged[0].verdict.symptom not in LOST:
            self.answered.add(case.geometry.op)
        if judged[-1].verdict.symptom in LOST:
            self.history = deque(maxlen=_HISTORY)

        predicted = [f for f in self.ledger if f.predicts(case.geometry, self.description)]
        outcome = Outcome(judged, [], [], predicted, "")
        for check in judged:
            if check.verdict.symptom:
                fault = next((f for f in predicted if f.describes(check.verdict)), None)
                if fault:
                    outcome.known.append(fault)
                else:
                    outcome.failures.append(check)
        if any("crash" in fault.entry.symptom for fault in predicted):
            self.restart()  # it may have damaged memory, and a later case would get the blame
        return outcome

    def restart(self) -> None:
        """Go on in a process that has seen no call."""
        if self.history:
            self.runner.close()
            self.history = deque(maxlen=_HISTORY)
