"""Scores the default `conformance run` on faulty and sound kernels."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

SETS = ("faulty", "held_out", "porting", "backward", "sound")


def run(path, seed):
    """The exit status, the seconds up to the first finding, shrunk and saved, and its causes."""
    report = path.with_suffix(f".{seed}.json")
    command = [sys.executable, "-P", "-m", "conformance", "run", "--exitfirst", "--json", report]
    command += ["--backend", path, "--seed", str(seed)]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 1) or done.stderr:
        raise SystemExit(f"{path.name}: {done.stderr}")
    results = json.loads(report.read_text())["results"]
    return done.returncode, seconds, {name for result in results for name in result["causes"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", choices=SETS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("names", nargs="*", help="only these kernels")
    arguments = parser.parse_args()
    seeds, mistakes = range(arguments.seeds), 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(arguments.jobs) as pool:
        for which in arguments.set or SETS:
            kernels = import_module(f"benchmarks.kernels.{which}").KERNELS
            names = [name for name in kernels if name in (arguments.names or kernels)]
            paths = [kernels.write(name, Path(folder)) for name in names]
            wanted, right, named, misnamed, times = int(which != "sound"), 0, 0, 0, []
            for path, runs in [(p, [pool.submit(run, p, s) for s in seeds]) for p in paths]:
                statuses, seconds, causes = zip(*(one.result() for one in runs), strict=True)
                wrong, true = [s for s in seeds if statuses[s] != wanted], kernels.causes[path.stem]
                hit = all(given & true and len(given) <= 3 for given in causes)
                stray = set().union(*causes) - true
                words = [
                    f"WRONG on seeds {wrong}" if wrong else "right",
                    *true.intersection(*causes),
                ]
                words += ["UNNAMED"] * bool(true and not hit) + [f"STRAY {name}" for name in stray]
                print(f"{path.stem:52}{max(seconds):6.1f} s  {', '.join(words)}", flush=True)
                right, named, misnamed = right + (not wrong), named + hit, misnamed + bool(stray)
                times += seconds
            mistakes += len(names) - right + misnamed
            if names:
                nameable = sum(bool(kernels.causes[name]) for name in names)
                print(
                    f"{which}: {right} of {len(names)} right on all {len(seeds)} seeds; {named} of "
                    f"{nameable} named; {misnamed} with a wrong name; median "
                    f"{statistics.median(times):.1f} s, longest {max(times):.1f} s\n"
                )
    return bool(mistakes)


if __name__ == "__main__":
    sys.exit(main())
