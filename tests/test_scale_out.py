import socket
import subprocess
import sys

import pytest

FAULT = "if w.shape[1] > 2: y = y + (w.shape[1] if w.shape[1] < 6 else np.nan)"


def by_id(results):
    return sorted(results, key=lambda result: result["id"])


@pytest.mark.parametrize("searching", [False, True], ids=["cases", "search"])
def test_shards_and_workers_give_exactly_the_results_of_one_run(
    run, linear, linear_cases, searching
):
    fault = "if w.shape[1] % 4 == 3: y = y + 1" if searching else FAULT
    arguments = ["--backend", linear(fault), *[linear_cases(*range(1, 10))] * (not searching)]
    whole = run(*arguments)
    assert len(whole.failures) > 2
    shards = [run(*arguments, "--shard", f"{index}/3").results for index in (1, 2, 3)]
    assert all(shards)
    assert by_id(result for shard in shards for result in shard) == by_id(whole.results)
    assert run(*arguments, "-n", 2).results == whole.results


def test_every_report_comes_out_whole_from_workers(run, linear, linear_cases, tmp_path):
    reports = "--junit", "r.xml", "--html", "r.html"
    done = run(linear_cases(*range(1, 8)), "--backend", linear(FAULT), "-n", 2, *reports)
    assert (done.status, len(done.results)) == (1, 7)
    assert (tmp_path / "r.xml").read_text().count("<testcase ") == 7
    assert all(f"f{n}[" in (tmp_path / "r.html").read_text() for n in range(1, 8))


def test_workers_stop_at_the_first_finding_and_at_a_backend_that_cannot_load(
    run, linear, linear_cases
):
    cases = linear_cases(*range(1, 30))
    assert run(cases, "--backend", linear(FAULT), "-n", 2, "-x").status == 1
    done = run(cases, "--backend", linear(top="import absent"), "-n", 2)
    assert (done.status, done.results) == (2, [])
    assert "No module named 'absent'" in done.output


def test_a_worker_that_dies_is_no_pass(run, linear, linear_cases):
    kernel = linear("if w.shape[1] == 3: psutil.Process().parents()[1].kill()", top="import psutil")
    done = run(linear_cases(*range(1, 8)), "--backend", kernel, "-n", 2)
    assert (done.status, done.results) == (2, [])


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "a/b"])
def test_a_bad_shard_is_refused(run, shard):
    done = run("--backend", "reference", "--shard", shard)
    assert (done.status, "a shard is I/N" in done.output) == (2, True)


def test_two_workers_over_loopback(python, write, linear, linear_cases, tmp_path):
    named = (
        f"conformance_cases = {linear_cases(*range(1, 9))}\nconformance_backends = {linear(FAULT)}"
    )
    write(
        "pytest.ini",
        f"[pytest]\n{named}\nconformance_search = false\nconformance_builtin_cases = false",
    )
    serve = (
        "import socket, sys, execnet; from execnet.script import socketserver as s;"
        "s.execmodel = execnet.gateway_base.get_execmodel('main_thread_only');"
        "s.startserver(socket.socket(fileno=int(sys.argv[1])), loop=False)"
    )
    servers, hosts = [], []
    for _ in range(2):
        with socket.create_server(("127.0.0.1", 0)) as listening:
            command = [sys.executable, "-c", serve, str(listening.fileno())]
            servers.append(subprocess.Popen(command, cwd=tmp_path, pass_fds=[listening.fileno()]))
            hosts += ["--tx", f"socket=127.0.0.1:{listening.getsockname()[1]}//chdir={tmp_path}"]
    try:
        done = python("pytest", "--dist", "load", *hosts)
    finally:
        for server in servers:
            server.kill()
            server.wait()
    assert "6 failed, 2 passed" in done.stdout
    assert "unsupported  checks" in done.stdout


def test_each_backend_of_a_search_keeps_to_one_worker(run, write, linear, tmp_path):
    first = tmp_path / linear("open(__file__ + '.parents', 'a').write(f'{os.getppid()} ')")
    second = write("other.py", first.read_text())
    assert run("--backend", first, "--backend", second, "--minutes", 0.01).status == 0
    for kernel in (first, second):
        assert len(set(kernel.with_suffix(".py.parents").read_text().split())) == 1
