import time

import jwt
import pytest
from feedline.clients import FeedlineError, sign_token

from ..support.site import SECRET
from ..support.sockets import EventStream, summary
from .test_commands import code_of


def brief_token(user):
    return jwt.encode({"sub": user, "exp": time.time() + 1}, SECRET)


async def test_hello_comes_first(start_site, monkeypatch):
    site = await start_site(heartbeat_seconds=0.05)
    socket = await site.socket()
    assert code_of(await socket.command("subscribe", channel="user:bob")) == "unauthorized"

    # A stalled network or node can cause this too, so the code is one that says to reconnect.
    monkeypatch.setattr("feedline.protocol.limits.HELLO_SECONDS", 0.05)
    assert await (await site.socket()).closed() == 4002


async def test_a_bad_first_token_closes_the_socket(site):
    for token, code, close_code in [
        (site.token("ann", ttl_seconds=-5), "token_expired", 4100),
        (sign_token("another-secret-that-is-long-enough-too", "ann"), "invalid_token", 4101),
        (None, "unauthorized", 4101),
    ]:
        socket = await site.socket()
        assert code_of(await socket.command("hello", token=token)) == code
        assert await socket.closed() == close_code


async def test_streams_end_with_their_token_unless_it_is_refreshed(start_site, stack):
    site = await start_site(heartbeat_seconds=1)
    refreshed, lapsing, token = await site.socket(), await site.socket(), brief_token("ann")
    for socket in refreshed, lapsing:
        await socket.command("hello", token=token)
        await socket.subscribe("home")
    assert (await refreshed.command("hello", token=site.token("ann")))["ok"]
    stream = await EventStream.open(site.url, token, "home")
    stack.push_async_callback(stream.drop)

    assert await lapsing.closed() == await stream.closed() == 4100
    await site.client("ann").create_post("still here")
    assert summary(await refreshed.take("home", 1)) == ["still here"]


async def test_a_refused_refresh_leaves_the_old_token(site):
    socket = await site.socket("ann")
    await socket.subscribe("home")
    assert code_of(await socket.command("hello", token=site.token("ann", ttl_seconds=-5))) == "token_expired"
    assert code_of(await socket.command("hello", token=site.token("bob"))) == "forbidden"
    await site.client("ann").create_post("still ann")
    assert summary(await socket.take("home", 1)) == ["still ann"]


async def test_a_narrower_token_ends_what_it_does_not_grant(site):
    socket, backend = await site.socket("ann", channels=["app:news.*", "app:orders"]), site.backend()
    await socket.command("subscribe", channels=["app:news.uk", "app:orders"])
    await socket.command("hello", token=site.token("ann", channels=["app:orders"]))
    await backend.publish("app:news.uk", {})
    await backend.publish("app:orders", {})

    assert summary(await socket.take("app:orders", 1)) == ["message"]
    assert [(m["type"], m["reason"]) for m in socket.on("app:news.uk")] == [("unsubscribed", "forbidden")]
    await socket.command("hello", token=site.token("ann", can="post", channels=["app:orders"]))
    assert summary(await socket.take("app:orders", 2)) == ["message", "unsubscribed"]


async def test_only_the_backend_may_act_for_a_user(site):
    socket, impostor = await site.socket(), await site.socket()
    await socket.command("hello", token=site.token("backend", scope="backend"), **{"as": "ann"})
    await socket.subscribe("home")
    await site.client("ann").create_post("hers")
    assert summary(await socket.take("home", 1)) == ["hers"]
    assert code_of(await impostor.command("hello", token=site.token("bob"), **{"as": "ann"})) == "forbidden"


async def test_the_signed_out_read_profiles_on_a_public_site(start_site):
    site = await start_site(public=True)
    socket, stream = await site.socket(), await site.event_stream(None, "user:bob")
    await socket.subscribe("user:bob")
    for channel in "home", "all", "app:x":
        assert code_of(await socket.command("subscribe", channel=channel)) == "unauthorized"
    await site.client("bob").create_post("for all")
    assert (
        summary(await socket.take("user:bob", 1)) == summary(await stream.take("user:bob", 1)) == ["for all"]
    )

    # Signing in while subscribed would carry an unfiltered subscription past the user's blocks.
    assert code_of(await socket.command("hello", token=site.token("ann"))) == "forbidden"
    await (await site.socket("ann")).subscribe("home")


async def test_the_signed_out_read_nothing_by_default(site):
    with pytest.raises(FeedlineError) as refusal:
        await site.event_stream(None, "user:bob")
    assert refusal.value.status == 401
