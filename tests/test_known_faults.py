import re

import pytest

from conformance.errors import UsageError
from conformance.files import known
from conformance.files.predicate import Predicate
from conformance.layers.geometry import Geometry

LEDGER = """\
faults:
  - name: two-features
    backend: kernel.py
    versions: ">=1,<2"
    op: linear
    when: in_channels == 2
    symptom: values
    reason: It is off by a hundred.
"""
FAULT = "if w.shape[1] == 2: y = 1 - y * 100"


@pytest.fixture
def gate(run, write, linear, linear_cases):
    def gate(fault, *arguments, version="1.5"):
        kernel = linear(fault, top=f"__version__ = {version!r}")
        ledger = write("known.yaml", LEDGER.replace("values", "[values, imprecise, nan]"))
        return run(linear_cases(2, 3), "--backend", kernel, "--known", ledger, *arguments)

    return gate


def test_a_known_fault_is_neither_a_pass_nor_a_failure(gate):
    done = gate(FAULT)
    assert (done.status, done.statuses) == (0, ["known", "pass"])
    assert "It is off by a hundred." in done.output


def test_no_known_reports_it_as_a_failure(gate):
    assert gate(FAULT, "--no-known").statuses == ["fail", "pass"]


def test_it_covers_no_other_case_symptom_or_version(gate):
    assert gate("y = 1 - y * 100").statuses == ["known", "fail"]
    assert gate("if w.shape[1] == 2: y = y[:1]").statuses == ["fail", "pass"]
    assert gate(FAULT, version="2.0").statuses == ["fail", "pass"]


def test_damage_from_a_known_crash_does_not_reach_the_next_case(run, write, linear, linear_cases):
    damage = "if w.shape[1] == 2: damaged.append(1)\nelif damaged: y = y + 1"
    kernel = linear(damage, top="damaged = []; __version__ = '1'")
    ledger = write("known.yaml", LEDGER.replace("values", "crash"))
    assert run(linear_cases(2, 3), "--backend", kernel).statuses == ["pass", "fail"]
    assert run(linear_cases(2, 3), "--backend", kernel, "--known", ledger).statuses == ["pass"] * 2


def test_an_entry_that_no_longer_fires_is_reported_and_fails_nothing(gate):
    done = gate("")
    assert done.status == 0
    assert "two-features did not fire" in done.output


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("in_channels", "in_chanels", 6, "did you mean 'in_channels'"),
        ("in_channels == 2", "__import__('os')", 6, "unknown name '__import__'"),
        ("in_channels == 2", "size.__class__", 6, "cannot use Attribute"),
        ("in_channels == 2", "padding * 999", 6, "text can only be compared"),
        ("    when: in_channels == 2\n", "", 2, "'when' is missing"),
        ("values", "wrong", 7, "unknown symptom"),
        (">=1,<2", "1 to 2", 4, "not a range"),
    ],
)
def test_a_bad_entry_gives_its_line(write, old, new, line, cause):
    with pytest.raises(UsageError, match=rf"known.yaml:{line}: .*{re.escape(cause)}"):
        known.load([write("known.yaml", LEDGER.replace(old, new))])


@pytest.mark.parametrize(("padding", "meets"), [(0, True), (1, False), (2, True), (9, False)])
def test_meets_input(padding, meets):
    geometry = Geometry("conv1d", (1, 1, 1), (1, 1, 1), stride=2, padding=padding)
    assert Predicate("meets_input[0]")(geometry, onednn=()) == meets


def test_a_search_meets_a_known_crash_once_and_then_avoids_it(run, write, linear, tmp_path):
    crash = "if w.shape[1] == 2: open('crashes', 'a').write('.'); os.abort()"
    kernel = linear(crash, top="__version__ = '1'")
    ledger = write("known.yaml", LEDGER.replace("values", "crash"))
    done = run("--backend", kernel, "--known", ledger, "--minutes", 0.03)
    assert (done.status, done.statuses.count("known")) == (0, 1)
    assert (tmp_path / "crashes").read_text() == "."
    assert sum(result["not_run"] for result in done.results) > 0
