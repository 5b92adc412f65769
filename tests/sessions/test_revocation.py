import asyncio
import json
import time

import jwt
import pytest
from feedline.clients import Client
from feedline.content import app_messages, standings
from feedline.content.standings import Amendment
from feedline.sessions.access import standings as access

from ..support.redis import Redis
from ..support.requests import refusal, send, user_path
from ..support.site import SECRET, until
from ..support.sockets import EventStream, summary
from .test_commands import code_of

REVOKED, SUSPENDED = (401, "token_revoked"), (403, "suspended")
only_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path) as server:
        yield server


def signed(user, **claims):
    return jwt.encode({"sub": user, "exp": time.time() + 600} | claims, SECRET)


def revoke(site, user):
    return site.backend().request("DELETE", user_path(user, "/tokens"))


def suspend(site, user, method="PUT"):
    return site.backend().request(method, user_path(user, "/suspension"))


async def answer_to(url, token):
    answer = await send(url, "GET", "/v1/home", token=token)
    return answer.status, answer.json.get("error", {}).get("code")


async def streams_of(site, stack, token):
    """A socket and an event stream on each node."""
    found = []
    for url in site.urls:
        socket = await site.socket(url=url)
        assert (await socket.command("hello", token=token))["ok"]
        await socket.subscribe("user:bob")
        found += [socket, await EventStream.open(url, token, "user:bob")]
        stack.push_async_callback(found[-1].drop)
    return found


@pytest.mark.parametrize(
    ("deployment", "redis_is_down"), [("sqlite", False), ("cluster", False), ("cluster", True)]
)
async def test_streams_do_not_outlive_logout(site, stack, redis, redis_is_down):
    position = (await site.client("bob").home()).position
    if redis_is_down:
        redis.stop()
    tokens = {"rev": site.token("rev"), "sus": site.token("sus"), "exp": signed("exp", exp=time.time() + 2)}
    streams = {user: await streams_of(site, stack, token) for user, token in reversed(tokens.items())}
    bystanders = await streams_of(site, stack, site.token("ann"))

    await asyncio.gather(revoke(site, "rev"), suspend(site, "sus"))
    await streams["exp"][-1].closed()
    for user, refused, close_code in [
        ("rev", REVOKED, 4102),
        ("sus", SUSPENDED, 4202),
        ("exp", (401, "token_expired"), 4100),
    ]:
        assert {await each.closed() for each in streams[user]} == {close_code}
        for url in site.urls:
            assert await answer_to(url, tokens[user]) == refused
            assert (await send(url, "POST", "/v1/posts", '{"body": "x"}', tokens[user])).status == refused[0]
            assert await refusal(EventStream.open(url, tokens[user], "user:bob", position)) == refused
            socket = await site.socket(url=url)
            assert code_of(await socket.command("hello", token=tokens[user])) == refused[1]
            assert await socket.closed() == close_code

    await site.client("bob").create_post("later")
    for each in bystanders:
        assert summary(await each.take("user:bob", 1)) == ["later"]


@pytest.mark.parametrize("deployment", ["sqlite", "cluster"])
async def test_nothing_committed_after_a_revocation_is_sent_even_in_the_same_round(site):
    await site.client("ann").follow("bob")
    sockets = [await site.socket("ann", url=url, scope="backend") for url in site.urls]
    witness = await site.socket("wit", scope="backend")
    for socket in *sockets, witness:
        assert (await socket.command("subscribe", channels=["app:x", "all", "home"]))["ok"]
    await site.backend().publish("app:x", "before")
    for socket in sockets:
        await socket.take("app:x", 1)

    def among_others(transaction, _):
        # The first event puts the victims' routes ahead of the revocation's in the round.
        app_messages.publish(transaction, [app_messages.Publication("app:x", b'"just before"', None)])
        standings.amend(transaction, [Amendment("ann", revoked_at=int(time.time() * 1e6))])
        app_messages.publish(transaction, [app_messages.Publication("app:x", b'"after"', None)])
        transaction.log("post.updated", ["follower:ann"], b'"after"')
        return [None]

    await site.nodes[0].writer.submit(among_others, None)
    await witness.wait_for(lambda: [m.get("data") for m in witness.messages].count("after") == 2)
    for socket in sockets:
        assert await socket.closed() == 4102
        assert "after" not in [message.get("data") for message in socket.messages]


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_a_node_that_hears_nothing_still_refuses_at_once(start_site, monkeypatch):
    async def never(self):
        await asyncio.Event().wait()

    monkeypatch.setattr(access.Standings, "run", never)
    monkeypatch.setattr(access._Sentry, "flush", lambda self: None)
    one, other = await start_site(), await start_site()
    socket, token = await other.socket("ann"), other.token("ann")
    assert await answer_to(other.url, token) == (200, None)

    # It has just looked, and so trusts its memory for as long as it ever does.
    await other.nodes[0].guard.standings._reads.submit(None)
    await suspend(one, "ann")
    assert await answer_to(other.url, token) == SUSPENDED
    assert await socket.closed() == 4202


