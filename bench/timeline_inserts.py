"""Timeline inserts for authors of 5,000 followers: the relay, beside pipelined ZADD and trim from redis-py.

All write to full timelines. The baseline is handed its keys, and so is "The insert", which is the relay's own
sending: it appends, trims and looks for listeners. "The relay" is the whole path, which first reads the log
and the followers from PostgreSQL. An author has one post in a round, so no two share an insert.
"""

import asyncio
import gc
import statistics
import sys
import time
from collections import Counter, defaultdict

from feedline.channels.lanes import Lanes
from feedline.channels.routing import to_followers
from feedline.content import follow_import, posts
from feedline.content.followers import Share
from feedline.content.items import Actor, Origin
from feedline.fanout.relay import Relay
from feedline.fanout.shipment import Shipment
from feedline.fanout.timelines import LENGTH, Timelines
from feedline.protocol.models import NewPost
from feedline.server.background import Background
from feedline.server.settings import Settings
from feedline.store import log
from feedline.store.opening import open_database
from feedline.store.redis.client import Command, Redis
from feedline.store.redis.url import RedisUrl
from feedline.store.writer import Writer
from servers import run_on_cluster

FOLLOWERS = 5_000
AUTHORS = [f"author{number}" for number in range(20)]
PEOPLE = [f"person{number}" for number in range(2 * FOLLOWERS)]
# Enough inserts into each timeline that the cost of trimming it is counted in full.
ROUNDS = 13
BASELINE_POSTS_A_ROUND = 2


class Meter:
    """Adds up the time, and the CPU of all processes."""

    def __init__(self, servers):
        self.servers, self.inserts, self.seconds = servers, 0, Counter()

    async def measure(self, work, inserts):
        before = Counter(self.servers.cpu_seconds(), Python=time.process_time(), clock=time.perf_counter())
        await work
        own = Counter(Python=time.process_time(), clock=time.perf_counter())
        self.seconds += own + Counter(self.servers.cpu_seconds()) - before
        self.inserts += inserts

    def report(self, name, entry_bytes):
        """Returns the microseconds for an insert, by the clock and of CPU."""
        each = {part: seconds * 1e6 / self.inserts for part, seconds in self.seconds.items()}
        clock = each.pop("clock")
        parts = ", ".join(f"{part} {cost:.2f}" for part, cost in sorted(each.items()))
        print(f"{name:14}{1e6 / clock:9,.0f} inserts/s {entry_bytes:6.1f} B an entry   µs of CPU: {parts}")
        return clock, sum(each.values())


class Feedline:
    """The parts of a node that a post passes through on its way to timelines."""

    def __init__(self, database, link):
        self.database, self.link = database, link
        self.lanes = Lanes("bench", Settings.lanes)
        self.writer = Writer(database, time.time, on_logged=lambda head: None)
        self.timelines = Timelines(database, link, self.lanes)
        self.posted = defaultdict(list)

    async def post(self, authors):
        creations = [
            posts.Creation.checked(Actor(author), NewPost(body="Hello"), Origin()) for author in authors
        ]
        for event in await asyncio.gather(*(self.writer.submit(posts.create, each) for each in creations)):
            self.posted[event.author].append(event.item)

    async def relay_all(self):
        head = str(await self.database.read(log.read_head)).encode()
        relay, background = Relay(self.database, self.link, self.lanes, for_followers=True), Background()
        relay.hold(self.lanes.all)
        background.start("the relay", relay.run)
        ask = [Command(lane.tag, ("HGET", lane.state, "through")) for lane in self.lanes.followers]
        async with asyncio.timeout(60):
            while set(await self.link.execute(ask)) != {head}:
                await asyncio.sleep(0.01)
        await background.stop()

    async def routed(self, authors):
        """Posts, and does the relay's reading. What it returns does the rest."""
        after = await self.database.read(log.read_head)
        await self.post(authors)
        events, _ = await self.database.read(log.read_after, after)
        share = Share(Settings.lanes, list(range(Settings.lanes)))
        deliveries = [delivery async for delivery in to_followers(self.database, events, share)]

        async def insert():
            shipment = Shipment(self.link, self.lanes, self.lanes.followers, after)
            for delivery in deliveries:
                await shipment.add(delivery)
            through = events[-1].position
            if set((await shipment.finish(through)).values()) != {str(through).encode()}:
                sys.exit("FAILED: Redis did not take a batch")

        return insert()

    async def read(self):
        return dict(zip(PEOPLE, await asyncio.gather(*map(self.timelines.read, PEOPLE)), strict=True))


