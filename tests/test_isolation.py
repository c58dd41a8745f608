import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from importlib.util import find_spec

import psutil
import pytest

from conformance.calls.runner import ProcessRunner
from conformance.layers.case import Case
from conformance.layers.geometry import Geometry
from conformance.verdicts.checking import check_case

HANG = "while True: pass"


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("ctypes.string_at(0)", "crash"),
        ("os.abort()", "crash"),
        ("os._exit(0)", "crash"),
        ("time.sleep(999)", "timeout"),
        ("raise SystemExit(0)", "error"),
        ("raise ValueError('bad')", "error"),
    ],
)
def test_one_lost_call_is_one_result_and_the_run_goes_on(run, linear, linear_cases, fault, status):
    kernel = linear(f"if w.shape[1] == 2: {fault}")
    done = run(linear_cases(1, 2, 3), "--backend", kernel, "--timeout", 2)
    assert (done.status, done.statuses) == (1, ["pass", status, "pass"])
    assert done.results[1]["case"]["weight"]["shape"] == [1, 2]


@pytest.mark.parametrize(
    ("fault", "status"), [("os.abort()", "crash"), ("time.sleep(999)", "timeout")]
)
def test_a_kernel_that_never_answers_is_called_only_a_few_times(
    run, linear, tmp_path, fault, status
):
    kernel = linear(f"open('calls', 'a').write('.'); {fault}")
    done = run("--backend", kernel, "--timeout", 1, "--minutes", 60)
    assert (done.status, set(done.statuses)) == (1, {status})
    assert len((tmp_path / "calls").read_text()) < 6


def test_a_crash_in_the_first_case_hides_no_later_fault(run, linear):
    body = """
        if not os.path.exists("first"): open("first", "w").write(str(w.shape))
        if open("first").read() == str(w.shape): os.abort()
        if len(w) == 17: y[..., 16] += 1
    """
    done = run("--backend", linear(body), "--minutes", 0.05)
    assert {result["status"] for result in done.failures} == {"crash", "fail"}


def test_a_killed_framework_is_one_crash_and_is_not_loaded_again():
    if not find_spec("torch"):
        pytest.skip("torch is not installed")
    case = Case(Geometry("linear", (2, 3), (4, 3)), data=("integers",))

    def symptoms():
        return [check.verdict.symptom for check in check_case(case, runner, 0)]

    with closing(ProcessRunner("torch")) as runner:
        assert not any(symptoms())
        template = psutil.Process(runner.template.process.pid)
        (worker,) = template.children()
        worker.kill()
        assert symptoms() == ["crash"]
        assert not any(symptoms())
        assert [child != worker for child in template.children()] == [True]
    assert not template.is_running()


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("workers", ["1", "2"])
def test_no_process_or_report_outlives_an_interrupted_run(linear, tmp_path, how, workers):
    kernel = linear(
        f"""
        child = subprocess.Popen(["sleep", "999"])
        with open(f"{{os.getpid()}}", "w") as file: file.write(f"{{os.getpid()}} {{child.pid}}")
        os.rename(f"{{os.getpid()}}", "pids")
        {HANG}
        """,
        top="import subprocess",
    )
    command = [sys.executable, "-m", "conformance", "run", "--backend", kernel, "--timeout", "999"]
    command += ["--json", "r.json", "--junit", "r.xml", "--html", "r.html", "-n", workers]
    # A shell that runs tests in the background ignores Ctrl-C, and children inherit that.
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=heed) as process:
        wait_until((tmp_path / "pids").exists)
        os.kill(process.pid, how)
    assert process.returncode == (-how if how == signal.SIGKILL else 130)
    wait_until(lambda: not any(map(is_running, (tmp_path / "pids").read_text().split())))
    assert not [*tmp_path.glob("r.*"), *tmp_path.glob(".*part")]


def test_a_hung_kernel_is_ended_even_if_its_template_was_killed(
    run, linear, linear_cases, tmp_path
):
    kernel = linear(
        f"""
        if w.shape[1] == 2:
            with open("pids", "a") as file: file.write(f"{{os.getpid()}} ")
            os.kill(os.getppid(), 9)
            {HANG}
        """
    )
    done = run(linear_cases(1, 2, 3), "--backend", kernel, "--timeout", 1)
    assert done.statuses == ["pass", "timeout", "pass"]
    wait_until(lambda: not any(map(is_running, (tmp_path / "pids").read_text().split())))


def test_a_backend_that_grows_is_restarted(run, linear, linear_cases, tmp_path):
    grow = "kept.append(np.ones(2**24)); open('pids', 'a').write(f'{os.getpid()} ')"
    assert run(linear_cases(1, 2), "--backend", linear(grow, top="kept = []")).status == 0
    assert len(set((tmp_path / "pids").read_text().split())) == 2


@pytest.mark.parametrize("report", ["--json", "--junit", "--html"])
def test_a_folder_that_turns_unwritable_is_no_pass(python, linear, linear_cases, tmp_path, report):
    # A file in the folder's place stops root too.
    kernel = linear("if os.path.isdir('out'): os.rmdir('out'); open('out', 'w')")
    arguments = "conformance", "run", linear_cases(2), "--backend", kernel, report, "out/report"
    for _ in ("during the run", "before it"):
        done = python(*arguments)
        assert (done.returncode, "cannot write out/report" in done.stdout) == (2, True)
        assert "conforms" not in done.stdout
