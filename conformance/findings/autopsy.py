"""Calls the backend on other values and larger layers, to gather the evidence for a cause."""

from dataclasses import replace

import numpy as np

from conformance.findings.causes import diagnose
from conformance.findings.evidence import Evidence
from conformance.findings.finding import Finding, signature
from conformance.layers.case import Case
from conformance.layers.data import BACKWARD_KINDS, KINDS, supply
from conformance.layers.dtypes import round_to
from conformance.layers.geometry import Geometry
from conformance.layers.sums import OUTPUT
from conformance.reports.maps import error_maps
from conformance.verdicts.checking import Check
from conformance.verdicts.target import Target


def examine(finding: Finding, target: Target, case: Case) -> None:
    """Adds the kinds of data that show it, its cause and its maps. `case` is its one call."""
    geometry, check = case.geometry, finding.check
    kinds, suffix = (KINDS, "") if check.result == OUTPUT else (BACKWARD_KINDS, "-backward")
    supplied = Case(geometry, seed=case.seed, data=kinds)

    def alike(other: Case) -> dict[str, Check]:
        failures = target.check(other, avoid_crashes=True).failures
        return {
            failure.kind: failure
            for failure in failures
            if (signature(failure), failure.variation) == (signature(check), check.variation)
        }

    def evidence(source: Case, failure: Check) -> Evidence | None:
        call = next(supply(source, target.seed, [failure.kind]))
        if not isinstance(failure.output, np.ndarray):
            return None
        return Evidence.of(source.geometry, call, failure.result, failure.output)

    def probe(larger: Geometry) -> Evidence | None:
        other = replace(supplied, geometry=larger, data=(kind if kind in kinds else "signed",))
        found = next((evidence(other, failure) for failure in alike(other).values()), None)
        witnesses.extend(filter(None, [found]))
        return found

    def control(passed: str) -> Evidence:
        blank = Evidence.of(
            geometry, next(supply(supplied, target.seed, [passed])), check.result, np.empty(0)
        )
        return blank.observing(round_to(geometry.dtype, blank.bounds[0]))

    failed = alike(supplied)
    finding.kinds.update(failed)
    shown = evidence(case, check)
    if not shown or check.verdict.symptom == "dtype":
        return
    witnesses = [shown]
    # Integers can agree with a mistake by chance, and these cannot.
    telling = ["signed" + suffix, "sparse" + suffix]
    kind = next((kind for kind in telling if kind in failed), check.kind)
    witness = evidence(supplied, failed[kind]) if kind in telling and kind in failed else shown
    small = {"imprecise"} == {one.verdict.symptom for one in (check, *failed.values())}
    finding.diagnosis = diagnose(
        witness or shown,
        probe,
        [control(passed) for passed in telling if passed not in failed and kind not in telling],
        only_rounding=small and "integers" + suffix not in failed,
    )
    if (largest := witnesses[-1]).well_shaped:  # where the fault's pattern has room to show
        finding.maps = error_maps(largest.bounds[0], largest.observed, largest.bounds[1])
