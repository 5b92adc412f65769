import asyncio

import pytest
from aiohttp import web
from feedline import clients
from feedline.clients import Client, FeedlineError

from ...support.gateway import Gateway, answer
from ...support.processes import free_port
from ...support.requests import send
from ...support.site import until


@pytest.fixture
def listen(stack):
    """Returns the list that a subscription's events go into."""

    async def listen(subscription):
        events = []

        async def read():
            async for event in subscription:
                events.append(event)

        task = asyncio.create_task(read())
        stack.callback(task.cancel)
        await until(lambda: task.result() if task.done() else subscription.connected.is_set())
        return events

    return listen


async def first(subscription):
    return await asyncio.wait_for(anext(aiter(subscription)), 20)


async def test_each_event_has_a_class_and_a_typed_value(site, listen):
    ann, backend = site.client("ann"), site.backend()
    home, app = await listen(ann.subscribe("home")), await listen(backend.subscribe("app:x"))
    post = await ann.create_post("one")
    thread = await listen(ann.subscribe(f"thread:{post.id}"))
    edited = await ann.edit_post(post.id, body="two")
    comment = await ann.create_comment(post.id, "three")
    await ann.edit_comment(comment.id, "four")
    await ann.vote(post.id, 1)
    await ann.update_user("ann", name="Ann")
    await ann.follow("bob")
    await backend.publish("app:x", {"a": 1})

    def of(kind, events):
        return [event for event in events if type(event) is kind]

    await until(lambda: len(home) == 4 and app and of(clients.CommentUpdated, thread))
    await until(lambda: (post.id, 1) in [(e.id, e.counts.score) for e in of(clients.CountsChanged, thread)])
    assert [type(event) for event in home] == [
        clients.PostCreated,
        clients.PostUpdated,
        clients.UserUpdated,
        clients.Refresh,
    ]
    assert (home[0].post, home[1].post, home[2].author.name) == (post, edited, "Ann")
    assert home[0].data["body"] == "one"
    assert of(clients.CommentCreated, thread)[0].comment == comment
    assert of(clients.CommentUpdated, thread)[0].comment.body == "four"
    assert of(clients.Message, app)[0].data == {"a": 1}

    await ann.delete_comment(comment.id)
    (gone,) = await until(lambda: of(clients.CommentDeleted, thread))
    assert (gone.id, gone.post_id, gone.foreign_id) == (comment.id, post.id, None)
    await ann.delete_post(post.id)
    assert (await until(lambda: of(clients.PostDeleted, home)))[0].id == post.id


async def test_the_position_file_moves_only_once_an_event_was_handled(site, tmp_path):
    ann, file = site.client("ann"), tmp_path / "position"
    since = (await ann.home()).position
    for body in "abc":
        await ann.create_post(body)

    with pytest.raises(ZeroDivisionError):
        async for event in ann.subscribe("home", since=since, position_file=file):
            if event.post.body == "b":
                raise ZeroDivisionError
    assert (await first(ann.subscribe("home", since=since, position_file=file))).post.body == "b"


async def test_a_longer_position_as_an_editor_saved_it_is_read_and_wholly_replaced(site, listen, tmp_path):
    (file := tmp_path / "position").write_text("\ufeff00000000.999999999\r\n\r\n")
    subscription = site.client("ann").subscribe("home", position_file=file)
    events = await listen(subscription)
    await until(lambda: events)
    assert file.read_text().strip() == subscription.position == events[0].position


async def test_a_position_that_cannot_be_honoured_gives_a_reset_and_a_warning(site, caplog):
    assert type(await first(site.client("ann").subscribe("home", since="00000000.999"))) is clients.Reset
    assert "events were missed" in caplog.text


async def test_tokens_are_renewed_on_the_open_socket(site, gateway, listen):
    issued = []

    async def fetch():
        issued.append(site.token("ann", ttl_seconds=3))
        return issued[-1]

    async def first_has_expired():
        await asyncio.sleep(0.1)
        return (await send(site.url, "GET", "/v1/home", token=issued[0])).status == 401

    async with Client(gateway.url, fetch) as ann:
        events = await listen(ann.subscribe("home"))
        await until(first_has_expired)
        await site.client("ann").create_post("still here")
        await until(lambda: events)
    assert gateway.requests == [("GET", "/v1/stream")] and 2 <= len(issued) <= 3


