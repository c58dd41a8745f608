"""The run's end of a backend's processes: a template, and one worker at a time."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import Any

START_SECONDS = 120
_LOG_TAIL = 1500

_BOOT = (
    "import sys; _, source, descriptor, *sys.path[:] = sys.argv; del sys.argv[1:];"
    "from conformance.calls.template import serve; serve(source, int(descriptor))"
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


class Template:
    def __init__(self, source: str) -> None:
        self.log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self.control, theirs = socket.socketpair()
        self.control.settimeout(START_SECONDS)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-c", _BOOT, source, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=self.log,
                stderr=self.log,
                pass_fds=[theirs.fileno()],
                process_group=0,  # so that it outlives a Ctrl-C, and can end its worker
                env=_ENVIRONMENT | dict(os.environ),
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def printed(self) -> str:
        size = self.log.seek(0, os.SEEK_END)
        text = os.pread(self.log.fileno(), 20 * _LOG_TAIL, max(size - 20 * _LOG_TAIL, 0))
        # After a crash, Python lists every extension module; the lines before say more.
        useful = text.lstrip(b"\0").decode(errors="replace").partition("\nExtension modules:")[0]
        return useful[-_LOG_TAIL:].strip()

    def close(self) -> None:
        self.control.close()
        with suppress(subprocess.TimeoutExpired):  # it is still importing, and has no worker
            self.process.wait(1)
        self.process.kill()
        self.process.wait()
        self.log.close()


class Worker:
    def __init__(self, template: Template) -> None:
        self.template = template
        self.pid = 0  # which it sends once it has loaded
        self.channel, theirs = socket.socketpair()
        with theirs, suppress(OSError):  # a process that has died shows when its reply is due
            socket.send_fds(template.control, [b"+"], [theirs.fileno()])
        self.incoming = self.channel.makefile("rb")

    def send(self, request: object) -> None:
        self.template.log.truncate(0)
        self.channel.settimeout(START_SECONDS)
        with suppress(OSError):
            self.channel.sendall(pickle.dumps(request, protocol=5))

    def receive(self, seconds: float) -> Any:
        self.channel.settimeout(seconds)
        return pickle.load(self.incoming)

    def end(self) -> str:
        """Kills it and all that it started. Returns how it ended, and what it printed last."""
        status = b""
        with suppress(OSError):
            self.template.control.sendall(b"-")
            status = self.template.control.recv(2)
        self.close()
        if not status:  # the template is gone, and cannot end it
            self.template.process.kill()
            if self.pid:
                with suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)
        code = int.from_bytes(status, signed=True) if status else self.template.process.wait()
        signalled = code < 0 and f"died of signal {-code} ({signal.strsignal(-code)})"
        how = f"the process {signalled or f'exited with {code}'}"
        return f"{how}\n{self.template.printed()}".strip()

    def close(self) -> None:
        self.incoming.close()
        self.channel.close()
