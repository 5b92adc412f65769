"""The browser client, in Chromium."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from ..support.browser import Relay, becomes, start
from ..support.site import until
from .one_browser import *  # noqa: F403
from .one_browser import on_one_loop

pytestmark = [on_one_loop, pytest.mark.parametrize("deployment", ["sqlite"])]


async def open_home(page, limit=20):
    await page.evaluate("(limit) => { window.timeline = show(client.homeTimeline({ limit })) }", limit)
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


async def test_readers_of_one_channel_each_get_all_after_their_own_position(site, page):
    alice, positions = site.client("alice"), []
    for body in "abc":
        positions.append((await alice.home()).position)
        await alice.create_post(body)
    await start(page, site.url, site.token("alice"))

    await page.evaluate("(since) => { window.middle = listen('home', since, 'middle') }", positions[1])
    await becomes(page, "heard.middle", ["b", "c"])
    await page.evaluate(
        "([early, , late]) => { listen('home', early, 'early'); listen('home', late, 'late') }", positions
    )
    await alice.create_post("d")
    await becomes(page, "heard", {"early": [*"abcd"], "middle": [*"bcd"], "late": [*"cd"]})

    await page.evaluate("middle.close(); void listen('home', '00000000.1', 'lost')")
    await becomes(page, "heard.lost", ["reset"])
    await alice.create_post("e")
    expected = {"early": [*"abcde"], "middle": [*"bcd"], "late": [*"cde"], "lost": ["reset", "e"]}
    await becomes(page, "heard", expected)
    assert await page.evaluate("sockets.length") == 1


async def test_what_retrying_cannot_cure_stops_with_a_clear_error(site, stack, page):
    await site.backend().request("PUT", "/v1/communities/club", {"private": True})
    dead = await stack.enter_async_context(Relay(site.url))
    dead.cut()
    await start(page, site.url, site.token("alice"))
    await page.evaluate(
        """([dead, token, expired]) => {
            const clients = { dead: new Client(dead, token), path: new Client("/typo", token) };
            clients.expired = new Client("/", expired);
            window.views = { forbidden: show(client.communityListing("club")) };
            for (const [name, each] of Object.entries(clients)) {
                views[name] = show(each.homeTimeline());
                each.subscribe("home", { onEvent() {}, onError: (error) => (heard[name] = error.code) });
            }
        }""",
        [dead.url, site.token("alice"), site.token("alice", ttl_seconds=-1)],
    )

    await becomes(page, "heard", {"dead": "unreachable", "path": "not_found", "expired": "token_expired"})
    await becomes(page, "Object.values(views).some((view) => view.getSnapshot().loading)", False)
    errors = await page.evaluate("Object.values(views).map((view) => view.getSnapshot().error.message)")
    for error, cause in zip(errors, ["private", "check the URL", "no route", "expired"], strict=True):
        assert cause in error
    assert await page.evaluate("sockets.length") == 3


async def test_a_refused_first_handshake_is_retried_if_the_node_is_there(site, page):
    await start(page, site.url, site.token("alice"))
    await page.evaluate(
        """() => {
            window.WebSocket = class extends WebSocket {
                constructor(url, protocol) { super(sockets.length < 2 ? `${url}/refused` : url, protocol); }
            };
            listen("home");
        }"""
    )
    await becomes(page, "[client.connection.getSnapshot().state, sockets.length]", ["live", 3])


async def test_a_hidden_tab_stays_connected_and_a_frozen_one_heals(start_site, stack, page):
    site = await start_site(heartbeat_seconds=0.05)
    alice = site.client("alice")
    relay = await stack.enter_async_context(Relay(site.url))
    await page.clock.install()
    await start(page, relay.url, site.token("alice"))
    await open_home(page)

    # Timers fire once a minute, while messages keep coming.
    for minute in range(3):
        for _ in range(3):
            await page.clock.set_system_time(await page.evaluate("Date.now() / 1000") + 20)
            await page.evaluate("new Promise((heard) => sockets[0].addEventListener('message', heard))")
        await page.clock.fast_forward(5_000)
        await alice.create_post(f"minute {minute}")
    await shows(page, ["minute 2", "minute 1", "minute 0"])
    assert await page.evaluate("sockets.length") == 1

    # Asleep: no timer runs, and the connection dies without a word.
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000") + 2)
    relay.go_silent()
    await alice.create_post("while asleep")
    await page.clock.set_system_time(await page.evaluate("Date.now() / 1000") + 3600)
    await page.evaluate("document.dispatchEvent(new Event('resume'))")
    await page.clock.run_for(200)
    await shows(page, ["while asleep", "minute 2", "minute 1", "minute 0"])
    assert await page.evaluate("sockets.length") == 2
