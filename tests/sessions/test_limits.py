"""Limits on what one caller holds, and on how long it may take. Those on sizes are tested with bad input."""

import asyncio

import pytest
from feedline.content import follow_import
from feedline.protocol import limits
from feedline.server.api.app import make_app
from feedline.server.serving import bind, serving
from feedline.sessions.access.settings import AccessSettings

from ..support.requests import refusal
from ..support.site import until
from .test_commands import code_of

TOO_MANY = 400, "too_many"
only_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])


@only_sqlite
async def test_sockets_per_user(start_site):
    site = await start_site(access=AccessSettings(sockets_per_user=2))
    first, _ = await site.socket("ann"), await site.event_stream("ann", "home")
    assert (await first.command("hello", token=site.token("ann")))["ok"]
    third = await site.socket()
    assert code_of(await third.command("hello", token=site.token("ann"))) == "too_many"
    assert await third.closed() == 4003
    assert await refusal(site.event_stream("ann", "home")) == TOO_MANY
    for _ in range(3):
        await site.socket("backend", scope="backend")

    host = site.sessions()[0].host
    await first.drop()
    await until(lambda: len(host.roster.of("ann")) == 1)
    await site.socket("ann")
    site.nodes[0].registry.close_all("done")
    assert host.roster._by_user == {}


@pytest.mark.parametrize("deployment", ["sqlite", "postgres"])
async def test_follows(site, monkeypatch):
    monkeypatch.setattr(limits, "FOLLOWS", 3)
    ann = site.client("ann")
    for kind in "user", "tag":
        calls = [ann.request("PUT", f"/v1/follows/{kind}/n{number}") for number in range(6)]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        held = [each["name"] for each in outcomes if isinstance(each, dict)]
        assert len(held) == 3
        assert await refusal(ann.request("PUT", f"/v1/follows/{kind}/more")) == TOO_MANY

        await ann.request("PUT", f"/v1/follows/{kind}/{held[0]}", {"notify": "all"})
        await ann.request("DELETE", f"/v1/follows/{kind}/{held[0]}")
        await ann.request("PUT", f"/v1/follows/{kind}/more")
    await ann.block("foe")

    with follow_import.staged([("ann", "imported")]) as (_, batches):
        assert (await follow_import.load(site.nodes[0].writer, batches, lambda _: None)).added == 1


@only_sqlite
async def test_silent_and_slow_http_connections_are_dropped(site, stack, monkeypatch):
    monkeypatch.setattr(limits, "HELLO_SECONDS", 0.3)
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.1)
    monkeypatch.setattr("feedline.server.stragglers._SWEEP_SECONDS", 0.02)
    listener = stack.enter_context(bind("127.0.0.1", 0))
    app = make_app(site.nodes[0])
    await stack.enter_async_context(serving(app, listener, patience_seconds=0.2))

    async def dial(text):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        stack.callback(writer.transport.abort)
        writer.write(text.encode())
        return reader, writer

    def get(path):
        return f"GET {path} HTTP/1.1\r\nHost: x\r\n\r\n"

    post = f"POST /v1/posts HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {site.token('ann')}\r\n"
    kept, kept_writer = await dial(get("/healthz"))
    await kept.readuntil(b"}")
    (silent, _), (half_a_head, _) = await dial(""), await dial(post)
    half_a_body, slow_writer = await dial(post + "Content-Length: 50\r\n\r\n{")
    _, deaf = await dial(get("/openapi.json") * 300)
    deaf.transport.pause_reading()

    async with asyncio.timeout(20):
        assert await silent.read() == await half_a_head.read() == b""
        answer = await half_a_body.readuntil(b"}}")
    assert b" 408 " in answer and b"too_slow" in answer and b"Connection: close" in answer
    slow_writer.close()

    def was_reset():
        """Only a write shows that to a client that does not read."""
        return deaf.is_closing() or deaf.write(b"\r\n")

    await until(was_reset)
    kept_writer.write(get("/healthz").encode())
    assert b" 200 " in await kept.readline()
