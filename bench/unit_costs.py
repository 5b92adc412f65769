"""What one post and one home page cost on Redis and PostgreSQL: the inputs of docs/scaling.md.

1,000 people follow 200 of each other. All servers share one core, and the CPU of each is given. A post's
cost includes its fan-out into 200 cached timelines. Pages are checked to be full, and the last post to
have reached a follower's.
"""

import asyncio
import json
import random
import sys
import time
from collections import Counter

import aiohttp
import uvloop
from feedline.clients import sign_token
from servers import Servers
from wire import on_server_core

PEOPLE = [f"person{number}" for number in range(1_000)]
FOLLOWS, AT_ONCE = 200, 200


async def measure(servers, name, work, count, settle=None):
    turns, before, began = iter(range(count)), Counter(servers.cpu_seconds()), time.perf_counter()

    async def worker():
        for turn in turns:
            await work(turn)

    await asyncio.gather(*(worker() for _ in range(AT_ONCE)))
    if settle:
        await settle()
    rate, used = count / (time.perf_counter() - began), Counter(servers.cpu_seconds()) - before
    parts = ", ".join(f"{part} {seconds * 1e6 / count:.0f}" for part, seconds in used.items())
    print(f"{name:26}{rate:7,.0f}/s   µs of CPU each: {parts}")


async def main(servers, url, following):
    tokens = {person: {"Authorization": f"Bearer {sign_token(servers.secret, person)}"} for person in PEOPLE}
    async with aiohttp.ClientSession(
        url, connector=aiohttp.TCPConnector(limit=0), raise_for_status=True
    ) as http:

        async def post(turn, author=None):
            headers = tokens[author or PEOPLE[turn % len(PEOPLE)]]
            async with http.post("/v1/posts", json={"body": "word " * 30}, headers=headers) as answer:
                return (await answer.json())["id"]

        async def home(turn):
            async with http.get("/v1/home", headers=tokens[PEOPLE[turn % len(PEOPLE)]]) as answer:
                page = await answer.read()
            if page.count(b'"body"') != 20:
                sys.exit("FAILED: a page is not full")
            return page

        async def fanned_out():
            """A home hears of a post only once the relay has passed it."""
            async with http.get("/v1/events?channel=home", headers=tokens[PEOPLE[0]]) as stream:
                last = await post(0, following[PEOPLE[0]][0])
                while last.encode() not in await stream.content.readline():
                    pass
            if json.loads(await home(0))["items"][0]["id"] != last:
                sys.exit("FAILED: the last post is not on top")

        await measure(servers, "a post, nobody reading", post, 5_000, fanned_out)
        await measure(servers, "a home page, cold", home, len(PEOPLE))
        await measure(servers, "a home page, warm", home, 10_000)
        await measure(servers, "a post into 200 timelines", post, 5_000, fanned_out)


if __name__ == "__main__":
    chance = random.Random(1)
    following = {one: chance.sample([other for other in PEOPLE if other != one], FOLLOWS) for one in PEOPLE}
    with Servers() as servers:
        with on_server_core():
            servers.use_cluster()
            table = servers.folder / "follows.tsv"
            table.write_text("".join(f"{one}\t{other}\n" for one in PEOPLE for other in following[one]))
            servers.import_follows(table)
            servers.postgres.sql("VACUUM ANALYZE")
            url = servers.start_node()
        uvloop.run(main(servers, url, following))
