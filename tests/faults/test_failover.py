"""Sentinel and Cluster, with TLS and passwords."""

import asyncio

import pytest
from redis.crc import key_slot

from ..support.redis import PASSWORD, Cluster, Sentinels
from .rig import until


@pytest.fixture
def sentinels(tmp_path):
    with Sentinels(tmp_path) as servers:
        yield servers


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as servers:
        yield servers


async def test_a_sentinel_failover(sentinels, start_rig):
    rig = await start_rig(sentinels.url)
    sentinels.primary.stop()
    await rig.on_path("log")
    await rig.flows()
    await until(lambda: sentinels.primary_port() == sentinels.replica.port)
    await rig.verify()


async def test_a_sentinel_failover_from_a_primary_that_goes_on_answering(sentinels, start_rig):
    rig = await start_rig(sentinels.url)
    sentinels.sentinel.ask("SENTINEL", "FAILOVER", "feeds")
    await until(lambda: sentinels.primary_port() == sentinels.replica.port)
    await until(lambda: sentinels.replica.info("pubsubshard_channels"))
    await until(lambda: not sentinels.primary.info("pubsubshard_channels"))
    await rig.verify()


async def test_redis_stays_in_use_while_the_sentinels_are_frozen(sentinels, start_rig):
    rig = await start_rig(sentinels.url)
    sentinels.sentinel.freeze()
    await until(lambda: all("cannot ask" in node.output() for node in rig.nodes))
    await rig.verify()


@pytest.mark.parametrize("fail", ["stop", "freeze"])
async def test_a_cluster_failover(cluster, start_rig, fail):
    rig = await start_rig(cluster.url)
    assert all(server.ask("PUBSUB", "SHARDCHANNELS") for server in cluster.primaries)
    # The only one that the URL names.
    getattr(cluster.primaries[0], fail)()
    await rig.on_path("log")
    await rig.flows()
    await until(lambda: cluster.replica.info("role") == "master")
    await rig.verify()
    assert cluster.replica.ask("PUBSUB", "SHARDCHANNELS")


async def test_a_slot_migrates_key_by_key(cluster, start_rig):
    rig = await start_rig(cluster.url)
    await rig.metric_reaches(2, "cache_lookups_total", cache="timelines", result="hit")
    source, timeline = next(
        (server, key) for server in cluster.primaries for key in server.ask("KEYS", "*:ann")
    )
    target = next(server for server in cluster.primaries if server is not source)
    slot, target_id = key_slot(timeline), target.ask("CLUSTER", "MYID")

    def move(key):
        source.ask("MIGRATE", "127.0.0.1", target.port, key, 0, 10_000, "AUTH", PASSWORD)

    target.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", source.ask("CLUSTER", "MYID"))
    source.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
    # The timeline is now on one server, and its lane on the other.
    move(timeline)
    await rig.flows()
    while keys := source.ask("CLUSTER", "GETKEYSINSLOT", slot, 1):
        await asyncio.to_thread(move, keys[0])
    await rig.flows()
    for server in target, source:
        server.ask("CLUSTER", "SETSLOT", slot, "NODE", target_id)

    await rig.metric_reaches(2, "redis_link_breaks_total")
    await rig.verify()
    assert timeline in target.ask("PUBSUB", "SHARDCHANNELS")
