"""Posts on their way through Redis."""

import asyncio
import itertools
import time
from functools import partial

import pytest
from feedline.channels.lanes import unpack
from feedline.content import followers
from feedline.server.api.app import make_app
from feedline.server.node import open_node
from feedline.server.settings import Settings
from feedline.store.settings import set_celebrity_threshold
from prometheus_client import REGISTRY

from ..support.requests import listed
from ..support.site import SECRET, Site, until
from ..support.sockets import summary


async def at_home(site, user, **options):
    socket = await site.socket(user, **options)
    await socket.subscribe("home")
    return socket


def overhear(inside, route):
    """Returns a function that waits for the next payload on a route."""
    listener = inside.plain.pubsub()
    listener.ssubscribe(inside.lanes.of(route).prefix + route)
    listener.get_message(timeout=20)

    def payload():
        with listener:
            return listener.get_message(timeout=20)["data"]

    return payload


async def test_redis_lists_the_channels_of_followers_and_celebrities_while_they_are_needed(
    start_site, look_inside
):
    site = await start_site(celebrity_threshold=2)
    inside = await look_inside(site)
    for follower, followed in ("ann", "bob"), ("ann", "star"), ("fan", "star"):
        await site.client(follower).follow(followed)
    assert inside.channels() == set()

    ann, fan = await at_home(site, "ann"), await at_home(site, "fan")
    await until(lambda: inside.channels() == {"follower:ann", "follower:fan", "user:star", "everyone"})
    await ann.drop()
    await until(lambda: inside.channels() == {"follower:fan", "user:star", "everyone"})
    await fan.command("unsubscribe", channel="home")
    await until(lambda: inside.channels() == set())


@pytest.mark.parametrize(("size", "whole"), [(10, True), (9_000, False)])
async def test_a_large_post_goes_to_followers_as_a_reference(site, inside, size, whole):
    await site.client("ann").follow("bob")
    socket = await at_home(site, "ann")
    payload = overhear(inside, "follower:ann")
    await site.client("bob").create_post("x" * size)
    assert summary(await socket.take("home", 1)) == ["x" * size]
    await inside.settle()
    assert [not isinstance(each, int) for each in unpack(payload())] == [whole]


async def test_followers_in_several_pages_and_calls_each_get_each_post_once(
    site, inside, relays_go, monkeypatch
):
    monkeypatch.setattr("feedline.content.followers._PAGE_ROWS", 3)
    monkeypatch.setattr("feedline.fanout.shipment._ROUTES_A_CALL", 2)
    people = [f"reader é{number}" for number in range(14)]
    following = {"a": people, "b": people[:1], "c": people[:6], "d": people[3:]}
    await asyncio.gather(*(site.client(user).follow(a) for a, own in following.items() for user in own))
    await inside.settle()
    await asyncio.gather(*(site.client(user).home() for user in people))
    sockets = {user: await at_home(site, user) for user in people}

    relays_go.clear()
    posts = [await site.client(author).create_post(author) for author in "dcbada"]
    relays_go.set()
    await inside.settle()
    for user, socket in sockets.items():
        due = [post for post in posts if user in following[post.body]]
        assert summary(await socket.take("home", len(due))) == [post.body for post in due]
        assert sorted(inside.ids(user)) == [post.id for post in due]


@pytest.mark.parametrize("by", ["followers", "setting"])
async def test_crossing_the_threshold_either_way_loses_and_repeats_nothing(start_site, look_inside, by):
    site = await start_site(celebrity_threshold=3)
    inside, star, fan = await look_inside(site), site.backend("star"), site.client("fan")
    readers = {user: site.client(user) for user in ("ann", "bob")}
    for client in readers.values():
        await client.follow("star")
    sockets, ids = [await at_home(site, user) for user in readers], []

    async def set_famous(famous):
        if by == "followers":
            await (fan.follow if famous else fan.unfollow)("star")
        else:
            await site.nodes[1].database.write(partial(set_celebrity_threshold, followers=2 if famous else 3))

    async def cross():
        for famous in True, False, True, False:
            await set_famous(famous)
            await until(lambda famous=famous: ("user:star" in inside.channels()) == famous)

    crossing = asyncio.create_task(cross())
    while not crossing.done():
        ids.append((await star.create_post("Hi")).id)
        assert [post.id for post in (await readers["ann"].home(limit=100)).items] == ids[::-1][:100]
    await crossing
    for socket in sockets:
        assert [event.get("data", {}).get("id") for event in await socket.take("home", len(ids))] == ids
    assert await listed(readers["bob"], "/v1/home", limit=100) == ids[::-1]


