"""Private server processes on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import time


def free_port():
    """Below the range that the kernel gives to outgoing connections, which would race for it."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2), "big") % 22_000
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def accepts(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


class Process:
    """A server that a test can kill, freeze and start again, on the same port."""

    stop_signal = signal.SIGKILL

    def __init__(self, command, port, log, **options):
        self.command, self.port, self.log, self.options = [str(part) for part in command], port, log, options
        self.popen = None
        self.frozen = False

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def ready(self):
        return accepts(self.port)

    def start(self):
        with self.log.open("ab") as out:
            self.popen = subprocess.Popen(
                self.command, stdout=out, stderr=out, start_new_session=True, **self.options
            )
        deadline = time.monotonic() + 60
        while not self.ready():
            if self.popen.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{self.command[0]} did not start:\n{self.output()[-2000:]}")
            time.sleep(0.02)
        return self

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def stop(self, number=None):
        """Returns the exit status."""
        if self.popen.poll() is None:
            self.thaw()
            self.signal(number or self.stop_signal)
        return self.popen.wait(30)

    def freeze(self):
        self.frozen = True
        self.signal(signal.SIGSTOP)

    def thaw(self):
        self.frozen = False
        self.signal(signal.SIGCONT)

    def output(self):
        return self.log.read_text()
