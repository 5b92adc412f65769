"""The search for vote rings among many honest votes, and the reversal of the one that is planted there.

Each size is a fresh database. The longest stall of the event loop is what a request would wait for, and it
should be the same at every size. With --cluster it runs on PostgreSQL.
"""

import asyncio
import itertools
import random
import resource
import sys
import time
from functools import partial

import uvloop
from feedline.content import ring_search, rings
from feedline.server.settings import Settings
from feedline.server.stores import open_store
from feedline.store import tables
from feedline.store.dialects import insert_many
from feedline.store.writer import Writer
from servers import Servers

SIZES = 200_000, 2_000_000
VOTES_AN_ITEM, VOTES_A_USER = 20, 40
RING = [f"ring{number}" for number in range(6)]
POST = "id", "author", "kind", "body", "media", "tags", "data", "created_at"
COMMENT = "post", "id", "author", "parent", "path", "body", "status", "listed", "created_at"


def add_threads(first, people, connection):
    """A hundred posts with four comments each. A few people write most, and a few cast most votes."""
    dice, posts, comments, votes = random.Random(first), [], [], []

    def someone():
        return f"user{int(people * dice.random() ** 3)}"

    for item in range(first, first + 500):
        planted, post = item < 60, item - item % 5
        author = RING[item % len(RING)] if planted else someone()
        if item == post:
            posts.append((item, author, "text", "x", "[]", "[]", "null", 0))
        else:
            comments.append((post, item, author, 0, "", "x", "live", True, 0))
        voters = [*RING, someone()] if planted else [someone() for _ in range(VOTES_AN_ITEM)]
        votes += [(post, item, voter, 1) for voter in voters]
    insert_many(connection, tables.posts, POST, posts)
    insert_many(connection, tables.comments, COMMENT, comments)
    insert_many(connection, tables.votes, ("post", "item", "voter", "value"), votes)


async def timed(work):
    """Its result, its seconds, and the longest stall in milliseconds."""
    task, ticks = asyncio.ensure_future(work), [time.perf_counter()]
    while not task.done():
        await asyncio.sleep(0.002)
        ticks.append(time.perf_counter())
    return task.result(), ticks[-1] - ticks[0], 1_000 * max(b - a for a, b in itertools.pairwise(ticks))


async def measure(servers, size):
    settings = Settings(data_dir=servers.folder, database=servers.environment.get("FEEDLINE_DATABASE"))
    async with open_store(settings) as database:
        writer = Writer(database, time.time, lambda head: None)
        for first in range(0, size // VOTES_AN_ITEM, 500):
            await database.write(partial(add_threads, first, size // VOTES_A_USER))
        _, seconds, stall = await timed(ring_search.search(database, writer, time.time))
        found = await database.read(rings.listed, None, tables.OPEN, 100)
        if [ring.members for ring in found] != [RING]:
            raise SystemExit(f"the search should find the planted ring alone, and found {found}")
        taken, reversal, _ = await timed(rings.reverse(writer, found[0].id))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{size:9,} votes: searched in {seconds:5.1f} s, longest stall {stall:3.0f} ms, peak {peak:.0f} MiB; "
        f"{taken} reversed in {reversal * 1_000:.0f} ms"
    )


if __name__ == "__main__":
    for size in SIZES:
        with Servers() as servers:
            if "--cluster" in sys.argv:
                servers.use_cluster()
            uvloop.run(measure(servers, size))
