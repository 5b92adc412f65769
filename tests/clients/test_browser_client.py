"""The browser client, in Chromium."""

import asyncio
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from ..support.browser import Relay, chromium_page, until_equal
from ..support.site import until

# Leaves a `client`, every socket opened, and `listen(channel)`, which fills `heard[channel]`.
START = """async (token) => {
    window.sockets = [];
    window.WebSocket = class extends WebSocket {
        constructor(...given) { super(...given); sockets.push(this); }
    };
    const { Client } = await import("/js/index.js");
    window.client = new Client("/", token ?? (() => nextToken()));
    window.heard = {};
    window.listen = (channel, since) => {
        const log = (heard[channel] = []);
        const onEvent = (event) => log.push(event.data?.body ?? event.type);
        return client.subscribe(channel, { since, onEvent, onError: (error) => log.push(error.code) });
    };
}"""


@pytest.fixture
def deployment():
    return "sqlite"


@pytest.fixture
async def page():
    async with chromium_page() as page:
        yield page


async def start(page, url, token=None):
    await page.goto(url)
    await page.evaluate(START, token)


async def becomes(page, expression, expected):
    await until_equal(partial(page.evaluate, expression), expected)


async def open_home(page, limit=20):
    await page.evaluate("(limit) => { window.timeline = client.homeTimeline({ limit }) }", limit)
    await becomes(page, "client.connection.getSnapshot().state", "live")


async def shows(page, bodies):
    await becomes(page, "timeline.getSnapshot().items.map((post) => post.body)", bodies)


async def test_a_large_batch_arrives_deflated(site, stack, page):
    alice = site.client("alice")
    since = (await alice.home()).position
    bodies = [f"{number} " + "ünïcödé 🦦 " * 300 for number in range(100)]
    for body in bodies:
        await alice.create_post(body)
    relay = await stack.enter_async_context(Relay(site.url))
    await start(page, relay.url, site.token("alice"))

    before = relay.bytes_from_node
    await page.evaluate("(since) => { listen('home', since) }", since)
    await becomes(page, "heard.home", bodies)
    assert "permessage-deflate" in await page.evaluate("sockets[0].extensions")
    assert relay.bytes_from_node - before < len("".join(bodies).encode()) / 10


async def test_subscriptions_share_a_socket_and_each_resumes(site, stack, page):
    relay = await stack.enter_async_context(Relay(site.url))
    await start(page, relay.url, site.token("alice"))
    await page.evaluate(
        "window.held = ['user:bob', 'user:eve', 'user:gone', 'all'].map((name) => listen(name))"
    )
    await becomes(page, "held.map(({ position }) => position !== null)", [True, True, True, False])
    await page.evaluate("held[2].close()")
    await site.client("bob").create_post("seen")
    await becomes(page, "heard['user:bob']", ["seen"])
    assert await page.evaluate("sockets.length") == 1

    relay.cut()
    await becomes(page, "client.connection.getSnapshot().state", "reconnecting")
    for user in "gone", "bob", "eve":
        await site.client(user).create_post("missed")
    relay.up = True
    expected = {"user:bob": ["seen", "missed"], "user:eve": ["missed"], "user:gone": [], "all": ["forbidden"]}
    await becomes(page, "heard", expected)


async def test_heartbeats_move_a_quiet_subscription_on(start_site, page):
    site = await start_site(heartbeat_seconds=0.05)
    await start(page, site.url, site.token("alice"))
    await page.evaluate("window.quiet = listen('home')")
    await becomes(page, "quiet.position !== null", True)

    bob = site.client("bob")
    await bob.create_post("elsewhere")
    await becomes(page, "quiet.position", (await bob.home()).position)
    assert await page.evaluate("heard.home") == []


async def test_an_expired_token_is_replaced_for_requests_and_for_the_socket(site, page):
    lifetimes = [-1, 2, 3600]
    await page.expose_function("nextToken", lambda: site.token("alice", ttl_seconds=lifetimes.pop(0)))
    await start(page, site.url)
    await open_home(page)

    await until(lambda: not lifetimes)
    await site.client("alice").create_post("on the third token")
    await shows(page, ["on the third token"])


async def test_the_client_stops_if_a_fresh_token_is_refused_too(site, page):
    lifetimes = [-1, -10, -100]
    await page.expose_function("nextToken", lambda: site.token("alice", ttl_seconds=lifetimes.pop(0)))
    await start(page, site.url)
    await page.evaluate("void listen('home')")

    await becomes(page, "[heard.home, client.connection.getSnapshot().state]", [["token_expired"], "closed"])
    assert lifetimes == [-100]


async def test_backdated_posts_take_the_place_that_pages_give_them(site, page):
    backend, noon = site.backend("alice"), datetime(2020, 1, 1, 12, tzinfo=UTC)

    async def post(body, **offset):
        await backend.create_post(body, created_at=noon + timedelta(**offset))

    await post("oldest", hours=-2)
    await post("noon", microseconds=900)
    await post("newest", hours=2)
    await start(page, site.url, site.token("alice"))
    await open_home(page, limit=2)

    await post("beyond the page", hours=-3)
    await post("same millisecond", microseconds=100)
    await post("between", hours=1)
    await shows(page, ["newest", "between", "same millisecond", "noon"])
    await page.evaluate("Promise.all([timeline.loadMore(), timeline.loadMore()])")
    await post("before them all", hours=-4)
    await shows(page, [post.body async for post in backend.home()])


async def test_changes_that_overtake_an_older_page_are_applied_to_it(site, page):
    alice = site.client("alice")
    deleted, edited, *_ = [await alice.create_post(body) for body in "abcd"]
    await start(page, site.url, site.token("alice"))
    await open_home(page, limit=2)

    async def overtake(route):
        stale = await route.fetch()
        await alice.delete_post(deleted.id)
        await alice.edit_post(edited.id, body="B")
        await alice.create_post("e")
        await shows(page, ["e", "d", "c"])
        await route.fulfill(response=stale)

    await page.route("**/v1/home?*", overtake)
    await page.evaluate("timeline.loadMore()")
    await shows(page, ["e", "d", "c", "B"])


async def test_a_refresh_fetches_as_much_as_was_held(site, page):
    alice, bob = site.client("alice"), site.client("bob")
    await alice.follow("bob")
    for number in range(6):
        await alice.create_post(f"alice {number}")
        await bob.create_post(f"bob {number}")
    await start(page, site.url, site.token("alice"))
    await open_home(page, limit=2)
    await page.evaluate("timeline.loadMore()")

    await alice.block("bob")
    await shows(page, ["alice 5", "alice 4", "alice 3", "alice 2"])
    await alice.create_post("still live")
    await shows(page, ["still live", "alice 5", "alice 4", "alice 3", "alice 2"])
    assert await page.evaluate("sockets.length") == 1


async def test_a_reset_fills_the_hole_from_pages(start_site, stack, page):
    site = await start_site(retention_seconds=0.1)
    alice = site.client("alice")
    relay = await stack.enter_async_context(Relay(site.url))
    await start(page, relay.url, site.token("alice"))
    await open_home(page)
    since = (await alice.home()).position

    relay.cut()
    await alice.create_post("one")
    await alice.create_post("two")

    async def is_forgotten():
        await asyncio.sleep(0.05)
        return (await anext(aiter(alice.subscribe("home", since=since)))).type == "reset"

    await until(is_forgotten)
    relay.up = True
    await shows(page, ["two", "one"])
    await alice.create_post("three")
    await shows(page, ["three", "two", "one"])
