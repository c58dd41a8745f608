"""The process that each worker of a backend is forked from, and that ends it.

It is a fresh interpreter that never calls the backend, so each fork is as good as a new process,
and costs no import. `process` holds the other end of its socket.
"""

import os
import signal
import socket
import sys
import traceback
from contextlib import suppress


def serve(source: str, descriptor: int) -> None:
    control = socket.socket(fileno=descriptor)
    if sys.platform == "linux":  # macOS's system libraries do not survive a fork
        from conformance.calls.worker import preload

        preload(source)
    while channels := socket.recv_fds(control, 1, 1)[1]:
        if not (worker := os.fork()):
            control.close()
            _work(source, *channels)
        os.close(*channels)
        # The run asks for the end, or has ended, however it did.
        with suppress(OSError):
            control.recv(1)
        os.kill(worker, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(worker, signal.SIGKILL)  # all that it started
        code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        with suppress(OSError):
            control.sendall(code.to_bytes(2, signed=True))
    os._exit(0)  # a framework takes a second to unload


def _work(source: str, descriptor: int) -> None:
    try:
        os.setpgid(0, 0)
        from conformance.calls import worker

        worker.serve(source, descriptor)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