@only_sqlite
async def test_counts_from_after_a_revocation_are_not_sent_by_a_node_whose_delivery_lags(site, monkeypatch):
    bob, node = site.client("bob"), site.nodes[0]
    post = await bob.create_post("before")
    socket = await site.socket("ann")
    streams = site.sessions()[0].host.streams
    [tail], state, asked, held = streams.tails, streams.state, asyncio.Event(), asyncio.Event()
    step = tail._step

    async def late_step():
        await held.wait()
        await step()

    async def late_state(want):
        """Between joining the hub and reading the counts, the user is revoked and a vote is counted."""
        monkeypatch.setattr(tail, "_step", late_step)
        monkeypatch.setattr(access, "_news", lambda _, position: (position, [], False))
        await node.writer.submit(standings.amend, Amendment("ann", revoked_at=int(time.time() * 1e6)))
        await bob.request("PUT", f"/v1/votes/{post.id}", {"value": 1})

        async def counted():
            return (await bob.post(post.id)).counts.ups

        await until(counted)
        found = await state(want)
        asked.set()
        return found

    monkeypatch.setattr(streams, "state", late_state)
    await socket.subscribe(f"thread:{post.id}")
    await asked.wait()
    held.set()
    assert await socket.closed() == 4102
    assert socket.on(f"thread:{post.id}") == []


@only_sqlite
async def test_a_token_from_the_same_second_is_revoked_and_one_made_after_the_answer_works(site):
    old = [site.token("ann"), signed("ann"), signed("ann", iat=time.time())]
    acting = await site.socket()
    await acting.command("hello", token=site.token("backend", scope="backend"), **{"as": "ann"})

    await revoke(site, "ann")
    assert await answer_to(site.url, site.token("ann")) == (200, None)
    for token in old:
        assert await answer_to(site.url, token) == REVOKED
    # The backend's token is not hers.
    await acting.subscribe("home")

    fresh = [*old[:1], site.token("ann")]
    async with Client(site.url, lambda: fresh.pop(0)) as client:
        await client.home()
    await revoke(site, "backend")
    assert await acting.closed() == 4102


@only_sqlite
async def test_a_suspension_holds_for_new_tokens_and_the_backend_acting_until_it_is_lifted(site):
    for method, rest in ("DELETE", "/tokens"), *((m, "/suspension") for m in ("GET", "PUT", "DELETE")):
        assert await refusal(site.client("ann").request(method, user_path("ann", rest))) == (403, "forbidden")
    old, acting = site.client("ann"), await site.socket()
    await acting.command("hello", token=site.token("backend", scope="backend"), **{"as": "ann"})

    await suspend(site, "ann")
    assert await acting.closed() == 4202
    assert await suspend(site, "ann", "GET") == {"suspended": True}
    assert await answer_to(site.url, signed("ann", iat=time.time() + 30)) == SUSPENDED
    assert await refusal(site.backend("ann").create_post("x")) == SUSPENDED

    await suspend(site, "ann", "DELETE")
    assert await suspend(site, "ann", "GET") == {"suspended": False}
    await old.create_post("back")


@only_sqlite
async def test_a_write_whose_body_comes_after_the_revocation_is_refused(site):
    reader, writer = await asyncio.open_connection(*site.url.removeprefix("http://").split(":"))
    body = json.dumps({"body": "late"})
    head = f"POST /v1/posts HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n"
    writer.write(f"{head}Authorization: Bearer {site.token('ann')}\r\n\r\n".encode())
    await reader.readuntil(b"\r\n\r\n")
    await suspend(site, "ann")
    writer.write(body.encode())
    assert b" 403 " in await reader.readline()
    writer.close()


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_memory_is_bounded_and_what_does_not_fit_is_still_refused(start_site, monkeypatch):
    monkeypatch.setattr(access, "_MAX_HELD", 4)
    running, began = await start_site(), int(time.time()) - 100
    changes = [Amendment(f"u{n}", (began + n) * 10**6, suspended=n == 0) for n in range(12)]
    for change in changes:
        await running.nodes[0].writer.submit(standings.amend, change)
    await suspend(running, "last")

    for site in running, await start_site():
        assert len(site.nodes[0].guard.standings._held) <= 4
        for n in range(1, 12):
            assert await answer_to(site.url, signed(f"u{n}", iat=began + n)) == REVOKED
            assert await answer_to(site.url, signed(f"u{n}", iat=began + n + 1)) == (200, None)
        assert await answer_to(site.url, site.token("u0")) == SUSPENDED
        assert await answer_to(site.url, signed("other")) == (200, None)


@only_sqlite
async def test_checking_a_caller_reads_no_sql(site, monkeypatch):
    monkeypatch.setattr(access, "_TRUST_SECONDS", 600)
    guard, database = site.nodes[0].guard, site.nodes[0].database
    await site.nodes[0].writer.submit(standings.amend, Amendment("ann", revoked_at=1))
    await until(lambda: guard.standings._trusted_until > time.monotonic() + 60)
    with monkeypatch.context() as patch:
        patch.setattr(database, "read", None)
        for user in "ann", "never seen":
            assert (await guard.caller(site.token(user))).user == user
