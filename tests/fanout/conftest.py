import asyncio
import struct

import pytest
from feedline.channels.lanes import Lanes
from feedline.fanout.shipment import Shipment
from feedline.server.settings import Settings
from feedline.store import log
from feedline.store.settings import cluster_id
from prometheus_client import REGISTRY
from redis import Redis

from ..support.site import until


@pytest.fixture
def deployment():
    return "cluster"


@pytest.fixture
def plain(redis):
    with Redis.from_url(redis.url) as client:
        yield client


class Inside:
    """What a site keeps in Redis."""

    def __init__(self, site, plain, lanes):
        self.site, self.plain, self.lanes = site, plain, lanes

    def key(self, user):
        return self.lanes.of(f"follower:{user}").prefix + f"follower:{user}"

    def ids(self, user):
        stored = self.plain.get(self.key(user))
        return stored and [str(post) for (post,) in struct.iter_unpack(">q", stored[16:])]

    def channels(self):
        """Those that carry content."""
        prefix = self.lanes.all[0].prefix.partition("{")[0]
        names = {name.decode().partition("}:")[2] for name in self.plain.pubsub_shardchannels(prefix + "*")}
        return names - {"marks", "commits", "probe", "standings"}

    async def settle(self):
        """Waits until every node has heard all commits by way of Redis."""
        head = await self.site.nodes[0].database.read(log.read_head)
        tails = [node.probe._tail for node in self.site.nodes]
        await until(lambda: all(tail.path == "redis" and tail.hub.position >= head for tail in tails))

    async def home(self, user, **query):
        """The ids on the first page, and whether the timeline was a `hit` or a `miss`."""
        await self.settle()
        before = lookups()
        page = await self.site.client(user).home(**query)
        return [post.id for post in page.items], "".join(
            key for key in before if lookups()[key] > before[key]
        )


def lookups():
    name = "feedline_cache_lookups_total"
    return {
        result: REGISTRY.get_sample_value(name, {"cache": "timelines", "result": result})
        for result in ("hit", "miss")
    }


@pytest.fixture
def look_inside(plain, monkeypatch):
    # On a busy machine, a probe in flight must not send a page to SQL.
    monkeypatch.setattr("feedline.feeds.home._RELAY_SECONDS", 0.5)

    async def look(site):
        return Inside(site, plain, Lanes(await site.nodes[0].database.read(cluster_id), Settings.lanes))

    return look


@pytest.fixture
async def inside(site, look_inside):
    return await look_inside(site)


@pytest.fixture
def relays_go(monkeypatch):
    """Clear it to hold back every relay."""
    go, add = asyncio.Event(), Shipment.add
    go.set()

    async def add_later(shipment, delivery):
        await go.wait()
        await add(shipment, delivery)

    monkeypatch.setattr(Shipment, "add", add_later)
    return go
