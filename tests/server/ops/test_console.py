"""The routes under /v1/ops/ and the `ops` channel."""

import asyncio
import re
import socket

import pytest
from feedline.fanout import counts
from feedline.server.ops.meter import quantile
from feedline.store import log

from ...support.nodes import NodeProcess
from ...support.redis import Redis
from ...support.requests import refusal, send
from ...support.site import Site, until
from .support import connections_of, stats_where

on_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])


@on_sqlite
async def test_every_route_and_the_channel_need_the_ops_scope(site):
    paths = (await send(site.url, "GET", "/openapi.json")).json["paths"]
    calls = [(method.upper(), path) for path in paths if "/ops/" in path for method in paths[path]]
    assert len(calls) == 8
    for method, path in calls:
        body = '{"followers": 5}' if method == "PUT" else None
        for token, status in (None, 401), (site.token("ann"), 403), (site.token("app", scope="backend"), 403):
            assert (await send(site.url, method, re.sub(r"{\w+}", "x", path), body, token)).status == status

    ann = await site.socket("ann", scope="backend")
    assert (await ann.command("subscribe", channel="ops"))["error"]["code"] == "forbidden"


@on_sqlite
async def test_a_watcher_whose_new_token_lacks_the_scope_is_unsubscribed(site):
    watcher = await site.socket("olga", scope="ops")
    await watcher.subscribe("ops")
    await watcher.command("hello", token=site.token("olga"))
    await watcher.wait_for(lambda: [each for each in watcher.on("ops") if each["type"] == "unsubscribed"])


async def test_any_node_shows_the_whole_cluster_live(site, operator):
    readers = [await site.socket(f"reader{number}") for number in range(4)]
    for reader in readers:
        await reader.subscribe("user:ann")
    await readers[0].subscribe("home")
    watcher = await site.socket("olga", scope="ops")
    await watcher.subscribe("ops")
    await site.client("ann").create_post("hello")

    def shown(kind, condition):
        return [m["data"] for m in watcher.on("ops") if m["type"] == kind and condition(m["data"])]

    [stats, *_] = await watcher.wait_for(
        lambda: shown("stats", lambda s: s["connections"] == 5 and s["figures"]["deliveries_per_second"] > 1)
    )
    assert sorted(node["connections"] for node in stats["nodes"]) == ([2, 3] if site.urls[1:] else [5])
    assert 0 < stats["figures"]["latency_p50_seconds"] <= stats["figures"]["latency_p99_seconds"] < 10
    assert stats["figures"]["memory_bytes"] > 20e6
    [survey, *_] = await watcher.wait_for(
        lambda: shown("survey", lambda s: s["channels"] and s["channels"][0]["deliveries_per_second"])
    )
    assert [(row["channel"], row["subscribers"]) for row in survey["channels"]] == [
        ("user:ann", 4),
        ("home", 1),
    ]
    assert not any(reader.on("ops") for reader in readers)

    async def history_shows_the_rise():
        first, *later = (await operator.request("GET", "/v1/ops/history"))["items"]
        return (first["connections"], later[-1]["connections"]) == (0, 5)

    await until(history_shows_the_rise)


async def test_a_user_is_found_and_disconnected_on_every_node_and_nothing_is_logged(start_site):
    site = await start_site(probe_seconds=600)
    # A node logs probes until one has come by its usual path.
    path = "redis" if site.nodes[0].settings.redis else "log"
    await until(lambda: all(node.probe.is_fresh and node.probe.path == path for node in site.nodes))
    operator, user = site.client("olga", scope="ops"), "a/b <ü>"
    one, two, other = await site.socket(user), await site.socket(user), await site.socket("bob")
    position = await one.subscribe("home")
    stream = await site.event_stream(user, "user:bob")
    head = await site.nodes[0].database.read(log.read_head)

    found = await operator.request("GET", connections_of(user))
    assert (found["count"], found["silent_nodes"]) == (3, [])
    assert len({item["node"] for item in found["items"]}) == len(site.urls)
    assert sorted(
        (item["kind"], [s["channel"] for s in item["subscriptions"]]) for item in found["items"]
    ) == [
        ("sse", ["user:bob"]),
        ("websocket", []),
        ("websocket", ["home"]),
    ]
    assert position in str(found)

    assert (await operator.request("DELETE", connections_of(user)))["count"] == 3
    assert [await each.closed() for each in (one, two, stream)] == [4200] * 3
    await operator.request("DELETE", connections_of("bob"), query={"reconnect": "true"})
    assert await other.closed() == 4000
    assert await site.nodes[0].database.read(log.read_head) == head


