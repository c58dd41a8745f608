"""The process that a backend lives in. `process` holds the other end of its socket."""

import faulthandler
import gc
import os
import pickle
import resource
import socket
import sys
from functools import cache
from itertools import product

import numpy as np

from conformance import backends
from conformance.backends.base import Backend
from conformance.calls.caller import Caller, describe
from conformance.errors import UsageError


def preload(source: str) -> None:
    """Before the fork. A user's kernel waits until after it, since it may start threads."""
    if source in backends.BUILT_IN and backends.BUILT_IN[source].survives_fork:
        _load(source)
    gc.freeze()  # a collection would copy every page that it visits


@cache
def _load(source: str) -> Backend | str:
    """The backend, or why it cannot be loaded."""
    exec(backends.NO_TELEMETRY, {})  # a user's kernel may load these runtimes too
    try:
        return backends.load(source)
    except (Exception, SystemExit) as error:
        return str(error) if isinstance(error, UsageError) else describe(error)


def serve(source: str, descriptor: int) -> None:
    faulthandler.enable(all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash is a result, not a core file
    channel = socket.socket(fileno=descriptor)
    channel.set_inheritable(False)
    # A child that kept the socket open would make a crash here look like a hang.
    os.register_at_fork(after_in_child=lambda: os.dup2(0, descriptor, inheritable=False))
    incoming = channel.makefile("rb")

    def send(message: object) -> None:
        channel.sendall(pickle.dumps(message, protocol=5))

    np.random.seed()  # or every fork would draw the same numbers
    if isinstance(backend := _load(source), str):
        send(backend)
        return
    send(os.getpid())
    caller, loaded = Caller(backend), _peak_bytes()
    while incoming.peek(1):
        request = pickle.load(incoming)
        if request is None:  # asked once in a run, since probing a framework takes a while
            send(backend.describe())
            continue
        geometry, calls, variations = request
        for call, variation in product(calls, variations):
            send(caller(geometry, call, variation)._replace(grown=_peak_bytes() - loaded))


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
