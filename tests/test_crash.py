"""A node is killed under steady posting, and started again."""

import asyncio
import itertools
import signal

from feedline.clients import FeedlineError

from .support.nodes import NodeProcess
from .support.site import Site, until

AUTHORS = ["bob", "cy", "dee"]
KILLS = 2


async def test_clients_resume_after_a_kill_and_nothing_acknowledged_is_lost(tmp_path, backing_flags, stack):
    node = stack.enter_context(NodeProcess(tmp_path, *backing_flags, "--celebrity-threshold", 2))
    site = Site([node.url], stack)
    ann = site.client("ann")
    for author in AUTHORS:
        await ann.follow(author)
    await site.client("fan").follow("bob")
    start = (await ann.home()).position
    acknowledged, retried, stopping = [], set(), asyncio.Event()

    async def keep_posting(author):
        client = site.client(author)
        for body in (f"{author} {number}" for number in itertools.count()):
            while True:
                try:
                    acknowledged.append((await client.create_post(body, idempotency_key=body)).body)
                    break
                except FeedlineError as error:
                    assert error.code == "unreachable"
                    retried.add(body)
                    await asyncio.sleep(0.02)
            if stopping.is_set():
                return

    async def read(client, channel, events):
        async for event in client.subscribe(channel, since=start):
            assert event.type == "post.created"
            events.append(event.data["body"])
            if events[-1] == "sentinel":
                return

    home, profile, everything = [], [], []
    async with asyncio.TaskGroup() as group:
        group.create_task(read(ann, "home", home))
        group.create_task(read(ann, "user:bob", profile))
        group.create_task(read(site.backend(), "all", everything))
        posters = [group.create_task(keep_posting(author)) for author in AUTHORS]

        async def until_all_are_live():
            goal = len(acknowledged) + 60
            await until(lambda: profile and min(len(home), len(everything)) >= goal)

        for _ in range(KILLS):
            await until_all_are_live()
            assert await asyncio.to_thread(node.stop, signal.SIGKILL) == -signal.SIGKILL
            await asyncio.to_thread(node.start)
        await until_all_are_live()
        stopping.set()
        await asyncio.wait(posters)
        acknowledged.append((await site.client("bob").create_post("sentinel")).body)

    assert len(retried) >= KILLS * len(AUTHORS)
    assert sorted(home) == sorted(acknowledged)
    assert everything == home
    assert profile == [body for body in home if body.startswith(("bob", "sentinel"))]
    assert [post.body async for post in ann.home(limit=100)] == home[::-1]
