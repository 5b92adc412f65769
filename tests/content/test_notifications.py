"""Who is notified, and what they can do with it."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from feedline.content import notification_rows, notifications
from feedline.fanout.bell import Bell
from feedline.store import tables
from feedline.store.dialects import insert_many
from feedline.store.writer import one_by_one
from sqlalchemy import select

from ..support.bell import WEBHOOK_SECRET, PushReceiver, excerpts, follow, rows_in, rung, told
from ..support.discussion import comment, community, moderate, vote
from ..support.nodes import run_feedline
from ..support.requests import listed, refusal
from ..support.site import until

DAY = 24 * 3600
on_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])
on_each_database = pytest.mark.parametrize("deployment", ["sqlite", "postgres"])
alone_and_on_redis = pytest.mark.parametrize("deployment", ["sqlite", "cluster"])


class Clock:
    def __init__(self, ahead=0):
        self.ahead = ahead

    def __call__(self):
        return time.time() + self.ahead


@on_each_database
async def test_followers_are_told_once_as_they_asked(start_site):
    site = await start_site(clock := Clock(-31 * DAY))
    await community(site, "news")
    ann, other = site.client("ann"), site.client("other")
    old, others = (await ann.create_post("old")).id, (await other.create_post("other's")).id
    await vote(site.client("long ago"), old)
    await comment(site.client("long ago"), old)
    clock.ahead = 0
    remark = await comment(ann, others)
    await vote(site.client("voter"), old)
    await vote(site.client("comment voter"), remark)
    await comment(site.client("replier"), old)
    await comment(site.client("comment replier"), others, parent=remark)
    for value in 1, 0:
        await vote(site.client("took it back"), old, value)
    await vote(site.client("elsewhere"), others)
    await comment(site.client("elsewhere"), others)

    engaged = ["voter", "comment voter", "replier", "comment replier"]
    distant = ["long ago", "took it back", "elsewhere"]
    for user in engaged + distant:
        await follow(site.client(user), "user:ann", "personalized")
    sources = "user:ann", "community:news", "tag:python"
    for source in sources:
        await follow(site.client(source), source)
        await follow(site.client("all three"), source)
    await follow(ann, "community:news")
    await follow(site.client("no bell"), "user:ann", "none")
    await follow(site.client("left"), "user:ann")
    await site.client("left").request("DELETE", "/v1/follows/user/ann")

    post = await ann.create_post("new", community="news", tags=["Python"])
    await follow(site.client("too late"), "user:ann")
    await rung(site)
    for status in "removed", "live":
        await moderate(site, "post", post.id, status)
    await rung(site)
    for user in [*engaged, *sources, "all three"]:
        assert await told(site, user) == ["new"], user
    for user in [*distant, "no bell", "left", "too late"]:
        assert await told(site, user) == [], user
    assert "new" not in await told(site, "ann")


@alone_and_on_redis
async def test_authors_hear_of_replies_and_acceptance_live_and_after_a_drop(site):
    ann, bob = site.client("ann"), site.client("bob")
    await bob.request("PUT", "/v1/users/bob", {"name": "Bob"})
    start = (await ann.request("GET", "/v1/notifications"))["position"]
    sockets = [await site.socket(user) for user in ("ann", "ann", "bob")]
    for socket in sockets:
        await socket.subscribe("notifications")

    question = (await ann.create_post("body", kind="question", title="Why?")).id
    await comment(ann, question, "to myself")
    answer = await comment(bob, question, "because " * 50)
    await comment(site.client("eve"), question, "to bob", parent=answer)
    for chosen in answer, None, answer:
        await ann.request("PUT", f"/v1/posts/{question}/accepted", {"comment_id": chosen})
    for status in "removed", "live":
        await rung(site)
        await moderate(site, "comment", answer, status)
    await comment(site.client("eve"), question, "last")
    await rung(site)

    page = (await ann.request("GET", "/v1/notifications"))["items"]
    assert page[1] | {"id": 0, "created_at": 0} == {
        "id": 0,
        "kind": "reply",
        "actor": {"id": "bob", "name": "Bob", "avatar": None},
        "post_id": question,
        "comment_id": answer,
        "community": None,
        "title": "Why?",
        "excerpt": "because " * 25,
        "created_at": 0,
        "read": False,
    }
    replayed = await site.event_stream("ann", "notifications", start)
    for stream in *sockets[:2], replayed:
        messages = await stream.take("notifications", 2)
        assert [(m["type"], m["data"]) for m in messages] == [("notification.created", n) for n in page[::-1]]
    resumed = await site.socket("ann")
    await resumed.subscribe("notifications", messages[0]["position"])
    assert excerpts(await resumed.take("notifications", 1)) == ["last"]

    bobs = [message["data"] for message in await sockets[2].take("notifications", 2)]
    assert [(each["kind"], each["actor"]["id"]) for each in bobs] == [("reply", "eve"), ("accepted", "ann")]
    assert await told(site, "bob") == ["to bob", "because " * 25]


@on_each_database
async def test_paging_marking_and_pruning(start_site, monkeypatch):
    monkeypatch.setattr(notifications, "_ROWS_A_STEP", 2)
    site = await start_site(clock := Clock(), public=True)
    bob, eve, node = site.client("bob", can="read"), site.client("eve"), site.nodes[0]
    for user in "bob", "eve":
        await follow(site.client(user), "user:ann")
    for number in range(9):
        await site.client("ann").create_post(str(number))
    await rung(site)
    ids = await listed(bob, "/v1/notifications", limit=2)
    assert await told(site, "bob") == list("012345678") and len(set(ids)) == 9

    async def mark(client=bob, **body):
        return (await client.request("PUT", "/v1/notifications/read", body))["unread"]

    assert [await mark(ids=[]), await mark(ids=[ids[1], "0"]), await mark(through=ids[4])] == [9, 8, 3]
    page = await bob.request("GET", "/v1/notifications", query={"limit": 5})
    assert [each["read"] for each in page["items"]] == [False, True, False, False, True]
    assert await mark() == 0 and len(await told(site, "eve")) == 9

    for bad in "x", "", "9" * 19, "1\n":
        assert await refusal(mark(through=bad)) == (400, "invalid_request")
    foreign = eve.request("GET", "/v1/notifications", query={"after": page["next"]})
    assert await refusal(foreign) == (400, "invalid_cursor")
    assert (await refusal(site.client().request("GET", "/v1/notifications")))[0] == 401
    assert (await refusal(site.event_stream(None, "notifications")))[0] == 401

    clock.ahead = 2 * DAY
    await site.client("ann").create_post("recent")
    await rung(site)
    await Bell(node.database, node.writer, Clock(31 * DAY), 0).tend(30)
    assert await told(site, "eve") == ["recent"]
    assert not await node.writer.submit(one_by_one(notifications.forget_user), "eve")
    assert await node.database.read(rows_in, tables.bell.notifications) == 1


@alone_and_on_redis
async def test_what_is_hidden_before_or_after_is_in_no_notification(start_site, aiohttp_server):
    receiver = PushReceiver()
    site = await receiver.start_site(start_site, aiohttp_server)
    receiver.status = 503
    bob, backend = site.client("bob"), site.backend()
    await community(site, "open")
    await community(site, "closing")
    await community(site, "club", "bob", "clubber", private=True)
    await follow(bob, "tag:t")
    own = (await bob.create_post("bob's")).id
    live = await site.socket("bob")
    start = await live.subscribe("notifications")

    async def post(author, body=None, community="open"):
        return (await site.client(author).create_post(body or author, community=community, tags=["t"])).id

    posts = {
        author: await post(author) for author in ("held", "removed", "deleted", "blocked", "blocker", "muted")
    }
    await post("closed", community="closing")
    await post("clubber", community="club")
    replies = {each: await comment(site.client(each), own, f"{each} reply") for each in posts}
    for author, each in posts.items():
        await comment(site.client("eve"), each, f"under {author}", parent=await comment(bob, each))
    before = excerpts(await live.take("notifications", 20))
    assert await told(site, "bob") == before
    await until(lambda: receiver.refused)

    for kind, ids in ("post", posts), ("comment", replies):
        await moderate(site, kind, ids["held"], "held")
        await moderate(site, kind, ids["removed"], "removed")
        await backend.request("DELETE", f"/v1/{kind}s/{ids['deleted']}")
    await bob.request("PUT", "/v1/blocks/blocked")
    await site.client("blocker").request("PUT", "/v1/blocks/bob")
    await bob.request("PUT", "/v1/mutes/muted")
    await community(site, "closing", private=True)
    await backend.request("DELETE", "/v1/communities/club/members/bob")

    for author in "blocked", "blocker", "muted":
        await post(author, "afterwards")
    await post("clubber", "afterwards", "club")
    await comment(site.client("muted"), own, "afterwards")
    await post("ann", "plain")
    await rung(site)
    receiver.status = 204

    replayed = await site.socket("bob")
    await replayed.subscribe("notifications", start)
    assert excerpts(await replayed.take("notifications", 1)) == await told(site, "bob") == ["plain"]
    assert excerpts(await live.take("notifications", 21)) == [*before, "plain"]
    await until(lambda: "plain" in receiver.pushed_to("bob"))
    assert receiver.pushed_to("bob") == ["plain"]
    logged = await site.nodes[0].database.read(lambda c: b"".join(c.scalars(select(tables.events.c.data))))
    assert b"under held" in logged
    assert not any(text in logged for text in (b'"excerpt":"deleted', b"deleted reply", b"under deleted"))

    await moderate(site, "post", posts["removed"], "live")
    await rung(site)
    assert await told(site, "bob") == ["removed", "under removed", "plain"]


@on_sqlite
async def test_history_rings_no_bell(site, tmp_path):
    await follow(site.client("bob"), "user:ann")
    lines = [
        {"type": "post", "foreign_id": "imported", "author": "ann", "body": "imported"},
        {
            "type": "comment",
            "foreign_id": "c",
            "post_id": "ext:imported",
            "author": "bob",
            "body": "imported",
        },
    ]
    (file := tmp_path / "archive.jsonl").write_text("\n".join(map(json.dumps, lines)))
    result = await asyncio.to_thread(run_feedline, "import", file, "--data-dir", tmp_path / "data")
    assert result.returncode == 0, result.stderr

    ann, now = site.backend("ann"), datetime.now(UTC)
    then = now - timedelta(hours=1)
    question = await ann.create_post("mirrored", kind="question", title="?", foreign_id="q", created_at=then)
    answer = await comment(site.backend("bob"), question.id, "mirrored", created_at=then.isoformat())
    await ann.request("PUT", f"/v1/posts/{question.id}/accepted", {"comment_id": answer})
    for post in "ext:imported", "ext:q":
        for status in "removed", "live":
            await moderate(site, "post", post, status)
    await ann.create_post("just now", foreign_id="n", created_at=now - timedelta(seconds=5))
    await rung(site)
    assert await told(site, "bob") == ["just now"]
    assert await told(site, "ann") == []


@on_sqlite
async def test_what_the_gate_holds_rings_when_it_is_let_through(start_site, aiohttp_server):
    # A gate that has no routes, and so gives no verdict.
    gate = await aiohttp_server(web.Application())
    site = await start_site(clock := Clock(), gate_url=str(gate.make_url("/")), webhook_secret=WEBHOOK_SECRET)
    await follow(site.client("bob"), "user:ann")
    allowed, blocked = [(await site.client("ann").create_post(body)).id for body in ("allowed", "blocked")]
    await rung(site)
    assert await told(site, "bob") == []

    clock.ahead = DAY
    await moderate(site, "post", blocked, "removed")
    await moderate(site, "post", allowed, "live")
    await rung(site)
    assert await told(site, "bob") == ["allowed"]


@on_sqlite
async def test_a_long_run_of_hidden_notifications_is_not_read_at_once(site, monkeypatch):
    ann = site.client("ann")
    post, start = (await ann.create_post("post")).id, (await ann.home()).position
    await comment(site.client("bob"), post, "old")
    await rung(site)

    def add_hidden(transaction, count):
        """They are of comments that do not exist."""
        seqs = [transaction.log("notification.created", [], b"{}").seq for _ in range(count)]
        rows = [(int(post), seq, "reply", "ann", seq, transaction.now(), False) for seq in seqs]
        table = tables.bell.notifications
        insert_many(transaction.connection, table, table.c.keys(), rows)

    await site.nodes[0].writer.submit(one_by_one(add_hidden), 2_999)
    assert await told(site, "ann") == ["old"]
    await comment(site.client("bob"), post, "new")
    await rung(site)
    assert await told(site, "ann") == ["new"]

    spans, replayed = [], notification_rows.replayed

    def noting_span(connection, user, first, last):
        spans.append(last - first)
        return replayed(connection, user, first, last)

    monkeypatch.setattr(notification_rows, "replayed", noting_span)
    socket = await site.socket("ann")
    await socket.subscribe("notifications", start)
    assert excerpts(await socket.take("notifications", 2)) == ["old", "new"]
    assert max(spans) < 1_000
