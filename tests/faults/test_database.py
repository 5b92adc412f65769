"""PostgreSQL is restarted, down or frozen."""

import asyncio
import signal
import time

import pytest
from feedline.store.postgres import Postgres

from ..support.requests import refusal, send
from .proxy import Proxy
from .rig import until

# Several times what it takes, and still less than a statement's own timeout.
PROMPT_SECONDS = 20


async def test_restarted(rig, postgres):
    started = postgres.sql("SELECT pg_postmaster_start_time()")
    await asyncio.to_thread(postgres.stop, signal.SIGINT)
    await asyncio.to_thread(postgres.start)
    assert postgres.sql("SELECT pg_postmaster_start_time()") != started
    rig.pages_may_lag = True
    await rig.verify()


async def cache_some_pages(rig):
    """Those of people whom the traffic does not touch. Returns a function that fetches them from a node."""
    await rig.site.client("quinn").follow("quiet")
    post = await rig.site.client("quiet").create_post("still here")

    async def fetch(node):
        quinn = rig.site.client("quinn", url=node.url)
        pages = await quinn.home(), await quinn.posts_by("quiet")
        assert [page.items for page in pages] == [[post], [post]]
        assert await quinn.post(post.id) == post

    for node in rig.nodes:
        await rig.flows()
        await fetch(node)
    return fetch


@pytest.mark.parametrize(("fail", "recover"), [("stop", "start"), ("freeze", "thaw")])
async def test_while_it_is_down_writes_are_refused_and_cached_pages_served(rig, postgres, fail, recover):
    fetch_cached_pages = await cache_some_pages(rig)
    rig.pages_may_lag = True
    # A commit that the nodes have heard of, and have had no time to read.
    await rig.site.backend().publish("app:other", "last words")
    getattr(postgres, fail)()
    try:
        began = time.monotonic()
        for node in rig.nodes * 3:
            answer = await send(node.url, "POST", "/v1/posts", '{"body": "no"}', rig.site.token("eve"))
            assert (answer.status, answer.json["error"]["code"]) == (503, "unavailable")
            await fetch_cached_pages(node)
            assert (await send(node.url, "GET", "/readyz")).status == 200
        print(f"Six writes were refused in {time.monotonic() - began:.1f} s")
        assert time.monotonic() - began < PROMPT_SECONDS
        for listener in rig.listeners:
            assert (await listener.socket.command("unsubscribe", channel="app:none"))["ok"]
    finally:
        await asyncio.to_thread(getattr(postgres, recover))
    await rig.verify()


async def test_a_node_that_alone_is_cut_off_stops_serving_its_cache(start_rig, postgres, redis, stack):
    database, proxy = postgres.new_database(), await stack.enter_async_context(Proxy(postgres.port))
    rig = await start_rig(redis.url, database=database, second_database=proxy.before(database))
    steady, cut_off = rig.nodes
    await cache_some_pages(rig)
    rig.pages_may_lag = True

    async def refuses():
        await asyncio.sleep(0.1)
        answer = await send(cut_off.url, "GET", "/v1/users/quiet/posts", token=rig.site.token("quinn"))
        return answer.status == 503

    proxy.stall_after = lambda wire, data: 0
    await until(refuses)
    await rig.flows(steady)

    proxy.stall_after = lambda wire, data: None
    for wire in proxy.wires:
        wire.resume()
    await rig.verify()


async def test_connections_that_die_silently_are_replaced(start_rig, postgres, redis, stack):
    """As when a standby takes over the address: new connections work, and the old ones never answer."""
    proxy = await stack.enter_async_context(Proxy(postgres.port))
    rig = await start_rig(redis.url, database=proxy.before(postgres.new_database()))
    rig.pages_may_lag = True
    for wire in proxy.wires:
        wire.stall()
    began = time.monotonic()
    await rig.flows()
    assert rig.failures and time.monotonic() - began < PROMPT_SECONDS
    await rig.verify()


async def test_a_slow_statement_or_a_busy_node_is_no_outage(postgres, stack):
    database = Postgres(postgres.new_database())
    stack.push_async_callback(database.close)

    def work(connection):
        connection.exec_driver_sql("SELECT 1")
        time.sleep(3)
        return connection.exec_driver_sql("SELECT 'done' FROM pg_sleep(3.5)").scalar()

    assert await database.read(work) == "done"


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_a_post_made_after_a_block_that_the_node_never_read_is_not_served(site, postgres):
    ann, bob = site.client("ann"), site.client("bob")
    await ann.post((await bob.create_post("before")).id)
    await bob.block("ann")
    hidden = await bob.create_post("after")
    # As a request that began just before the block would have.
    await site.nodes[0].pages._memory.posts.get(int(hidden.id))
    postgres.stop()
    try:
        assert await refusal(ann.post(hidden.id)) == (503, "unavailable")
    finally:
        postgres.start()