async def test_a_token_that_expires_with_no_successor_ends_the_loop(site):
    subscription = site.client("ann", ttl_seconds=2).subscribe("home")
    with pytest.raises(FeedlineError, match="token_expired"):
        await first(subscription)
    assert subscription.position


async def test_a_refused_token_is_replaced_once(site, gateway, listen):
    expired = site.token("ann", ttl_seconds=-5)
    async with Client(gateway.url, lambda: expired) as ann:
        with pytest.raises(FeedlineError, match="token_expired: the token has expired"):
            await first(ann.subscribe("home"))
    assert len(gateway.requests) == 2

    async with Client(gateway.url, [site.token("ann"), expired].pop) as ann:
        await listen(ann.subscribe("home"))


@pytest.mark.parametrize(
    ("channel", "claims", "cause"),
    [
        ("home", {"ttl_seconds": -5}, "token_expired: the token has expired"),
        ("all", {}, "forbidden: only a token with the `backend` scope"),
        ("app:orders", {}, "forbidden: the token's `channels` claim"),
        ("comments:absent", {}, "not_found: .*absent"),
        ("hmoe", {}, "invalid_channel"),
    ],
)
async def test_a_refusal_is_raised_at_the_first_try(site, gateway, channel, claims, cause):
    with pytest.raises(FeedlineError, match=cause):
        await first(site.client("ann", url=gateway.url, **claims).subscribe(channel))
    assert len(gateway.requests) == 1


async def test_losing_access_ends_the_loop(site):
    backend = site.backend()
    await backend.put_community("club", private=True)
    await backend.add_member("club", "bot")
    subscription = site.client("bot").subscribe("comments:club")
    reading = asyncio.create_task(first(subscription))
    await until(subscription.connected.is_set)
    await backend.remove_member("club", "bot")
    with pytest.raises(FeedlineError, match="forbidden"):
        await reading


async def test_a_suspension_ends_the_loop_and_is_named(site):
    subscription = site.client("bot").subscribe("home")
    reading = asyncio.create_task(first(subscription))
    await until(subscription.connected.is_set)
    await site.backend().suspend("bot")
    with pytest.raises(FeedlineError) as caught:
        await reading
    assert caught.value.code == "suspended"


async def test_a_wrong_url_is_raised_at_the_first_try(site, gateway, aiohttp_server):
    async def echo(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str(await socket.receive_str())
        await socket.close()
        return socket

    app = web.Application()
    app.router.add_get("/v1/stream", echo)
    other = await aiohttp_server(app)
    gateway.faults = [answer(502)]
    for url in (
        f"http://127.0.0.1:{free_port()}",
        f"{site.url}/v1",
        f"http://127.0.0.1:{other.port}",
        gateway.url,
    ):
        with pytest.raises(FeedlineError, match=f"unreachable: cannot open {url}/v1/stream: .*check the URL"):
            await first(site.client("ann", url=url).subscribe("home"))


async def test_a_proxy_that_carries_http_but_no_socket_is_named(site, gateway):
    ann = site.client("ann", url=gateway.url)
    await ann.home()
    gateway.faults = [answer(400)]
    with pytest.raises(FeedlineError, match=r"status 400 .* passes `Upgrade`"):
        await first(ann.subscribe("home"))


async def test_a_node_that_turns_it_away_is_tried_again_when_it_says(site, gateway, listen):
    gateway.faults = [answer(503, Retry_After=1)]
    await listen(site.client("ann", url=gateway.url).subscribe("home"))
    assert len(gateway.times) == 2 and gateway.times[1] - gateway.times[0] >= 1


async def test_an_outage_is_logged_and_outlasted(site, listen, caplog):
    ann = site.client("ann")
    async with Gateway(site.url) as gateway:
        events = await listen(site.client("ann", url=gateway.url).subscribe("home"))
        await ann.create_post("before")
        await until(lambda: events)
    await ann.create_post("during")
    await until(lambda: "connecting again" in caplog.text)

    gateway.faults = [answer(502)]
    async with gateway:
        await ann.create_post("after")
        await until(lambda: len(events) >= 3)
    assert not gateway.faults and [event.post.body for event in events] == ["before", "during", "after"]
