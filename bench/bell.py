"""100,000 followers with the bell on, and a kill -9 of every node half way through telling them.

On SQLite, then on two nodes with PostgreSQL and Redis. Meanwhile a small author keeps posting, and the times
to a follower's home and bell are set beside those from before the large post.
"""

import asyncio
import random
import statistics
import sys
import time
from contextlib import AsyncExitStack
from functools import partial

import uvloop
from feedline.store.opening import open_database
from feedline.store.tables.bell import announcements, notifications
from servers import Servers
from sqlalchemy import func, select, text

from tests.support.bell import add_fans, follow, rows_in

FOLLOWERS = 100_000
WINDOW_SECONDS = 30
SAMPLED = 200


async def small_posts(servers, urls, is_over):
    """For each post, the milliseconds until it is in a follower's home, and until their bell rings."""
    times = {"home": [], "notifications": []}
    async with servers.client(urls[0], "ann") as ann, servers.client(urls[-1], "bob") as bob:
        await follow(bob, "user:ann")
        streams = {channel: bob.subscribe(channel) for channel in times}
        events = {channel: aiter(stream) for channel, stream in streams.items()}

        async def arrival(channel):
            await anext(events[channel])
            return time.perf_counter()

        while not await is_over(len(times["home"])):
            arrivals = asyncio.gather(*map(arrival, times))
            await asyncio.gather(*(stream.connected.wait() for stream in streams.values()))
            await asyncio.sleep(random.uniform(0, 0.1))
            began = time.perf_counter()
            await ann.create_post("small")
            for own, arrived in zip(times.values(), await asyncio.wait_for(arrivals, 30), strict=True):
                own.append((arrived - began) * 1e3)
    return times


async def measure(servers, stack, place, nodes):
    def start_nodes():
        return [servers.start_node("--bell-window-seconds", str(WINDOW_SECONDS)) for _ in range(nodes)]

    urls = start_nodes()
    database = await open_database(place)
    stack.push_async_callback(database.close)
    fans = await database.write(partial(add_fans, source="user:star", count=FOLLOWERS))
    # As a celebrity's are, so that the post is not also pushed to each timeline.
    await database.write(lambda c: c.execute(text("INSERT INTO celebrities VALUES ('user:star')")))
    await database.write(
        lambda c: c.execute(text(f"INSERT INTO users (id, followers) VALUES ('star', {FOLLOWERS})"))
    )

    async def enough(posts):
        return posts == 100

    async def half_way(_):
        return time.monotonic() - began > WINDOW_SECONDS / 2

    quiet = await small_posts(servers, urls, enough)
    async with servers.client(urls[0], "star") as star:
        post, began = int((await star.create_post("big")).id), time.monotonic()
    busy = await small_posts(servers, urls, half_way)
    for node in servers.nodes:
        node.kill()
        node.wait()

    of_post = select(notifications.c.recipient).filter_by(post=post)
    at_kill = await database.read(lambda c: c.scalar(of_post.with_only_columns(func.count())))
    urls = start_nodes()
    while await database.read(rows_in, announcements):
        if time.monotonic() - began > 5 * WINDOW_SECONDS:
            sys.exit("FAILED: it never finished")
        await asyncio.sleep(0.1)
    seconds = time.monotonic() - began

    if not 0 < at_kill < FOLLOWERS:
        sys.exit(f"FAILED: the kill was not midway, but at {at_kill:,}")
    if sorted(await database.read(lambda c: c.scalars(of_post).all())) != fans:
        sys.exit("FAILED: not every follower has exactly one")
    for fan in [fans[at_kill - 1], fans[at_kill], *random.Random(0).sample(fans, SAMPLED)]:
        async with servers.client(urls[-1], fan) as client:
            page = await client.request("GET", "/v1/notifications")
        if [each["post_id"] for each in page["items"]] != [str(post)] or page["unread"] != 1:
            sys.exit(f"FAILED: the page of {fan} is wrong")

    print(f"{'A small post, in ms':<22}{'quiet':>8}{'ringing':>9}{'ratio':>8}")
    for channel in quiet:
        for name, figure in ("median", statistics.median), ("worst", max):
            before, during = figure(quiet[channel]), figure(busy[channel])
            print(f"{f'{channel}, {name}':<22}{before:8.1f}{during:9.1f}{during / before:7.2f}x")
    print(
        f"OK: killed at {at_kill:,}; each of {FOLLOWERS:,} has exactly one, "
        f"after {seconds:.1f} s of a {WINDOW_SECONDS} s window\n"
    )


async def main():
    for name, nodes in ("SQLite", 1), ("PostgreSQL and Redis", 2):
        print(name, flush=True)
        with Servers() as servers:
            if nodes > 1:
                servers.use_cluster()
            place = servers.postgres.url() if nodes > 1 else servers.folder / "feedline.db"
            async with AsyncExitStack() as stack:
                await measure(servers, stack, place, nodes)


if __name__ == "__main__":
    uvloop.run(main())