async def test_a_node_that_joins_with_another_threshold_changes_it_for_all(start_site, look_inside):
    site = await start_site()
    inside = await look_inside(site)
    await site.client("ann").follow("bob")
    socket = await at_home(site, "ann")
    await start_site(celebrity_threshold=1)
    await site.client("bob").create_post("Famous")
    assert summary(await socket.take("home", 1)) == ["Famous"]
    assert "user:bob" in inside.channels()


async def test_clocks_that_disagree_skip_nothing(backing, stack, aiohttp_server):
    urls = []
    for offset in 0, -2:
        node = open_node(Settings(secret=SECRET, **backing), clock=lambda offset=offset: time.time() + offset)
        server = await aiohttp_server(make_app(await stack.enter_async_context(node)))
        stack.push_async_callback(server.close)
        urls.append(f"http://127.0.0.1:{server.port}")
    site = Site(urls, stack)
    await site.client("ann").follow("bob")
    sockets, ids = [await at_home(site, "ann", url=url) for url in urls], []
    for url in itertools.islice(itertools.cycle(urls), 10):
        ids.append((await site.client("bob", url=url).create_post("Hi")).id)
        assert await listed(site.client("ann"), "/v1/home", limit=3) == ids[::-1]
    for socket in sockets:
        assert [event["data"]["id"] for event in await socket.take("home", 10)] == ids


async def test_a_quiet_follower_outlasts_every_expiry(start_site, look_inside, monkeypatch):
    monkeypatch.setattr("feedline.fanout.timelines._IDLE_SECONDS", 1)
    monkeypatch.setattr("feedline.server.membership._LEASE_SECONDS", 1)
    monkeypatch.setattr("feedline.server.membership._RENEW_SECONDS", 0.2)
    site = await start_site(retention_seconds=1)
    inside = await look_inside(site)
    await site.client("ann").follow("bob")
    socket = await at_home(site, "ann")
    assert await inside.home("ann") == ([], "miss")

    await asyncio.sleep(3)
    assert inside.ids("ann") is None and "follower:ann" in inside.channels()
    post = await site.client("bob").create_post("Still here")
    assert summary(await socket.take("home", 1)) == ["Still here"]
    assert await inside.home("ann") == ([post.id], "miss")


async def test_a_backlog_of_fan_out_holds_up_no_other_channel(site, inside, monkeypatch):
    await site.client("ann").follow("bob")
    home, other = await at_home(site, "ann"), await site.socket("cat")
    await other.subscribe("user:small")
    topic = await site.client("cat").create_post("Topic")
    await other.subscribe(thread := f"thread:{topic.id}")
    go, during = asyncio.Event(), followers.during

    async def slowly(*arguments):
        await go.wait()
        async for page in during(*arguments):
            yield page

    monkeypatch.setattr(followers, "during", slowly)
    await asyncio.gather(*(site.backend("bob").create_post("Many") for _ in range(20)))
    await site.client("small").create_post("One")
    assert summary(await other.take("user:small", 1)) == ["One"]
    await site.client("small").create_comment(topic.id, "Reply")
    await other.wait_for(lambda: "Reply" in summary(other.on(thread)))
    assert home.on("home") == []
    go.set()
    assert summary(await home.take("home", 20)) == ["Many"] * 20


async def test_one_node_on_sqlite_uses_redis_too(redis, tmp_path, stack, aiohttp_server, look_inside):
    settings = Settings(data_dir=tmp_path, secret=SECRET, redis=redis.url)
    node = await stack.enter_async_context(open_node(settings))
    server = await aiohttp_server(make_app(node))
    stack.push_async_callback(server.close)
    site = Site([f"http://127.0.0.1:{server.port}"], stack, [node])
    inside = await look_inside(site)
    await site.client("ann").follow("bob")
    socket = await at_home(site, "ann")
    await inside.home("ann")

    heard = partial(REGISTRY.get_sample_value, "feedline_redis_messages_total")
    before, post = heard(), await site.client("bob").create_post("Hi")
    assert summary(await socket.take("home", 1)) == ["Hi"]
    assert await inside.home("ann") == ([post.id], "hit")
    assert heard() > before
