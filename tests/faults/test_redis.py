"""A standalone Redis fails, in every way that we know of."""

import asyncio
import shutil

import pytest

from ..support.redis import Redis
from .proxy import Proxy
from .rig import until


async def test_flushed(rig, redis):
    restarts = await rig.metric("lane_restarts_total")
    redis.ask("FLUSHALL")
    redis.ask("SCRIPT", "FLUSH")
    await rig.metric_reaches(restarts + 8, "lane_restarts_total")
    await rig.verify()


async def test_killed(rig, redis):
    redis.stop()
    await rig.on_path("log")
    await rig.listen(rig.nodes[0])
    # Longer than a node waits to dial again, so it has been refused.
    for _ in range(4):
        await rig.flows()
    await rig.on_path("log")

    await asyncio.to_thread(redis.start)
    await rig.verify()
    for node in rig.nodes:
        assert node.output().count("the link to Redis is down") == node.output().count("Redis is back") > 0


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
async def test_frozen(start_rig, stack, tmp_path, secure):
    redis = stack.enter_context(Redis(tmp_path, secure=secure))
    rig = await start_rig(redis.url)
    redis.freeze()
    await rig.on_path("log")
    await rig.metric_reaches(2, "redis_link_breaks_total")
    await rig.listen(rig.nodes[0])
    await rig.flows()

    redis.thaw()
    await rig.verify()


async def test_restored_from_an_old_snapshot(rig, redis, tmp_path):
    await rig.metric_reaches(2, "cache_lookups_total", cache="timelines", result="hit")
    redis.ask("SET", "age", "old")
    redis.ask("SAVE")
    shutil.move(redis.folder / "dump.rdb", tmp_path)
    redis.ask("SET", "age", "new")
    await rig.flows()
    restarts = await rig.metric("lane_restarts_total")

    redis.stop()
    shutil.move(tmp_path / "dump.rdb", redis.folder)
    await asyncio.to_thread(redis.start)
    await rig.metric_reaches(2, "redis_link_breaks_total")
    await rig.verify()
    assert redis.ask("GET", "age") == b"old"
    # The old timelines were brought up to date, and not thrown away.
    assert await rig.metric("lane_restarts_total") == restarts


async def test_the_subscriber_link_is_silently_swallowed(start_rig, redis, stack):
    proxy = await stack.enter_async_context(Proxy(redis.port))
    rig = await start_rig(redis.url, second_redis=proxy.before(redis.url))
    deaf = rig.nodes[1]
    [wire for wire in proxy.wires if b"SSUBSCRIBE" in wire.sent][-1].stall()
    await rig.flows()
    await rig.metric_reaches(1, "redis_link_breaks_total", deaf)
    await rig.verify()
    assert "did not answer in time" in deaf.output()


async def test_a_lagging_node_is_cut_off(rig, redis):
    steady, lagging = rig.nodes
    socket = await rig.site.socket("ann", url=lagging.url, channels=["app:bulk"])
    await socket.subscribe("app:bulk")
    backend = rig.site.backend(url=steady.url)
    await backend.publish("app:bulk", [0, ""])
    await socket.take("app:bulk", 1)
    redis.ask("CONFIG", "SET", "client-output-buffer-limit", "pubsub 512kb 0 0")

    lagging.freeze()
    await rig.metric_reaches(8, "lanes_held", steady)
    sent = 1
    # The kernel's buffers fill first.
    while "output buffer limits" not in redis.output():
        assert sent < 1_000
        await backend.publish("app:bulk", [sent, "x" * 60_000])
        sent += 1
    lagging.thaw()

    await rig.metric_reaches(1, "redis_link_breaks_total", lagging)
    await rig.verify()
    assert [event["data"][0] for event in await socket.take("app:bulk", sent)] == list(range(sent))


async def test_out_of_memory(rig, redis):
    redis.ask("CONFIG", "SET", "maxmemory", 1)
    await rig.on_path("log")
    await rig.flows()
    await until(lambda: all("maxmemory" in node.output() for node in rig.nodes))

    redis.ask("CONFIG", "SET", "maxmemory", 0)
    await rig.verify()


@pytest.mark.parametrize("policy", ["allkeys-random", "volatile-random"])
async def test_evicting(rig, redis, policy):
    """Other keys keep pushing ours out: lanes and timelines one by one, or timelines alone."""
    restarts = await rig.metric("lane_restarts_total")
    misses = await rig.metric("cache_lookups_total", cache="timelines", result="miss")
    redis.ask("CONFIG", "SET", "maxmemory-policy", policy, "maxmemory", redis.info("used_memory") + 2_000_000)

    for number in range(200):
        redis.ask("SET", f"other:{number}", "x" * 200_000, "EX", 600)
        await asyncio.sleep(0.01)
    assert await rig.metric("cache_lookups_total", cache="timelines", result="miss") > misses
    assert policy == "volatile-random" or await rig.metric("lane_restarts_total") > restarts
    await rig.verify()
