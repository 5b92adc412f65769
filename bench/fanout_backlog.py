"""An account just under the celebrity threshold posts twenty at once. How late is a small account's post?

Two nodes. Every follower has a cached timeline. The small post is sent once the twenty are committed, so
it stands behind all of their fan-out. A comment on a thread is sent with it. Each must land within a second.
"""

import asyncio
import statistics
import sys
import time
from collections import defaultdict

from audience import Audience, for_each
from servers import run_on_cluster

FOLLOWERS = [f"person{number}" for number in range(9_999)]
CONNECTED = 100
ROUNDS, BURST = 15, 20


async def compare(servers, stack):
    table = servers.folder / "follows.txt"
    table.write_text("".join(f"{person} large\n" for person in FOLLOWERS) + "friend small\n")
    servers.import_follows(table)
    urls = [servers.start_node() for _ in range(2)]

    async def client(user, node=0):
        return await stack.enter_async_context(servers.client(urls[node], user))

    readers = [await client(None, node) for node in range(2)]

    def home(person):
        return readers[hash(person) % 2].as_user(person).home()

    await for_each(home, FOLLOWERS)
    topic = (await readers[0].as_user("asker").create_post("Hello")).id
    crowd, watchers = Audience(), {name: Audience() for name in ("home", "user:small", f"thread:{topic}")}
    for number, person in enumerate(FOLLOWERS[:CONNECTED]):
        await crowd.add(await client(person, number % 2), "home")
    for channel, audience in watchers.items():
        await audience.add(await client("friend", 1), channel)
    large, small = await client("large"), await client("small")

    many, few, delays = [], defaultdict(list), defaultdict(list)
    for burst in [0, BURST] * ROUNDS:
        started = time.perf_counter()
        many += sorted(
            post.id for post in await asyncio.gather(*(large.create_post("Hello") for _ in range(burst)))
        )
        began = time.perf_counter()
        post, comment = await asyncio.gather(small.create_post("Hello"), small.create_comment(topic, "Hello"))
        for channel, audience in watchers.items():
            few[channel].append((comment if channel.startswith("thread:") else post).id)
            delays[channel, burst].append((await audience.landed(few[channel][-1]) - began) * 1e3)
        if burst:
            delays["burst"].append((await crowd.landed(many[-1]) - started) * 1e3)

    with servers.redis.client() as redis:
        print(f"{sum(1 for _ in redis.scan_iter('*:follower:*', 10_000)):,} cached timelines")
    print(f"{'Small post on':14}{'quiet ms':>10}{'behind ms':>11}{'ratio':>8}{'worst ms':>10}")
    for channel, audience in watchers.items():
        quiet, behind = (statistics.median(delays[channel, burst]) for burst in (0, BURST))
        worst = max(delays[channel, BURST])
        print(f"{channel.partition(':')[0]:14}{quiet:10.1f}{behind:11.1f}{behind / quiet:7.1f}x{worst:10.1f}")
        audience.check(few[channel])
    print(f"The twenty reach every socket in {statistics.median(delays['burst']):.0f} ms")

    crowd.check(many)
    for page in (await for_each(home, FOLLOWERS[::20])).values():
        if [post.id for post in page.items] != many[:-21:-1]:
            sys.exit("FAILED: a follower's page is wrong")
    if max(max(delays[channel, BURST]) for channel in watchers) > 1_000:
        sys.exit("FAILED: a small account's post or a comment was more than a second late")
    print("OK: each socket got exactly its posts, in order, and the pages of one follower in twenty agree")


if __name__ == "__main__":
    run_on_cluster(compare)
