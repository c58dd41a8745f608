"""Runs a backend: in a process of its own, where it may crash or hang, or in this one."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from conformance.backends import BUILT_IN
from conformance.backends.base import Backend, Description
from conformance.calls.caller import Caller, Reply
from conformance.errors import UsageError
from conformance.layers.data import Call
from conformance.layers.geometry import Geometry

LOST = ("crash", "timeout")  # the symptoms that cost the process

_START_SECONDS = 120
_CALL_SECONDS = 15
_HURRIED_SECONDS = 1
_LOG_TAIL = 1500
_MOST_GROWTH = 2**30  # bytes; compilers keep something of every shape that they have seen

_BOOT = (
    "import sys; _, source, descriptor, *sys.path[:] = sys.argv; del sys.argv[1:];"
    "from conformance.calls.worker import serve; serve(source, int(descriptor))"
)
_ENVIRONMENT = {
    # Idle threads sleep, or they would spin on the cores that the reference needs.
    "OMP_WAIT_POLICY": "PASSIVE",
    "OPENBLAS_THREAD_TIMEOUT": "4",
    # glibc fills new memory with 0x7f, so that an output left unwritten is never right by luck.
    "MALLOC_PERTURB_": "128",
    # It keeps what is freed, since getting large arrays from the system anew doubles their cost.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "TF_CPP_MIN_LOG_LEVEL": "2",
}


class Runner(ABC):
    description: Description
    hurried = False  # a hang is expected, so it is not worth the full wait
    has_hung = False  # for no known reason, so that it may well do so again
    bloated = False  # its process has grown so much that it should be replaced

    @abstractmethod
    def submit(
        self, geometry: Geometry, calls: Sequence[Call], variations: Sequence[str]
    ) -> Iterator[Reply]:
        """Start each call in each variation. The replies end early if the process is lost."""

    def start(self) -> object:  # noqa: B027
        """Begin to load the backend and return at once, so that several load side by side."""

    def close(self) -> None:  # noqa: B027
        """End the process, if there is one. The next call starts a fresh one."""

    def printed(self) -> str:
        """The end of what the backend printed during the last calls."""
        return ""


class LocalRunner(Runner):
    def __init__(self, backend: Backend) -> None:
        self.description, self.call = backend.describe(), Caller(backend)

    def submit(
        self, geometry: Geometry, calls: Sequence[Call], variations: Sequence[str]
    ) -> Iterator[Reply]:
        return (self.call(geometry, call, variation) for call in calls for variation in variations)


class _Process:
    def __init__(self, source: str) -> None:
        self.log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        # When this process ends, however it ends, the pipe closes and the shell kills its group:
        # the worker and all that the worker started.
        self.watchdog = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0
        )
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.worker = subprocess.Popen(
                [sys.executable, "-u", "-c", _BOOT, source, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=self.log,
                stderr=self.log,
                pass_fds=[theirs.fileno()],
                process_group=self.watchdog.pid,
                env=_ENVIRONMENT | dict(os.environ),
            )
        self.incoming = self.channel.makefile("rb")
        self.ready = False

    def send(self, request: object) -> None:
        self.channel.settimeout(_START_SECONDS)
        with suppress(OSError):  # a process that has died shows when its reply is due
            self.channel.sendall(pickle.dumps(request, protocol=5))

    def receive(self, seconds: float) -> Any:
        self.channel.settimeout(seconds)
        return pickle.load(self.incoming)

    def printed(self) -> str:
        size = self.log.seek(0, os.SEEK_END)
        text = os.pread(self.log.fileno(), 20 * _LOG_TAIL, max(size - 20 * _LOG_TAIL, 0))
        # After a crash, Python lists every extension module; the lines before say more.
        useful = text.lstrip(b"\0").decode(errors="replace").partition("\nExtension modules:")[0]
        return useful[-_LOG_TAIL:].strip()

    def cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.worker.wait(1)
        code = self.worker.returncode
        if code is not None and code < 0:
            return f"the process died of signal {-code} ({signal.strsignal(-code)})"
        return (
            "the process closed its socket" if code is None else f"the process exited with {code}"
        )

    def kill(self) -> None:
        self.worker.kill()
        self.watchdog.communicate()
        self.worker.wait()
        for stream in (self.incoming, self.channel, self.log):
            stream.close()


class ProcessRunner(Runner):
    """`timeout` is for one call. Without it, a call gets longer the more work it is."""

    def __init__(self, source: str, timeout: float | None = None) -> None:
        self.source, self.timeout = source, timeout
        self.process: _Process | None = None
        self.slowest = 0.0
        self.largest = 1, 1e-7  # the work and the seconds of the largest call so far

    def start(self) -> _Process:
        self.process = self.process or _Process(self.source)
        return self.process

    @cached_property
    def description(self) -> Description:  # type: ignore[override]
        process = self._ready()
        process.send(None)
        described: Description = self._answer(process)
        return described

    def _ready(self) -> _Process:
        process = self.start()
        if not process.ready:
            self._answer(process)
            process.ready = True
        return process

    def _answer(self, process: _Process) -> Any:
        """What a loading process says. Text is the reason why it cannot load."""
        try:
            answer = process.receive(max(_START_SECONDS, self.timeout or 0))
        except TimeoutError:
            answer = "loading it does not end"
        except (EOFError, OSError):
            answer = f"{process.cause_of_death()}\n{process.printed()}".strip()
        if isinstance(answer, str):
            self.close()
            raise UsageError(f"cannot load {self.source}: {answer}")
        return answer

    def submit(
        self, geometry: Geometry, calls: Sequence[Call], variations: Sequence[str]
    ) -> Iterator[Reply]:
        process = self._ready()
        process.log.truncate(0)
        process.send((geometry, calls, variations))
        return self._replies(process, geometry.work, len(calls) * len(variations))

    def _replies(self, process: _Process, work: int, count: int) -> Iterator[Reply]:
        for _ in range(count):
            patience = self._patience(work)
            try:
                reply: Reply = process.receive(patience)
            except TimeoutError:
                reply = Reply(symptom="timeout", message=f"no answer in {patience:.3g} seconds")
            except (EOFError, OSError, pickle.UnpicklingError):
                message = f"{process.cause_of_death()}\n{process.printed()}".strip()
                reply = Reply(symptom="crash", message=message)
            if reply.symptom in LOST:
                self.close()
                yield reply
                return
            self.bloated = reply.grown > _MOST_GROWTH
            self.slowest = max(self.slowest, reply.seconds)
            if reply.seconds and work >= self.largest[0]:
                self.largest = work, reply.seconds
            yield reply

    def _patience(self, work: int) -> float:
        # Scaled by the backend's own pace, so that loops in Python are slow and not hung.
        largest_work, its_seconds = self.largest
        scaled = 20 * its_seconds * work / largest_work
        compiling = BUILT_IN[self.source].compile_seconds if self.source in BUILT_IN else 0
        full = self.timeout or _CALL_SECONDS + compiling + scaled
        if self.hurried or (self.has_hung and not self.timeout):
            return min(full, _HURRIED_SECONDS + compiling + 5 * self.slowest + scaled)
        return full

    def printed(self) -> str:
        return self.process.printed() if self.process else ""

    def close(self) -> None:
        process, self.process, self.bloated = self.process, None, False
        if process:
            process.kill()
