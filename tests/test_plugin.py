import pytest

CASE = "cases: [{name: mine, op: linear, input: {shape: [2, 7]}, weight: {shape: [3, 7]}}]"


@pytest.fixture
def project(write, linear):
    def project(fault="", settings="conformance_search = false"):
        write("tests/test_own.py", "def test_own(): assert True")
        write("layers/mine.yaml", CASE)
        named = f"conformance_cases = layers\nconformance_backends = {linear(fault)}"
        write("pytest.ini", f"[pytest]\ntestpaths = tests\n{named}\n{settings}")

    return project


def test_a_project_gets_its_cases_the_built_in_ones_and_the_search(project, python):
    project(settings="")
    ids = python("pytest", "--collect-only", "-q").stdout.splitlines()
    assert len(ids) == len(set(ids))
    assert {
        "tests/test_own.py::test_own",
        "layers/mine.yaml::mine[kernel.py-float32]",
        "pytest.ini::linear-and-flatten.yaml::square-weight[kernel.py-float32]",
        "pytest.ini::search::linear[kernel.py-float32]",
    } <= set(ids)


@pytest.mark.parametrize("arguments", [[], ["-n", 2]], ids=["serial", "xdist"])
def test_a_failure_is_shown_and_can_be_run_again(project, python, arguments):
    project("if w.shape == (3, 7): y = y + 1")
    done = python("pytest", *arguments)
    assert done.returncode == 1
    assert "Shrunk to linear float32 input=[1, 7] weight=[3, 7]" in done.stdout
    assert "unsupported  checks" in done.stdout
    assert "1 failed" in python("pytest", "layers/mine.yaml::mine[kernel.py-float32]").stdout
    assert "1 failed" in python("pytest", "--lf").stdout


def test_a_bad_case_file_stops_the_run_without_a_traceback(project, python, write):
    project()
    write("layers/bad.yaml", CASE.replace("op:", "opp:"))
    done = python("pytest")
    assert done.returncode == 2
    assert "bad.yaml:1: unknown key 'opp'" in done.stdout
    assert ".py:" not in done.stdout


def test_the_plugin_imports_nothing_until_asked(python, write):
    test = """
        import sys
        def test_light():
            assert not {"numpy", "pydantic", "yaml", "conformance.gate"} & set(sys.modules)
    """
    write("stray.yaml", "not: cases")
    assert python("pytest", write("test_light.py", test).parent).returncode == 0


def test_collecting_imports_no_framework(python, write):
    write("torch.py", "open('imported', 'w')")
    settings = write("pytest.ini", "[pytest]\nconformance_backends = torch")
    done = python("pytest", "--collect-only", "-q", PYTHONPATH=str(settings.parent))
    assert "search::conv2d[torch-float32]" in done.stdout
    assert not (settings.parent / "imported").exists()
