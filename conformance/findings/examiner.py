"""Puts cases and searches of one op and dtype to a backend, and turns what it sees into results."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

from conformance.backends import BUILT_IN
from conformance.files import writer
from conformance.files.known import KnownFault
from conformance.findings.finding import Finding, signature
from conformance.findings.investigation import Investigation, Shrinking
from conformance.findings.script import script
from conformance.layers.case import Case
from conformance.layers.geometry import Geometry
from conformance.reports.results import Result
from conformance.search.plan import Pace, Plan, grafts
from conformance.verdicts.checking import Check
from conformance.verdicts.target import Target

# For each op and dtype. A search by the minute gets `_DEEP` times as many of each.
_INVESTIGATIONS = 5  # of one symptom; further failures count towards its first finding
_RECURRENCES = {"crash": 12, "timeout": 1}  # before the cases that a finding reaches are left out
_DEEP = 4
# Loops in pure Python would need an hour for the largest layers, which come last.
_SLOW_SECONDS = 60


@dataclass
class _Tally:
    checks: int = 0
    transform_checks: int = 0
    declined: int = 0
    not_run: int = 0
    too_slow: int = 0
    reason: str = ""  # why the last declined case was
    findings: dict[Finding, str] = field(default_factory=dict)  # each with its first failure here
    known: Counter[str] = field(default_factory=Counter)
    faults: dict[str, tuple[KnownFault, Case]] = field(default_factory=dict)
    predicted: set[str] = field(default_factory=set)


class Examiner:
    """`catch_up` is called before a failure is looked into."""

    def __init__(
        self,
        target: Target,
        failures: Path | None,
        shrinking: Shrinking,
        deep: bool,
        stop_early: bool,
        catch_up: Callable[[], None],
    ) -> None:
        self.target, self.failures, self.stop_early = target, failures, stop_early
        self.shrinking, self.catch_up = shrinking, catch_up
        self.patience = _DEEP if deep else 1
        self.findings: list[Finding] = []
        self.investigations: Counter[str] = Counter()

    def case(self, case: Case, blank: Result, dispensable: bool) -> list[Result]:
        """No result, if it is `dispensable` and would only cost another process."""
        tally = _Tally()
        self._examine(case, tally, dispensable)
        if tally.not_run and dispensable and not tally.checks:
            return []
        results = self._results(tally, blank)
        if results[0].status == "pass" and tally.known:
            # A case that shows a known fault on any data is no pass.
            passed, known = results[:2]
            known.id, known.checks, known.predicted = blank.id, tally.checks, passed.predicted
            return [replace(known, known=[*tally.known])]
        return results

    def search(self, blank: Result, pace: Pace, seconds: float | None) -> list[Result]:
        supported = self.target.description.support.get((blank.op, blank.dtype))
        if supported is None:
            return self._results(_Tally(reason=f"no {blank.op} in {blank.dtype}"), blank)
        plan, tally = Plan(blank.op, blank.dtype, supported, self.target.seed, pace), _Tally()
        start, shrunk_before = monotonic(), self.shrinking.spent
        allowed = _SLOW_SECONDS if seconds is None else seconds
        accepted: Geometry | None = None
        cases = plan.fixed() if seconds is None else plan.endless()
        for case in cases:
            if self._examine(case, tally):
                accepted = case.geometry
            elif accepted and not self._lost():
                nearer = (replace(case, geometry=g) for g in grafts(case.geometry, accepted))
                any(self._examine(other, tally) for other in nearer)
            hopeless = tally.not_run and self._never_answers(case.geometry)
            if hopeless or (tally.findings and self.stop_early):
                break
            # One finding's shrinking must not use up the time for finding the next.
            deadline = start + allowed + min(self.shrinking.spent - shrunk_before, allowed)
            if monotonic() > deadline and not plan.essential:
                tally.too_slow = sum(1 for _ in cases) if seconds is None else 0
                break
        return self._results(tally, blank)

    def _examine(self, case: Case, tally: _Tally, dispensable: bool = True) -> bool:
        """Whether the backend took the case."""
        if self._would_be_lost(case.geometry, dispensable):
            tally.not_run += 1
            return False
        history = self.target.history
        outcome = self.target.check(case, avoid_crashes=dispensable)
        tally.not_run += outcome.avoided
        if outcome.avoided and not outcome.judged:
            return True
        if not outcome.judged:
            tally.declined, tally.reason = tally.declined + 1, outcome.declined
            return False
        tally.checks += len(outcome.judged)
        tally.transform_checks += sum(check.verdict.transform for check in outcome.judged)
        tally.predicted.update(fault.entry.name for fault in outcome.predicted)
        for fault in outcome.known:
            tally.known[fault.entry.name] += 1
            _, smallest = tally.faults.setdefault(fault.entry.name, (fault, case))
            if case.geometry.work < smallest.geometry.work:
                tally.faults[fault.entry.name] = fault, case
        # A wrong kernel is wrong on most kinds of data, and the first failure speaks for them.
        failures = sorted(outcome.failures, key=lambda check: check.kind == "nan")
        firsts = {signature(check): check for check in reversed(failures)}
        for wrong in [key for key in firsts if key.endswith(" values")]:
            firsts.pop(wrong.replace("values", "nan"), None)
        earlier = [*history][:-1] if firsts else []
        for check in firsts.values():
            self.catch_up()
            finding = self._explained(case, check) or self._investigate(case, check, earlier)
            tally.findings.setdefault(
                finding, f"{check.kind} data: {check.message.partition(chr(10))[0][:200]}"
            )
        return True

    def _lost(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status in _RECURRENCES]

    def _never_answers(self, geometry: Geometry) -> bool:
        """Not even while a finding was shrunk."""
        return bool(self._lost()) and (geometry.op, geometry.dtype) not in self.target.answered

    def _would_be_lost(self, geometry: Geometry, dispensable: bool) -> bool:
        lost = self._lost()
        if self._never_answers(geometry):
            return dispensable or any(f.recurrences > 2 * _RECURRENCES[f.status] for f in lost)
        for finding in lost if dispensable else ():
            allowed = _RECURRENCES[finding.status] * self.patience
            if finding.recurrences >= allowed * (1 if finding.reaches(geometry) else 3):
                return True
        return False

    def _explained(self, case: Case, check: Check) -> Finding | None:
        geometry = case.geometry
        finding = next((f for f in self.findings if f.explains(geometry, check)), None)
        done = self.investigations[signature(check)]
        if not finding and done >= _INVESTIGATIONS * self.patience:
            finding = next(f for f in self.findings if signature(f.check) == signature(check))
        if finding:
            finding.recurrences += 1
        return finding

    def _investigate(self, case: Case, check: Check, earlier: list[Case]) -> Finding:
        geometry = case.geometry
        self.investigations[signature(check)] += 1
        start = monotonic()
        new = Investigation(self.target, case, check, earlier, self.shrinking.allowance).finding()
        self.shrinking.spent += monotonic() - start
        for old in self.findings:
            same_cause = new.check.result == old.check.result and bool(
                set(new.diagnosis.names) & set(old.diagnosis.names)
            )
            if same_cause or any(
                old.explains(new.geometry, check._replace(kind=k)) for k in new.kinds
            ):
                old.absorb(geometry, new.kinds)
                return old
        self.findings.append(new)
        if self.target.name in BUILT_IN:
            new.printed = ""  # a framework's log says nothing of the fault
        if fault := self.target.lookalike(new.geometry, new.check):
            new.lookalike = f"It looks like {fault.entry.name}, known on {fault.entry.versions}."
            new.lookalike += " --still-known accepts that on newer releases." * (
                not fault.entry.mended
            )
        new.cases = writer.named(new.cases, str(new.check.verdict.symptom))
        if self.failures:
            try:
                self._save(new, self.failures)
            except OSError as error:
                new.unsaved = f"It could not be saved: {error}"
        return new

    def _save(self, finding: Finding, folder: Path) -> None:
        name, backend = finding.cases[-1].name, self.target.name
        finding.saved = writer.save(writer.as_text(finding.cases), folder / f"{name}.yaml")
        if backend in BUILT_IN and (text := script(finding, backend, self.target.description)):
            finding.script = writer.save(text, folder / f"{name}-{backend.replace(':', '-')}.py")

    def _results(self, tally: _Tally, blank: Result) -> list[Result]:
        """A result for each finding, or else one pass; then one for each known fault."""
        blank = replace(blank, version=self.target.description.version)
        if tally.not_run and not tally.findings:  # what was left out is no pass
            lost = self._lost()
            tally.findings = dict.fromkeys(lost, "not run in full, because of this finding")
        results = [
            replace(
                blank,
                id=blank.id if number == 1 else f"{blank.id}#{number}",
                status=finding.status,
                causes=finding.diagnosis.names,
                result=finding.check.result,
                maps=finding.maps,
                script=str(finding.script or ""),
                case=writer.as_entry(finding.cases[-1]),
                message=message,
                finding=finding.report(self.target.name),
            )
            for number, (finding, message) in enumerate(tally.findings.items(), 1)
        ]
        unknown = tally.checks - tally.known.total()
        if not tally.checks and not results:
            results = [replace(blank, status="unsupported", message=tally.reason)]
        elif unknown and not results:
            results = [replace(blank, status="pass")]
        for name, (fault, case) in tally.faults.items():
            entry = writer.as_entry(replace(case, name=case.name or name))
            known = replace(blank, status="known", case=entry, message=str(fault), known=[name])
            id = f"{blank.id}#{name}" if results else blank.id
            results.append(replace(known, id=id, checks=tally.known[name]))
        first = results[0]
        first.checks += unknown
        first.transform_checks, first.predicted = tally.transform_checks, sorted(tally.predicted)
        first.declined, first.not_run = tally.declined, tally.not_run
        first.too_slow = tally.too_slow
        return results
