"""Runs a backend: in a process of its own, where it may crash or hang, or in this one."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from conformance.backends import BUILT_IN
from conformance.backends.base import Backend, Description
from conformance.calls.caller import Caller, Reply
from conformance.calls.process import START_SECONDS, Template, Worker
from conformance.errors import UsageError
from conformance.layers.data import Call
from conformance.layers.geometry import Geometry

LOST = ("crash", "timeout")  # the symptoms that cost the process

_CALL_SECONDS = 15
_HURRIED_SECONDS = 1
_MOST_GROWTH = 2**30  # bytes; compilers keep something of every shape that they have seen


class Runner(ABC):
    description: Description
    hurried = False  # a hang is expected, so it is not worth the full wait
    may_hang = False  # by what it has done so far, for no known reason
    bloated = False  # its process has grown so much that it should be replaced

    @abstractmethod
    def submit(
        self, geometry: Geometry, calls: Sequence[Call], variations: Sequence[str]
    ) -> Iterator[Reply]:
        """Start each call in each variation. The replies end early if the process is lost."""

    def start(self) -> object:  # noqa: B027
        """Begin to load the backend and return at once, so that several load side by side."""

    def restart(self) -> object:  # noqa: B027
        """End the process, if there is one. The next call starts a fresh one."""

    def close(self) -> None:  # noqa: B027
        """Leave no process behind."""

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


class ProcessRunner(Runner):
    """`timeout` is for one call. Without it, a call gets longer the more work it is."""

    def __init__(self, source: str, timeout: float | None = None) -> None:
        self.source, self.timeout = source, timeout
        self.template: Template | None = None
        self.worker: Worker | None = None
        self.slowest = 0.0
        self.largest = 1, 1e-7  # the work and the seconds of the largest call so far

    def start(self) -> Worker:
        if not self.worker:
            if self.template and not self.template.alive:
                self.close()
            self.template = self.template or Template(self.source)
            self.worker = Worker(self.template)
        return self.worker

    @cached_property
    def description(self) -> Description:  # type: ignore[override]
        worker = self._ready()
        worker.send(None)
        described: Description = self._answer(worker)
        return described

    def _ready(self) -> Worker:
        worker = self.start()
        worker.pid = worker.pid or self._answer(worker)
        return worker

    def _answer(self, worker: Worker) -> Any:
        """What a loading process says. Text is the reason why it cannot load."""
        try:
            answer = worker.receive(max(START_SECONDS, self.timeout or 0))
        except TimeoutError:
            answer = "loading it does not end"
        except (EOFError, OSError):
            answer = self.restart()
        if isinstance(answer, str):
            self.close()
            raise UsageError(f"cannot load {self.source}: {answer}")
        return answer

    def submit(
        self, geometry: Geometry, calls: Sequence[Call], variations: Sequence[str]
    ) -> Iterator[Reply]:
        worker = self._ready()
        worker.send((geometry, calls, variations))
        return self._replies(worker, geometry.work, len(calls) * len(variations))

    def _replies(self, worker: Worker, work: int, count: int) -> Iterator[Reply]:
        for _ in range(count):
            patience = self._patience(work)
            try:
                reply: Reply = worker.receive(patience)
            except TimeoutError:
                self.restart()
                reply = Reply(symptom="timeout", message=f"no answer in {patience:.3g} seconds")
            except (EOFError, OSError, pickle.UnpicklingError):
                reply = Reply(symptom="crash", message=self.restart())
            if reply.symptom in LOST:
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
        if self.hurried or (self.may_hang and not self.timeout):
            return min(full, _HURRIED_SECONDS + compiling + 5 * self.slowest + scaled)
        return full

    def printed(self) -> str:
        return self.worker.template.printed() if self.worker else ""

    def restart(self) -> str:
        """Returns how the process ended."""
        worker, self.worker, self.bloated = self.worker, None, False
        return worker.end() if worker else ""

    def close(self) -> None:
        template, worker = self.template, self.worker
        self.template, self.worker, self.bloated = None, None, False
        if template:
            template.close()
        if worker:
            worker.close()
