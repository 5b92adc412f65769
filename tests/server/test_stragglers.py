"""HTTP clients that ask and never read."""

import asyncio
import socket
from pathlib import Path

import pytest
from aiohttp import web
from feedline.server.serving import bind, serving
from feedline.sessions.link import MAX_BUFFER_BYTES

from ..support.site import until


async def answer(request):
    return web.Response(body=bytes(int(request.match_info["size"])))


def is_held(listener, client):
    """By the server or, after it has closed the connection, by the kernel."""
    ends = [f"0100007F:{each.getsockname()[1]:04X}" for each in (listener, client)]
    return " ".join(ends) in Path("/proc/net/tcp").read_text()


@pytest.fixture
async def listener(stack, monkeypatch):
    monkeypatch.setattr("feedline.server.stragglers._SWEEP_SECONDS", 0.02)
    app, listener = web.Application(), stack.enter_context(bind("127.0.0.1", 0))
    app.router.add_get("/{size}", answer)
    await stack.enter_async_context(serving(app, listener, patience_seconds=0.1))
    return listener


@pytest.fixture
def client():
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        yield client


def get(size, headers=""):
    return f"GET /{size} HTTP/1.1\r\nHost: x\r\n{headers}\r\n".encode()


@pytest.mark.parametrize(
    ("size", "headers"),
    [(100_000, ""), (100_000, "Connection: close\r\n"), (2_000_000, "")],
    ids=["in the kernel's queue", "in the queue of a closed socket", "in the server's buffer"],
)
async def test_an_answer_that_is_not_read_is_let_go(listener, client, caplog, size, headers):
    client.connect(listener.getsockname())
    client.sendall(get(size, headers))
    assert is_held(listener, client)
    await until(lambda: not is_held(listener, client))
    assert not caplog.records


async def test_asking_for_more_does_not_pass_for_reading(listener, client):
    # As on a system where the kernel keeps no deadline.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 0)
    client.connect(listener.getsockname())
    client.sendall(get(MAX_BUFFER_BYTES + 20_000))
    with pytest.raises(ConnectionError):
        for _ in range(100):
            await asyncio.sleep(0.03)
            client.sendall(get(1))
