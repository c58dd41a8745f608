"""Scores the default `conformance run` on faulty and sound kernels."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

SETS = ("faulty", "held_out", "sound")


def run(path, seed):
    """The exit status, and the seconds up to the first finding, shrunk and saved."""
    command = [sys.executable, "-P", "-m", "conformance", "run", "--exitfirst"]
    command += ["--backend", str(path), "--seed", str(seed)]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True)
    if done.returncode not in (0, 1) or done.stderr:
        raise SystemExit(f"{path.name}: {done.stderr}")
    return done.returncode, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", choices=SETS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    seeds, mistakes = range(arguments.seeds), 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(arguments.jobs) as pool:
        for which in arguments.set or SETS:
            kernels = import_module(f"benchmarks.kernels.{which}").KERNELS
            wanted, right, times = int(which != "sound"), 0, []
            paths = [kernels.write(name, Path(folder)) for name in kernels]
            for path, runs in [(p, [pool.submit(run, p, s) for s in seeds]) for p in paths]:
                statuses, seconds = zip(*(one.result() for one in runs), strict=True)
                wrong = [seed for seed in seeds if statuses[seed] != wanted]
                verdict = f"WRONG on seeds {wrong}" if wrong else "right"
                print(f"{path.stem:48}{max(seconds):6.1f} s  {verdict}", flush=True)
                right += not wrong
                times += seconds
            mistakes += len(kernels) - right
            print(
                f"{which}: {right} of {len(kernels)} right on all {len(seeds)} seeds; "
                f"median {statistics.median(times):.1f} s, longest {max(times):.1f} s\n"
            )
    return bool(mistakes)


if __name__ == "__main__":
    sys.exit(main())
