"""A node is killed in the middle of random voting."""

import asyncio
import random
import signal
from collections import Counter

import pytest
from feedline.clients import FeedlineError
from feedline.store import tables
from feedline.store.opening import open_database
from sqlalchemy import func, select

from .support.discussion import comment, shown_scores, thread, vote
from .support.nodes import NodeProcess
from .support.site import Site, until


@pytest.mark.parametrize("deployment", ["sqlite", "cluster"])
async def test_each_score_is_the_sum_of_its_votes_and_each_viewer_shows_it(
    tmp_path, backing, backing_flags, stack
):
    nodes = [stack.enter_context(NodeProcess(tmp_path, *backing_flags)) for _ in range(2 if backing else 1)]
    site = Site([node.url for node in nodes], stack)
    ann = site.client("ann")
    post = (await ann.create_post("thread")).id
    items, channel = [post, *[await comment(ann, post) for _ in range(5)]], f"thread:{post}"
    viewers = [await site.socket("viewer", url=node.url) for node in nodes]
    for viewer in viewers:
        start = await viewer.subscribe(channel)
    acknowledged, tries, stopping = {}, Counter(), asyncio.Event()

    async def keep_voting(voter):
        chance, clients = random.Random(voter), [site.client(voter, url=node.url) for node in nodes]
        while not stopping.is_set():
            item, value = chance.choice(items), chance.choice([1, 1, 0, -1])
            while True:
                try:
                    acknowledged[item, voter] = (await vote(chance.choice(clients), item, value))["value"]
                    tries["answered"] += 1
                    break
                except FeedlineError as error:
                    assert error.code == "unreachable"
                    tries["lost"] += 1
                    await asyncio.sleep(0.05)
            await asyncio.sleep(0.02)

    async with asyncio.TaskGroup() as group:
        for number in range(8):
            group.create_task(keep_voting(f"voter{number}"))
        await until(lambda: tries["answered"] > 100 and any(shown_scores(viewers[0].messages).values()))
        assert await asyncio.to_thread(nodes[0].stop, signal.SIGKILL) == -signal.SIGKILL
        await asyncio.to_thread(nodes[0].start)
        goal = tries["answered"] + 40
        await until(lambda: tries["answered"] > goal)
        stopping.set()
    assert tries["lost"]

    scores = {item: sum(value for (on, _), value in acknowledged.items() if on == item) for item in items}
    dropped, viewers[0] = viewers[0], await site.socket("viewer", url=nodes[0].url)
    await viewers[0].subscribe(channel, start)
    for viewer, earlier in zip(viewers, [dropped.messages, []], strict=False):
        await viewer.wait_for(lambda v=viewer, e=earlier: shown_scores(e + v.messages) == scores)

    async def pages_agree():
        shown = {each["id"]: each["counts"]["score"] for each in (await thread(ann, post))["items"]}
        return shown | {post: (await ann.post(post)).counts.score} == scores

    await until(pages_agree)
    for node in nodes:
        node.stop()
    database = await open_database(backing.get("database") or tmp_path / "data" / "feedline.db")
    stack.push_async_callback(database.close)
    votes = tables.votes.c
    sums = await database.read(
        lambda c: c.execute(select(votes.item, func.sum(votes.value)).group_by(votes.item)).all()
    )
    assert {str(item): total for item, total in sums} == scores
