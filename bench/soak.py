"""Two nodes under a light, mixed load for half an hour. Fails if anything that they hold climbs.

The site stays one size: the people are the same throughout, each new post pushes out an old one, and the
log is kept for a minute. The nodes' caches are made small, and fill in a warm-up and the first third of the
run. After that, the median of each figure in the last third must not be above its median in the middle third.
A small leak can hide in memory that a node has free, so its live allocations are counted too.

The first argument, if any, is another length in minutes. Under 15, the dashboard's history is still filling.
"""

import asyncio
import random
import signal
import statistics
import sys
import time
from collections import Counter, defaultdict, deque
from contextlib import AsyncExitStack
from pathlib import Path

from feedline.store.tables import metadata
from servers import FEEDLINE, run_on_cluster

from tests.support.footprint import descriptors, resident_bytes
from tests.support.metrics import measure
from tests.support.site import SECRET, Site

PEOPLE = [f"person{number}" for number in range(40)]
# Few, since a node remembers the last 50,000 words that it has indexed.
WORDS = [f"word{number}" for number in range(500)]
COMMUNITIES = ["cats", "maps", "tea"]
POSTS, STREAMS, ACTIONS_A_SECOND, SAMPLE_SECONDS = 30, 40, 6, 10
# Counts wander with the load. Memory does not, so it is held more tightly.
SLACK_SHARE, SLACK_COUNT, SLACK_ROWS, SLACK_MEGABYTES = 0.15, 5, POSTS, 1
# In the default length, a leak of one allocation for each action that a node serves would pass this.
SLACK_BLOCKS = 3_000
WARM_UP_ACTIONS = 3_000


class Crowd:
    def __init__(self, site):
        self.done = Counter()
        self._site = site
        self._random = random.Random(1)
        self._backends = [site.backend(url=url) for url in site.urls]
        self._posts, self._streams = deque(), deque()
        self._position = None

    async def gather(self):
        for name in COMMUNITIES:
            await self._backends[0].put_community(name, title=name)
        for person in PEOPLE:
            client = self._backends[0].as_user(person)
            await client.follow(self._random.choice(COMMUNITIES), kind="community")
            # The first person becomes a celebrity.
            for author in {PEOPLE[0], *self._random.sample(PEOPLE, 5)} - {person}:
                await client.follow(author)
        for _ in range(POSTS):
            await self.post()
        for _ in range(STREAMS):
            await self.connect()

    async def warm_up(self):
        for url in self._site.urls:
            # A node keeps one copy of each of the last 4,096 names of channels, and of 1,024 shapes.
            socket = await self._site.socket(PEOPLE[0], url=url)
            for batch in range(5):
                for op in "subscribe", "unsubscribe":
                    await socket.command(op, channels=[f"user:{batch}-{n:012}" for n in range(500)])
            await socket.drop()
        # Opens all the connections to the database. Each then gathers its own prepared statements.
        await asyncio.gather(
            *(each.request("GET", f"/v1/users/{p}") for each in self._backends for p in PEOPLE)
        )
        for _ in range(WARM_UP_ACTIONS):
            await self.act()
        self.done.clear()

    async def act(self):
        weights = {self.post: 1, self.comment: 2, self.vote: 3, self.view: 2, self.page: 4, self.connect: 2}
        weights[self.mute] = 0.2
        (action,) = self._random.choices(list(weights), list(weights.values()))
        await action()
        self.done[action.__name__] += 1

    def _someone(self):
        return self._random.choice(self._backends).as_user(self._random.choice(PEOPLE))

    def _text(self):
        return " ".join(self._random.choices(WORDS, k=self._random.randrange(3, 120)))

    async def post(self):
        community = self._random.choice([None, *COMMUNITIES])
        post = await self._someone().create_post(self._text(), community=community, tags=["soak"])
        self._posts.append(post.id)
        if len(self._posts) > POSTS:
            await self._backends[1].delete_post(self._posts.popleft())

    async def comment(self):
        await self._someone().create_comment(self._random.choice(self._posts), self._text())

    async def vote(self):
        await self._someone().vote(self._random.choice(self._posts), self._random.choice([1, 1, 0, -1]))

    async def view(self):
        await self._someone().request("POST", f"/v1/posts/{self._random.choice(self._posts)}/views")

    async def mute(self):
        client, other = self._someone(), self._random.choice(PEOPLE)
        if other != client.acting_as:
            await client.mute(other)
            await client.unmute(other)

    async def page(self):
        client, sort = self._someone(), self._random.choice(["new", "hot"])
        pages = (
            client.home(sort=sort),
            client.posts_in(self._random.choice(COMMUNITIES), sort=sort),
            client.comments_on(self._random.choice(self._posts)),
        )
        self._position = (await self._random.choice(pages)).position

    async def connect(self):
        """One comes, resuming from the last page, and the oldest vanishes."""
        # A site of its own for each, so that this process keeps nothing of those that have gone.
        person, stack = self._random.choice(PEOPLE), AsyncExitStack()
        site = Site([self._site.url], stack)
        if self._random.random() < 0.2:
            stream = await site.event_stream(person, "home", self._position)
        else:
            stream = await site.socket(person, codec=self._random.choice(["json", "msgpack"]))
            post = self._posts[-1]
            for channel in "home", f"thread:{post}", f"counts:{post}":
                await stream.subscribe(channel, self._position)
        self._streams.append((stream, stack))
        if len(self._streams) > STREAMS:
            await self._drop()

    async def _drop(self):
        stream, stack = self._streams.popleft()
        self.done["messages received"] += len(stream.messages)
        await stack.aclose()

    async def leave(self):
        while self._streams:
            await self._drop()


