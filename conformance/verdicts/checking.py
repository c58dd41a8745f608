"""Checks a case on a backend. Fixed cases, the search and the shrinker all come through here."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from conformance.calls.caller import Reply
from conformance.calls.runner import LOST, Runner
from conformance.layers.case import Case
from conformance.layers.data import BACKWARD_KINDS, Call, kinds_of, supply
from conformance.layers.geometry import Geometry
from conformance.layers.sums import GRADIENTS, OUTPUT, sums_of
from conformance.verdicts.verdict import PASS, WRONG_VALUES, Expectation, Verdict

# Calls go to the backend together until they hold about this many elements.
_BATCH_ELEMENTS = 2**17
ALL_GRADIENTS = "gradients"  # in place of a result, where a backward call gave none

# Whether to leave out a call, from whether it is a backward one and from its variation.
Skip = Callable[[bool, str], bool]


class Check(NamedTuple):
    kind: str  # of the data
    verdict: Verdict  # its symptom may also be "unsupported"
    output: object = None  # kept only for a failure
    result: str = OUTPUT
    variation: str = ""
    call: int = 0  # shared by the checks of all variations and results on one set of values

    @property
    def message(self) -> str:
        """The verdict's, after what it is about unless that is the plain output."""
        about = [self.variation, self.result.replace("-", " ") * (self.result != OUTPUT)]
        return ": ".join(filter(None, [", ".join(filter(None, about)), self.verdict.message]))


def check_case(case: Case, runner: Runner, seed: int, skip: Skip | None = None) -> list[Check]:
    """One check for each result of each call, up to the one that loses the process, if any."""
    geometry, description = case.geometry, runner.description
    if reason := description.declines(geometry):
        return [Check("", Verdict("unsupported", reason))]
    checks: list[Check] = []
    for backward in (False, True):
        kinds = [kind for kind in kinds_of(case) if (kind in BACKWARD_KINDS) == backward]
        if backward and kinds and (reason := description.declines_gradients(geometry)):
            return checks or [Check("", Verdict("unsupported", reason))]
        variations = [v for v in description.variations if not (skip and skip(backward, v))]
        calls = chain.from_iterable(supply(case, seed, kinds) for _ in range(case.repeat))
        for batch in _batches(calls, geometry) if kinds and variations else ():
            first = checks[-1].call + 1 if checks else 0
            checks += _check_batch(geometry, batch, variations, runner, first)
            if checks[-1].verdict.symptom in LOST:
                return checks
        if any(check.verdict.symptom not in (None, *WRONG_VALUES) for check in checks):
            break  # a backward pass would only fail in the same way
    return checks


def _batches(calls: Iterator[Call], geometry: Geometry) -> Iterator[list[Call]]:
    count = min(max(_BATCH_ELEMENTS // geometry.largest_tensor, 1), 64)
    while batch := list(islice(calls, count)):
        yield batch


def _check_batch(
    geometry: Geometry, batch: list[Call], variations: list[str], runner: Runner, first: int
) -> Iterator[Check]:
    replies = runner.submit(geometry, batch, variations)
    try:
        for number, call in enumerate(batch, first):
            expected = _expectations(geometry, call)
            for variation in variations:
                reply = next(replies)
                for result, output, verdict in _judge(reply, call, expected):
                    kept = output if verdict.symptom else None
                    yield Check(call.kind, verdict, kept, result, variation, number)
                if reply.symptom in LOST:
                    return
    except BaseException:
        runner.restart()  # or its unread replies would be taken for the next case's
        raise


def expectation(geometry: Geometry, call: Call, result: str) -> Expectation:
    return Expectation(*sums_of(result, geometry, call.operands, call.upstream))


def _expectations(geometry: Geometry, call: Call) -> dict[str, Expectation]:
    results = (OUTPUT,) if call.upstream is None else GRADIENTS[: 2 + geometry.bias]
    return {r: expectation(geometry, call, r) for r in results} if geometry.valid else {}


def _judge(
    reply: Reply, call: Call, expected: dict[str, Expectation]
) -> Iterator[tuple[str, object, Verdict]]:
    if not expected:
        yield OUTPUT, reply.output, _judge_refusal(reply)
    elif call.upstream is None:
        verdict = Verdict(reply.symptom, reply.message)
        yield (
            OUTPUT,
            reply.output,
            verdict if reply.symptom else expected[OUTPUT].judge(reply.output),
        )
    elif reply.symptom:
        yield ALL_GRADIENTS, None, Verdict(reply.symptom, reply.message)
    else:
        for (result, wanted), gradient in zip(expected.items(), reply.output, strict=False):
            unoffered = Verdict("unsupported", f"no {result}")
            yield result, gradient, unoffered if gradient is None else wanted.judge(gradient)


def _judge_refusal(reply: Reply) -> Verdict:
    """No result exists, so the backend must raise or return nothing."""
    if reply.symptom:
        return PASS if reply.symptom == "error" else Verdict(reply.symptom, reply.message)
    if reply.output is None or getattr(reply.output, "size", 1) == 0:
        return PASS
    shape = list(getattr(reply.output, "shape", ()))
    return Verdict("accepted", f"no result exists, but it returned one of shape {shape}")


def check_expected(case: Case) -> Verdict | None:
    """Holds the reference to the case's `expected`, if it has one."""
    if case.expected is None:
        return None
    return Expectation(case.geometry, next(supply(case, 0)).operands).check_expected(case.expected)
