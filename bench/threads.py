"""The first page of a thread of 100,000 comments, and of one 5,000 replies deep, beside one of 300.

cold     the first request that a newly started node gets; the worst of five starts
changed  the first request after a comment is added, when the page's outline must be built again
warm     nothing has changed

Every page is checked to be full. With --cluster it runs on Redis and PostgreSQL.
"""

import asyncio
import random
import sys
import time

import uvloop
from feedline.clients import Client, sign_token
from feedline.content import comments, posts, votes
from feedline.content.items import Actor, Origin
from feedline.fanout.counts import keep_counted
from feedline.protocol.models import NewPost
from feedline.server.settings import Settings
from feedline.server.stores import open_store
from feedline.store.writer import Writer
from orjson import loads
from servers import Servers

SORTS = "best", "top", "new", "old"
chance = random.Random(1)


def someone():
    return Actor(f"user{chance.randrange(20_000)}")


async def grow(writer, count, step, parent_among):
    """Writes through the server's own rules, which is much quicker than by HTTP."""
    creation = posts.Creation.checked(someone(), NewPost(body="thread"), Origin())
    post, ids = loads((await writer.submit(posts.create, creation)).data)["id"], []
    while len(ids) < count:
        batch = [
            comments.Creation(someone(), post, parent_among(ids), "word " * 30, Origin()) for _ in range(step)
        ]
        events = await asyncio.gather(*(writer.submit(comments.create, each) for each in batch))
        ids += [loads(event.data)["id"] for event in events]
    ballots = [votes.Ballot(someone(), popular(ids), chance.choice([1, 1, 1, -1])) for _ in range(count // 2)]
    await asyncio.gather(*(writer.submit(votes.cast, ballot) for ballot in ballots))
    return post


def popular(ids):
    """Early comments get most of the votes and replies."""
    return ids[int(len(ids) * chance.random() ** 3)]


def bushy(ids):
    return popular(ids) if ids and chance.random() < 0.7 else None


async def build(servers):
    database = servers.environment.get("FEEDLINE_DATABASE")
    async with open_store(Settings(data_dir=servers.folder, database=database)) as store:
        writer = Writer(store, time.time, lambda head: None)
        counting = asyncio.create_task(keep_counted(store, writer, time.time))
        threads = {
            "300 comments": (await grow(writer, 300, 10, bushy), 200),
            "100,000 comments": (await grow(writer, 100_000, 500, bushy), 200),
            "5,000 deep": (await grow(writer, 5_000, 1, lambda ids: ids[-1] if ids else None), 6),
        }
        await asyncio.sleep(0.5)
        counting.cancel()
        await writer.idle()
    return threads


def size_of(trees):
    return sum(1 + size_of(tree["replies"]) for tree in trees)


async def fetch(client, post, expected, sort):
    began = time.perf_counter()
    page = await client.request("GET", f"/v1/posts/{post}/comments", query={"sort": sort})
    elapsed = time.perf_counter() - began
    if size_of(page["items"]) < expected:
        raise SystemExit(f"a page held {size_of(page['items'])} comments, not {expected}")
    return elapsed * 1_000


def p99(times):
    return sorted(times)[len(times) * 99 // 100]


async def measure(servers, post, expected):
    cold, changed = [], []
    for start in range(5):
        url = servers.start_node()
        async with (
            Client(url, sign_token(servers.secret, "reader")) as reader,
            servers.client(url, "ann") as writer,
        ):
            cold.append(await fetch(reader, post, expected, SORTS[start % 4]))
            if start == 4:
                warm = [await fetch(reader, post, expected, "best") for _ in range(500)]
                for _ in range(30):
                    await writer.request("POST", f"/v1/posts/{post}/comments", {"body": "new"})
                    changed.append(await fetch(reader, post, expected, "best"))
                    # Slowly enough that the page is not hot, which would serve it while it is rebuilt.
                    await asyncio.sleep(changed[-1] / 100)
        servers.nodes[-1].terminate()
        servers.nodes[-1].wait()
    return {"cold": max(cold), "changed": p99(changed), "warm": p99(warm)}


async def main(servers):
    small = None
    for name, thread in (await build(servers)).items():
        times = await measure(servers, *thread)
        small = small or times
        print(
            f"{name:18}", *(f"{kind} {ms:5.1f} ms ({ms / small[kind]:.1f}x) " for kind, ms in times.items())
        )


if __name__ == "__main__":
    with Servers() as servers:
        if "--cluster" in sys.argv:
            servers.use_cluster()
        uvloop.run(main(servers))
