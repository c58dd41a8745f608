"""Checks a case on a backend. Fixed cases, the search and the shrinker all come through here."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from conformance.calls.caller import Reply
from conformance.calls.runner import LOST, Runner
from conformance.layers.case import Case
from conformance.layers.data import supply
from conformance.layers.geometry import Geometry, Operands
from conformance.verdicts.verdict import PASS, Expectation, Verdict

# Calls go to the backend together until they hold about this many elements.
_BATCH_ELEMENTS = 2**17


class Check(NamedTuple):
    kind: str  # of the data
    verdict: Verdict  # its symptom may also be "unsupported"
    output: object = None  # kept only for a failure


def check_case(case: Case, runner: Runner, seed: int) -> list[Check]:
    """One check for each call, up to the one that loses the process, if any does."""
    geometry = case.geometry
    if reason := runner.description.declines(geometry):
        return [Check("", Verdict("unsupported", reason))]
    calls = chain.from_iterable(supply(case, seed) for _ in range(case.repeat))
    checks: list[Check] = []
    for batch in _batches(calls, geometry):
        replies = runner.submit(geometry, [operands for _, operands in batch])
        try:
            for kind, operands in batch:
                expectation = Expectation(geometry, operands) if geometry.valid else None
                reply = next(replies)
                verdict = _judge(reply, expectation)
                checks.append(Check(kind, verdict, reply.output if verdict.symptom else None))
                if reply.symptom in LOST:
                    return checks
        except BaseException:
            runner.close()  # or its unread replies would be taken for the next case's
            raise
    return checks


def _batches(
    calls: Iterator[tuple[str, Operands]], geometry: Geometry
) -> Iterator[list[tuple[str, Operands]]]:
    count = min(max(_BATCH_ELEMENTS // geometry.largest_tensor, 1), 64)
    while batch := list(islice(calls, count)):
        yield batch


def _judge(reply: Reply, expectation: Expectation | None) -> Verdict:
    if expectation is None and reply.symptom == "error":
        return PASS  # no result exists, and the backend said so
    if reply.symptom:
        return Verdict(reply.symptom, reply.message)
    if expectation:
        return expectation.judge(reply.output)
    if reply.output is None or getattr(reply.output, "size", 1) == 0:
        return PASS
    shape = list(getattr(reply.output, "shape", ()))
    return Verdict("accepted", f"no result exists, but it returned one of shape {shape}")


def check_expected(case: Case) -> Verdict | None:
    """Holds the reference to the case's `expected`, if it has one."""
    if case.expected is None:
        return None
    _, operands = next(supply(case, seed=0))
    return Expectation(case.geometry, operands).check_expected(case.expected)
