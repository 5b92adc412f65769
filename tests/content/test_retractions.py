"""Text that is in too many events for one write leaves replay at once, and the log in steps."""

import pytest
from feedline.content import erasure, retractions, traces
from feedline.store import tables
from sqlalchemy import select

from ..support.bell import rung
from ..support.discussion import comment, moderate
from ..support.jobs import unschedule
from .test_deletion import SECRET


@pytest.fixture
async def site(start_site, monkeypatch):
    """With tiny steps, and no job that finishes them unasked."""
    monkeypatch.setattr(retractions, "_EVENTS_A_STEP", 3)
    monkeypatch.setattr(retractions, "_COMMENTS_A_STEP", 2)
    monkeypatch.setattr(erasure, "_EVENTS_A_STEP", 3)
    unschedule(monkeypatch, "deletions")
    return await start_site()


def quoting(connection, text=SECRET):
    return sum(text.encode() in data for data in connection.scalars(select(tables.events.c.data)))


async def test_retracted_text_is_not_replayed_while_it_leaves_the_log(site):
    node, ann, bob = site.nodes[0], site.client("ann"), site.client("bob")
    start = (await ann.home()).position
    post = (await ann.create_post("0", title=SECRET)).id
    for number in range(1, 7):
        await ann.request("PATCH", f"/v1/posts/{post}", {"body": f"{number}"})
    remarks = [await comment(bob, post, "harmless") for _ in range(5)]
    for number in range(4):
        await bob.request("PATCH", f"/v1/comments/{remarks[1]}", {"body": f"harmless {number}"})
    await rung(site)
    assert await node.database.read(quoting) == 12

    await moderate(site, "post", post, "removed")
    await site.backend().request("PATCH", f"/v1/posts/{post}", {"title": "cleaned"})
    await moderate(site, "post", post, "live")
    await comment(bob, post, "sentinel")
    assert await node.database.read(quoting) >= 6

    socket = await site.socket("ann")
    for channel in f"thread:{post}", "notifications":
        await socket.subscribe(channel, start)
        await socket.wait_for(lambda channel=channel: "sentinel" in str(socket.on(channel)))
        assert "cleaned" in str(socket.on(channel))
    assert SECRET not in str(socket.messages)
    assert str(socket.messages).count("harmless") == 9

    cleaned = await node.database.read(quoting, "cleaned")
    await traces.finish_all(node.database, node.writer)
    assert [await node.database.read(quoting, each) for each in (SECRET, "harmless")] == [0, 9]
    assert await node.database.read(quoting, "cleaned") == cleaned


async def test_an_erased_users_names_and_followers_go_in_steps(site, monkeypatch):
    monkeypatch.setattr(erasure, "_RELATIONS_A_STEP", 2)
    node, left = site.nodes[0], []
    for number in range(7):
        await site.backend().update_user("ann", name=f"{SECRET} {number}")
        await site.backend(f"fan{number}").follow("ann")

    class Watching:
        async def submit(self, rule, request):
            left.append(await node.database.read(quoting))
            return await node.writer.submit(rule, request)

    await erasure.erase(Watching(), "ann")
    assert (left[-3:], await node.database.read(quoting)) == ([7, 4, 1], 0)
    assert (await site.backend().request("GET", "/v1/users/ann/followers"))["items"] == []
