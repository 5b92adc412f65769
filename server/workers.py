"""--workers: several nodes on one port, under a process that replaces any that dies."""

import asyncio
import contextlib
import logging
import multiprocessing
import os
import secrets
import signal
import socket
import sys
import tempfile
import time
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import FrameType

import uvloop
from prometheus_client import multiprocess

from ..protocol.errors import SetupError
from . import collector, logs, serving
from .api.metrics import SHARED_FOLDER
from .settings import Settings

logger = logging.getLogger(__name__)

# A worker that cannot start, as when the database is down, is tried this often.
_RESTART_SECONDS = 1
# On top of the drain.
_STOP_SECONDS = 30


class _Worker:
    def __init__(self, settings: Settings, listener: socket.socket) -> None:
        context = multiprocessing.get_context("spawn")
        self.listener = listener
        self.started_at = time.monotonic()
        self._report, theirs = context.Pipe(duplex=False)
        self.process = context.Process(target=_work, args=(settings, listener, theirs))
        self.process.start()
        theirs.close()

    def fault(self) -> str | None:
        """Waits until it serves or has failed to start, and says why it failed."""
        with self._report:
            try:
                return self._report.recv()
            except EOFError:
                return "a worker died while starting"


def supervise(settings: Settings) -> None:
    if settings.redis is None or isinstance(settings.database_place, Path):
        raise SetupError("--workers above 1 needs PostgreSQL (--database) and Redis (--redis)")
    settings = replace(settings, supervisor=secrets.token_hex(6))
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, _exit)

    # Each worker has its own socket, so the kernel spreads clients evenly. Such sockets would also
    # share a port with another server's, so a plain one first shows that the port is free.
    with serving.bind(settings.host, settings.port) as trial:
        port = trial.getsockname()[1]
    listeners = [serving.bind(settings.host, port, shared=True) for _ in range(settings.workers)]

    with tempfile.TemporaryDirectory(prefix="feedline-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        workers: list[_Worker] = []
        try:
            workers.extend(_Worker(settings, listener) for listener in listeners)
            for worker in workers:
                if fault := worker.fault():
                    raise SetupError(fault)
            serving.announce(listeners[0])
            # A replacement must not undo a change of threshold that was made since.
            _keep_running(workers, replace(settings, celebrity_threshold=None))
        finally:
            for listener in listeners:
                listener.close()
            _stop(workers, settings.drain_delay_seconds + settings.drain_seconds + _STOP_SECONDS)


def _keep_running(workers: list[_Worker], settings: Settings) -> None:
    """The sockets stay open here, so clients that dial a dead worker's wait for its replacement."""
    while True:
        wait([worker.process.sentinel for worker in workers])
        for place, dead in enumerate(workers):
            if not dead.process.is_alive():
                logger.warning(
                    "worker %s ended with status %s, and is replaced", dead.process.pid, dead.process.exitcode
                )
                multiprocess.mark_process_dead(dead.process.pid)  # pyright: ignore[reportUnknownMemberType]
                time.sleep(max(0, dead.started_at + _RESTART_SECONDS - time.monotonic()))
                workers[place] = _Worker(settings, dead.listener)
                if fault := workers[place].fault():
                    logger.warning("%s", fault)


def _stop(workers: list[_Worker], seconds: float) -> None:
    for worker in workers:
        worker.process.terminate()
    for worker in workers:
        worker.process.join(seconds)
        worker.process.kill()


def _exit(number: int, frame: FrameType | None) -> None:
    for each in signal.SIGINT, signal.SIGTERM:
        signal.signal(each, signal.SIG_IGN)
    sys.exit(0)


def _work(settings: Settings, listener: socket.socket, report: Connection) -> None:
    async def work() -> None:
        # A worker whose supervisor was killed would otherwise hold the port for ever.
        if parent := multiprocessing.parent_process():
            loop = asyncio.get_running_loop()
            loop.add_reader(parent.sentinel, orphaned, loop, parent.sentinel)
        await serving.serve_on(listener, settings, on_ready=lambda: report.send(None))

    def orphaned(loop: asyncio.AbstractEventLoop, sentinel: int) -> None:
        loop.remove_reader(sentinel)
        signal.raise_signal(signal.SIGTERM)

    collector.tune()
    logs.configure()
    try:
        with contextlib.suppress(KeyboardInterrupt):
            uvloop.run(work())
    except SetupError as error:
        report.send(str(error))
