"""The shipped ledger."""

from collections import Counter
from functools import cache
from importlib.util import find_spec

import pytest

from conformance import backends
from conformance.backends.base import Description, everything
from conformance.files import known
from conformance.layers.data import BACKWARD_KINDS, kinds_of
from conformance.layers.dtypes import DTYPES
from conformance.layers.ops import OPS
from conformance.layers.sums import GRADIENTS
from conformance.runs.pacing import pace
from conformance.search.plan import Plan
from tools import pages

LEDGER = known.load(known.SHIPPED)
each_entry = pytest.mark.parametrize("fault", LEDGER, ids=lambda fault: fault.entry.name)
MACHINES = [Description("", {}, {}, onednn=frozenset(on)) for on in ((), DTYPES)]


@cache
def searched(op, dtype):
    plan = Plan(op, dtype, everything(op), 0, pace("torch", dtype))
    return [*plan.fixed()]


def share(fault, machine):
    """Of the checks in a framework's default search, those that the entry could excuse."""
    entry, counts = fault.entry, Counter()
    for case in (case for op in OPS for dtype in DTYPES for case in searched(op, dtype)):
        predicted = fault.predicts(case.geometry, machine)
        for kind in kinds_of(case):
            results = GRADIENTS[: 2 + case.geometry.bias] if kind in BACKWARD_KINDS else ["output"]
            if results == ["output"] or entry.result != ("output",):  # many have no gradients
                counts["all"] += len(results)
                possible = predicted and kind in entry.data
                counts["covered"] += len({*results} & {*entry.result}) * possible
    return counts["covered"] / counts["all"]


@each_entry
def test_no_entry_covers_enough_of_the_search_to_hide_other_faults(fault):
    mild = fault.entry.symptom == ("imprecise",)  # a misplaced term still shows through it
    assert max(share(fault, machine) for machine in MACHINES) <= (0.15 if mild else 0.05)


@each_entry
def test_each_entry_has_a_closed_range_a_script_and_a_case_that_it_covers(fault):
    entry = fault.entry
    assert "0.0.1" not in entry.versions
    assert "9999" not in entry.versions
    assert entry.cpu
    assert set(entry.backend) <= set(backends.BUILT_IN)
    assert entry.same_as in ("", *(other.name for other, _ in pages.distinct()))
    assert "conformance" not in entry.script
    assert compile(entry.script, entry.name, "exec").co_names
    cases = pages.smallest_cases()[entry.case]
    assert any(fault.predicts(case.geometry, machine) for case in cases for machine in MACHINES)


def test_the_page_of_faults_and_the_headline_are_current(checkout):
    assert (checkout / "docs/faults.md").read_text() == pages.faults_page(), "run tools.pages"
    assert f"{len(pages.distinct())} distinct faults" in (checkout / "README.md").read_text()


@pytest.mark.skipif(not find_spec("onnxruntime"), reason="onnxruntime is not installed")
def test_a_known_fault_fails_on_another_release(run, write, checkout):
    def on(version, *options):
        pretend = f"import onnxruntime; onnxruntime.__version__ = {version!r}"
        site = write("site/sitecustomize.py", pretend).parent
        arguments = checkout / "cases/field-faults.yaml", "--backend", "onnxruntime", *options
        environment = {"PYTHONPATH": str(site), "ORT_DISABLE_TELEMETRY": "1"}
        return run(*arguments, "--op", "conv1d", "--dtype", "float32", **environment)

    assert on("1.32.0").status == 0
    newer = on("1.33.0")
    assert newer.status == 1
    assert "It looks like onnxruntime-same-shifts-its-windows" in newer.output
    assert on("1.33.0", "--still-known").status == 0
    assert on("1.31.0", "--still-known").status == 1