async def sample(servers, urls):
    figures = {}
    for number, (node, url) in enumerate(zip(servers.nodes, urls, strict=True), 1):
        figures[f"node {number} MB"] = resident_bytes(node.pid) / 1e6
        figures[f"node {number} descriptors"] = descriptors(node.pid)
        figures[f"node {number} tasks"] = await measure(url, "feedline_tasks")
    figures["Redis MB"] = servers.redis.info("used_memory") / 1e6
    figures["Redis keys"] = servers.redis.ask("DBSIZE")
    figures["Redis channels"] = len(servers.redis.ask("PUBSUB", "SHARDCHANNELS"))
    counts = ", ".join(f"(SELECT count(*) FROM {table})" for table in metadata.tables)
    rows = await asyncio.to_thread(servers.postgres.sql, f"SELECT {counts}")
    return figures | {
        f"{name} rows": int(n) for name, n in zip(metadata.tables, rows.split("|"), strict=True)
    }


async def live_blocks(node):
    """The least of a few counts, since work that is under way only adds to them."""
    counts = []
    for _ in range(5):
        await asyncio.sleep(0.3)
        node.send_signal(signal.SIGUSR1)
        counts.append(int(await asyncio.to_thread(node.stdout.readline)))
    return min(counts)


def climbers(series):
    """Prints each figure's median in each third, and returns the names of those that climbed."""
    found = []
    for name, values in series.items():
        third = len(values) // 3
        first, middle, last = map(statistics.median, (values[:third], values[third:-third], values[-third:]))
        count = SLACK_ROWS if name.endswith("rows") else SLACK_COUNT
        slack = SLACK_MEGABYTES if name.endswith("MB") else count + SLACK_SHARE * middle
        if climbed := last > middle + slack:
            found.append(name)
        if last:
            print(f"{name:28}{first:10,.1f}{middle:10,.1f}{last:10,.1f}{'  climbs' * climbed}")
    return found


async def soak(servers, stack):
    seconds = 60 * float(sys.argv[1] if sys.argv[1:] else 30)
    servers.environment["FEEDLINE_SECRET"] = SECRET
    flags = "--retention-seconds", str(min(60, seconds / 8)), "--celebrity-threshold", "20"
    FEEDLINE[-1] = Path(__file__).with_name("soak_node.py")
    urls = [servers.start_node(*flags) for _ in range(2)]
    crowd = Crowd(Site(urls, stack))
    stack.push_async_callback(crowd.leave)
    await crowd.gather()
    await crowd.warm_up()

    series, blocks, began = defaultdict(list), [], time.monotonic()
    cpu_before = sum(servers.cpu_seconds().values()) + time.process_time()
    samples = max(10, round(seconds / SAMPLE_SECONDS))
    for number in range(1, samples + 1):
        while time.monotonic() < began + seconds * number / samples:
            await asyncio.gather(crowd.act(), asyncio.sleep(1 / ACTIONS_A_SECOND))
        for name, value in (await sample(servers, urls)).items():
            series[name].append(value)
        if number in (samples // 3, samples):
            blocks.append([await live_blocks(node) for node in servers.nodes])
        if number % (samples // 10) == 0:
            memory = " and ".join(f"{series[f'node {node} MB'][-1]:.1f}" for node in (1, 2))
            print(f"{(time.monotonic() - began) / 60:4.1f} minutes: the nodes hold {memory} MB", flush=True)

    cpu = sum(servers.cpu_seconds().values()) + time.process_time() - cpu_before
    print(
        f"\n{', '.join(f'{name} {n:,}' for name, n in crowd.done.items())}; {cpu / seconds:.0%} of a core\n"
    )
    print(f"{'median in each third':28}{'first':>10}{'middle':>10}{'last':>10}")
    found = climbers(series)
    print(f"\n{'at the end of a third':28}{'first':>10}{'last':>20}")
    for number, (before, after) in enumerate(zip(*blocks, strict=True), 1):
        name, climbed = f"node {number} live allocations", after > before + SLACK_BLOCKS
        print(f"{name:28}{before:10,}{after:20,}{'  climbs' * climbed}")
        found += [name] * climbed
    if found:
        raise SystemExit(f"These climbed: {', '.join(found)}")


if __name__ == "__main__":
    run_on_cluster(soak)
