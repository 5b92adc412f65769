"""Puts a node on a port."""

import asyncio
import logging
import os
import resource
import signal
import socket
import sys
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from aiohttp import web

from ..protocol.errors import SetupError
from ..sessions.link import MAX_BUFFER_BYTES
from . import collector, logs
from .api.app import make_app
from .background import Background
from .node import open_node
from .ops.drain import Drain
from .ops.intake import open_file_limit
from .settings import Settings
from .stragglers import drop_stragglers

logger = logging.getLogger(__name__)

# After a restart, every client dials at once.
_BACKLOG = 8_192
# libuv accepts one connection from a descriptor in each turn of the loop. With only one, a busy node would
# let in a few dozen clients a second, and those who come together could not share their reads.
_ACCEPTS_A_TURN = 32
# Longer than the 60 seconds after which most proxies drop an idle connection themselves.
_KEEPALIVE_SECONDS = 75
# A Python that was built against old Linux headers, as conda-forge's are, lacks the name.
_TCP_NOTSENT_LOWAT: int = getattr(socket, "TCP_NOTSENT_LOWAT", 25)
_MAX_C_INT = 2**31 - 1


def bind(host: str, port: int, *, shared: bool = False) -> socket.socket:
    """Done before anything else, so that a taken port is reported at once."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=_BACKLOG, reuse_port=shared)
    except socket.gaierror:
        raise SetupError(f"cannot listen on {host}: --host is not a known name or address") from None
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise SetupError(f"cannot listen on {host}:{port}: {cause}; give another --port or --host") from None
    # Without this the kernel would queue megabytes for each client that has stopped reading.
    listener.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, MAX_BUFFER_BYTES)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(
    app: web.Application, listener: socket.socket, patience_seconds: float = Settings.patience_seconds
) -> AsyncGenerator[None]:
    if sys.platform == "linux":
        # What fits in the kernel's queue is hidden from our sweeps, and stays there after a close.
        milliseconds = int(min(2_000 * patience_seconds, _MAX_C_INT))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    runner = web.AppRunner(app, access_log=None, keepalive_timeout=_KEEPALIVE_SECONDS, shutdown_timeout=5)
    await runner.setup()
    assert runner.server
    background = Background()
    background.start("dropping stragglers", partial(drop_stragglers, runner.server, patience_seconds))
    try:
        for each in listener, *(listener.dup() for _ in range(_ACCEPTS_A_TURN - 1)):
            await web.SockSite(runner, each, backlog=_BACKLOG).start()
        yield
    finally:
        await background.stop()
        await runner.cleanup()


async def until_stopped(drain: Drain, on_ready: Callable[[], None]) -> None:
    """Readies the process for a long run, and drains at SIGINT or SIGTERM. A second Ctrl-C ends that."""
    # Each client takes a descriptor, and the usual soft limit is 1,024.
    with suppress(ValueError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    collector.keep_pauses_short()

    loop, stopped = asyncio.get_running_loop(), asyncio.Event()

    # A second SIGTERM means nothing: a worker may get one from the system and one from its supervisor.
    def interrupted() -> None:
        stopped.set()
        loop.add_signal_handler(signal.SIGINT, lambda: drain.before_stopping().cancel())

    loop.add_signal_handler(signal.SIGTERM, stopped.set)
    loop.add_signal_handler(signal.SIGINT, interrupted)
    logger.info("serving", extra={"open_file_limit": open_file_limit()})
    on_ready()
    await stopped.wait()
    await asyncio.wait([drain.before_stopping()])


def announce(listener: socket.socket) -> None:
    print(f"Feedline is serving at {url_of(listener)}", flush=True)


async def serve_on(listener: socket.socket, settings: Settings, on_ready: Callable[[], None]) -> None:
    logs.record_routine()
    async with (
        open_node(settings) as services,
        serving(make_app(services), listener, settings.patience_seconds),
    ):
        await until_stopped(services.console.drain, on_ready)
