from xml.etree import ElementTree

import pytest

WRONG = "y = y + 1"


def test_a_changed_expected_value_turns_the_gate_red(run, write, checkout):
    text = (checkout / "cases/worked-examples.yaml").read_text()
    assert run(write("a.yaml", text), "--backend", "reference").status == 0
    done = run(write("a.yaml", text.replace("[36, 35]", "[36, 34]")), "--backend", "reference")
    assert (done.status, done.statuses) == (1, ["pass", "fail", "pass"])
    assert "is 34 and should be 35" in done.output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--backend", "troch"], "did you mean 'torch'"),
        (["--backend", "absent.py"], "no such kernel file"),
        (["--backend", "reference", "absent.yaml"], "absent.yaml: No such file"),
        (["--backend", "reference", "bad.yaml"], "bad.yaml:1: "),
        (["--backend", "reference", "cases.yaml"], "nothing was checked"),
        (["--backend", "kernel.py", "--op", "conv2d"], "nothing was checked"),
        (["--backend", "kernel.py", "--dtype", "float"], "unknown dtype"),
        (["--backend", "kernel.py", "--timeout", "nan"], "a duration is"),
        (["--backend", "kernel.py", "--junit", "cases.yaml"], "no report will replace it"),
    ],
)
def test_a_bad_call_exits_2_with_its_cause(run, write, linear, linear_cases, arguments, cause):
    linear(), linear_cases(2), write("bad.yaml", "cases: 3")
    done = run(*arguments)
    assert done.status == 2
    assert cause in done.output
    assert "Traceback" not in done.output


def test_the_users_pytest_settings_change_nothing(run, write, linear, linear_cases):
    arguments = linear_cases(2, 3), "--backend", linear(WRONG)
    plain = run(*arguments)
    sabotage = """
        def pytest_collection_modifyitems(items): items.clear()
        def pytest_sessionfinish(session): session.exitstatus = 0
    """
    conftest = write("conftest.py", sabotage)
    write("pytest.ini", "[pytest]\naddopts = --collect-only\nconformance_seed = 5")
    environment = {"PYTEST_PLUGINS": "conftest", "PYTHONPATH": str(conftest.parent)}
    sabotaged = run(*arguments, PYTEST_ADDOPTS="-k nothing", **environment)
    assert (sabotaged.status, sabotaged.statuses) == (1, ["fail", "fail"])
    assert sabotaged.results == plain.results


def test_reports_keep_text_as_text_and_ids_apart(run, write, linear, tmp_path):
    case = """
        cases:
          - {name: "<a & b>", note: "</failure>", op: linear,
             input: {shape: [1]}, weight: {shape: [1, 1]}}
          - {name: other, op: conv1d, input: {shape: [1, 1, 1]}, weight: {shape: [1, 1, 1]}}
    """
    write("one/cases.yaml", case), write("two [2]/cases.yaml", case)
    done = run("one", "--backend", linear(WRONG), "two [2]", "--junit", "out/report.xml")
    assert done.statuses == ["fail", "unsupported"] * 2
    assert len({result["id"] for result in done.results}) == 4
    tests = ElementTree.parse(tmp_path / "out/report.xml").findall(".//testcase")
    assert len({(test.get("classname"), test.get("name")) for test in tests}) == 4
    assert tests[0].get("name").startswith("<a & b>")
    assert "</failure>" in tests[0].find("failure").text
    assert tests[1].find("skipped") is not None


def test_any_name_is_checked_in_an_ascii_locale(run, linear, linear_cases, tmp_path):
    cases = tmp_path / linear_cases(2)
    cases.write_bytes(cases.read_bytes().replace(b"f2", "größe".encode()))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = run(cases, "--backend", linear(WRONG), **locale)
    assert (done.status, done.statuses) == (1, ["fail"])


def test_backends_describes_a_kernel_file(python, linear):
    done = python("conformance", "backends", linear(top="__version__ = '1.2'"))
    assert done.stdout.split() == ["kernel.py:", "1.2", "linear", "float32"]