@on_sqlite
async def test_a_reader_that_has_stopped_is_listed_with_its_lag(site, operator):
    stuck, steady = [
        await site.socket(name, channels=["app:big"], compression=None) for name in ("stuck", "ok")
    ]
    for each in stuck, steady:
        await each.subscribe("app:big")
    stuck.connection.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    stuck.connection.transport.pause_reading()
    backend = site.backend()

    async def lagging():
        await backend.publish("app:big", "x" * 200_000)
        readers = (await operator.request("GET", "/v1/ops/survey"))["slow_readers"]
        return [reader for reader in readers if reader["subscriptions"][0]["lag_events"] > 5]

    [reader] = await until(lagging)
    assert reader["user"] == "stuck" and reader["backlog_bytes"] > 60_000
    assert not reader["subscriptions"][0]["live"]


async def test_the_threshold_moves_for_every_node(site, operator):
    await site.client("bob").follow("ann")
    for wrong in 0, "many", 1.5:
        call = operator.request("PUT", "/v1/ops/celebrity-threshold", {"followers": wrong})
        assert await refusal(call) == (400, "invalid_request")
    await operator.request("PUT", "/v1/ops/celebrity-threshold", {"followers": 1})

    for url in site.urls:
        stats = await site.client("olga", scope="ops", url=url).request("GET", "/v1/ops/stats")
        assert stats["celebrity_threshold"] == 1
    before = await site.nodes[0].database.read(log.read_head)
    await site.client("ann").create_post("famous")
    events, _ = await site.nodes[0].database.read(log.read_after, before)
    assert "celebrity.changed" in [event.type for event in events]


@on_sqlite
async def test_score_lag_and_cache_hits_are_shown(site, operator, monkeypatch):
    # Votes are counted too quickly for a reading to catch one waiting.
    counts.LAG.set(2.5)
    monkeypatch.setattr(counts.LAG, "set", lambda seconds: None)
    ann = site.client("ann")
    await ann.create_post("hello")
    for _ in range(3):
        await ann.home()
    stats = await stats_where(operator, lambda stats: stats["figures"]["cache_hit_ratio"])
    assert stats["figures"]["cache_hit_ratio"] < 1 and stats["figures"]["score_lag_seconds"] == 2.5


def test_quantiles_are_read_from_buckets():
    assert quantile(0.5, []) is quantile(0.5, [0] * 15) is None
    assert quantile(0.5, [0, 10, *[0] * 13]) == 0.0015
    assert quantile(0.99, [90, 0, 0, 10, *[0] * 11]) == 0.0095
    assert quantile(0.99, [1, *[0] * 13, 1]) == 30


@pytest.mark.parametrize("with_redis", [False, True], ids=["no Redis", "Redis down"])
async def test_it_needs_no_redis_and_names_a_node_that_is_silent(with_redis, postgres, tmp_path, stack):
    flags = ["--database", postgres.new_database()]
    if with_redis:
        flags += "--redis", (redis := stack.enter_context(Redis(tmp_path))).url
    here, there = [stack.enter_context(NodeProcess(tmp_path, *flags)) for _ in range(2)]
    if with_redis:
        redis.stop()
    site = Site([here.url], stack)
    operator, ann = site.client("olga", scope="ops"), await site.socket("ann", url=there.url)

    stats = await stats_where(
        operator, lambda s: [n["path"] for n in s["nodes"]] == ["log"] * 2 and s["connections"]
    )
    [their_id] = [node["id"] for node in stats["nodes"] if node["connections"]]
    assert (await operator.request("DELETE", connections_of("ann")))["count"] == 1
    assert await ann.closed() == 4200

    await asyncio.to_thread(there.freeze)
    assert (await operator.request("GET", connections_of("ann")))["silent_nodes"] == [their_id]


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_without_the_database_a_node_still_shows_itself(site, operator, postgres, backing):
    await site.socket("ann")
    name = backing["database"].rpartition("/")[2]
    postgres.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
    stats = await stats_where(operator, lambda stats: stats["partial"])
    assert (stats["connections"], len(stats["nodes"])) == (1, 1)