async def sorted_sets(plain, keys, ids):
    for post in ids:
        pipeline = plain.pipeline(transaction=False)
        for key in keys:
            pipeline.zadd(key, {post: post >> 21})
            pipeline.zremrangebyrank(key, 0, -LENGTH - 1)
        pipeline.execute()


def bytes_an_entry(plain, keys):
    """Counts the key, and the room that is kept for growth, against only 500 entries."""
    return statistics.mean(plain.memory_usage(key, samples=0) for key in keys[:1_000]) / LENGTH


async def compare(servers, stack):
    database, link = await open_database(servers.postgres.url()), Redis(RedisUrl.parse(servers.redis.url))
    stack.push_async_callback(database.close)
    stack.push_async_callback(link.close)
    feedline, plain = Feedline(database, link), stack.enter_context(servers.redis.client())
    following = {person: AUTHORS[number % 2 :: 2] for number, person in enumerate(PEOPLE)}
    with follow_import.staged((person, each) for person in PEOPLE for each in following[person]) as (
        _,
        batches,
    ):
        await follow_import.load(feedline.writer, batches, lambda count: None)
    servers.postgres.sql("VACUUM ANALYZE")
    await feedline.relay_all()
    await feedline.read()
    await feedline.post(sorted(AUTHORS * (LENGTH // 10)))
    await feedline.relay_all()

    keys = [f"sorted:{person}" for person in PEOPLE[:FOLLOWERS]]
    old = sorted(post for author in AUTHORS[::2] for post in feedline.posted[author])
    plain.zadd("full", {post: post >> 21 for post in old})
    for key in keys:
        plain.copy("full", key)

    # As in a running node.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    ours, alone, theirs = Meter(servers), Meter(servers), Meter(servers)
    for _ in range(ROUNDS):
        await feedline.post(AUTHORS)
        await ours.measure(feedline.relay_all(), len(AUTHORS) * FOLLOWERS)
        await alone.measure(await feedline.routed(AUTHORS), len(AUTHORS) * FOLLOWERS)
        ids = [feedline.posted[author][-1] for author in AUTHORS[:BASELINE_POSTS_A_ROUND]]
        await theirs.measure(sorted_sets(plain, keys, ids), len(ids) * FOLLOWERS)

    timelines = list(plain.scan_iter("feedline:*:follower:*", 10_000))
    slow = theirs.report("ZADD and trim", bytes_an_entry(plain, keys))
    for name, meter in ("The insert", alone), ("The relay", ours):
        fast = meter.report(name, bytes_an_entry(plain, timelines))
        print(f"{'':14}{slow[0] / fast[0]:.1f}x as fast, and {slow[1] / fast[1]:.1f}x by CPU time")

    for person, timeline in (await feedline.read()).items():
        due = sorted(post for author in following[person] for post in feedline.posted[author])
        # Without `through`, it was rebuilt from SQL just now.
        if not timeline.through or timeline.newest.ids[-LENGTH:] != due[-LENGTH:]:
            sys.exit(f"FAILED: the timeline of {person} is wrong")
    inserts = ours.inserts + alone.inserts
    print(f"OK: after {inserts:,} inserts, each of {len(PEOPLE):,} timelines holds its newest {LENGTH}")


if __name__ == "__main__":
    run_on_cluster(compare)
