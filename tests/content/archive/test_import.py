"""Imports beside a running server."""

import asyncio
import json
import signal
import subprocess

import pytest
from feedline.clients import FeedlineError
from feedline.protocol.models import Counts
from feedline.store import tables
from sqlalchemy import select

from ...support.nodes import FEEDLINE, complaint, environment
from ...support.requests import refusal
from ...support.site import until
from ...support.sockets import summary
from .support import comment, post, vote

THEN = "2020-05-01T12:00:00+02:00"
both_databases = pytest.mark.parametrize("deployment", ["sqlite", "postgres"])


def bodies(page):
    return [item.body for item in page.items]


async def test_no_cache_stays_stale_and_each_subscription_gets_one_refresh(site, commands):
    readers = [site.client("bob", url=url) for url in site.urls]
    await readers[0].follow("ada")
    live = await site.client("ada").create_post("Live")

    async def shown(reader):
        home, top = await reader.home(), await reader.posts_by("ada", sort="top", limit=2)
        tree = await reader.request("GET", f"/v1/posts/{live.id}/comments")
        first = home.items[0]
        return bodies(home)[:3], bodies(top), len(tree["items"]), first.author.name, first.counts.score

    for reader in readers * 2:
        assert await shown(reader) == (["Live"], ["Live"], 0, None, 0)
    socket = await site.socket("bob")
    for channel in "home", "user:ada", f"counts:{live.id}":
        await socket.subscribe(channel)

    await commands.load(
        [
            {"type": "user", "id": "ada", "name": "Ada"},
            *(post(number, created_at=THEN) for number in range(2_500)),
            comment("c", live.id),
            vote("eve", -1, post_id=live.id),
            vote("eve", post_id=7),
        ]
    )
    for reader in readers * 2:
        assert await shown(reader) == (
            ["Live", "Post 2499", "Post 2498"],
            ["Post 7", "Post 2499"],
            1,
            "Ada",
            -1,
        )
    await socket.wait_for(lambda: socket.on(f"counts:{live.id}")[-1]["data"]["downs"] == 1)
    await site.client("ada").create_post("After")
    for channel in "home", "user:ada":
        assert summary(await socket.take(channel, 2)) == ["refresh", "After"]


@both_databases
async def test_a_hand_made_dump_with_integer_ids_that_posts_and_comments_share(site, commands):
    await commands.load(
        [
            vote(5, comment_id=1),
            vote(6, comment_id="ext:c1"),
            vote(5, -1, post_id=1),
            vote(5, comment_id=2),
            comment(1, 1, foreign_id="c1", parent_id=2, created_at="2019-01-01T00:00:00Z"),
            comment(2, 1, foreign_id="c2", status="deleted", body="Gone"),
            comment(3, 1, foreign_id="c3", status="deleted"),
            *(post(number, author=42, created_at=THEN) for number in (9, 10, 1)),
            post(2, author=42, created_at=THEN, anonymous_ups=40, views=3),
            {"type": "follow", "user": 5, "target": 42},
        ]
    )
    reader = site.client("5")
    assert bodies(await reader.home()) == ["Post 10", "Post 9", "Post 2", "Post 1"]
    assert bodies(await reader.home(sort="hot")) == ["Post 2", "Post 10", "Post 9", "Post 1"]
    first = await reader.request("GET", "/v1/posts/ext:1")
    assert (first["created_at"], first["counts"]["score"]) == ("2020-05-01T10:00:00Z", -1)
    (blank,) = (await reader.request("GET", "/v1/posts/ext:1/comments"))["items"]
    (reply,) = blank["replies"]
    assert (blank["deleted"], reply["path"], reply["counts"]["ups"]) == (True, [blank["id"]], 2)
    assert b"Gone" not in (await commands.export()).read_bytes()
    revival = site.backend().request("POST", "/v1/posts/ext:1/comments", {"body": "Back", "foreign_id": "c2"})
    assert await refusal(revival) == (409, "conflict")


@both_databases
async def test_what_is_there_stays_and_what_contradicts_it_is_refused(site, commands):
    backend, eve = site.backend("ada"), site.client("eve")
    await backend.request("PUT", "/v1/communities/club", {})
    await backend.update_user("ada", name="Now")
    await backend.block("bob")
    await backend.create_post("Now", foreign_id="1")
    await eve.request("PUT", "/v1/votes/ext:1", {"value": -1})

    for record, cause in [
        (post(1, author="max"), "the database has another post with the foreign_id '1'"),
        (comment(1, 2), "the database has another post with the foreign_id '1'"),
        (
            {"type": "community", "name": "club", "private": True},
            "the community 'club' is private in the file",
        ),
    ]:
        assert f"line 2: {cause}" in complaint(
            await commands.run("import", commands.file_of([post(2), record]))
        )
    assert bodies(await eve.posts_by("ada")) == ["Now"]

    follow = {"type": "follow", "user": "bob", "target": "ada"}
    records = [{"type": "user", "id": "ada", "name": "Then"}, post(1, community="club"), follow]
    assert await commands.load([*records, vote("eve", post_id=1), vote("max", post_id=1)]) == {
        "user": (0, 1, 0),
        "follow": (0, 0, 1),
        "post": (0, 1, 0),
        "vote": (1, 1, 0),
    }
    kept = await eve.post("ext:1")
    assert (kept.body, kept.author.name, kept.counts.ups, kept.counts.downs) == ("Now", "Now", 1, 1)
    assert (await eve.request("GET", "/v1/communities/club/posts"))["items"] == []


@pytest.mark.parametrize(("deployment", "stop"), [("sqlite", signal.SIGKILL), ("postgres", signal.SIGTERM)])
async def test_an_interrupted_import_is_finished_by_the_next_while_the_server_writes(site, commands, stop):
    size, reader = 6_000, site.client("eve")
    records = [post("p"), *(comment(n, "p", parent_id=n - 1 if n % 3 else None) for n in range(size))]
    path = commands.file_of(records + [vote(n, post_id="p") for n in range(size)])
    socket = await site.socket("eve")
    await socket.subscribe("user:ada")

    async def counts():
        try:
            return (await reader.post("ext:p")).counts
        except FeedlineError:
            return Counts()

    def has_begun():
        # Counts would tell too late.
        return site.nodes[0].database.read(lambda c: c.scalar(select(tables.comments.c.id).limit(1)))

    # As a script starts it in the background.
    command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *FEEDLINE, "import", path, *commands.flags]
    with subprocess.Popen(command, env=environment()) as process:
        await until(has_begun, 60)
        process.send_signal(stop)
        assert await asyncio.to_thread(process.wait) != 0
    if stop == signal.SIGTERM:
        assert summary(await socket.take("user:ada", 1)) == ["refresh"]

    second, own = asyncio.create_task(commands.load(path)), 0
    backend = site.backend()
    while not second.done():
        backend.acting_as = f"live{(own := own + 1)}"
        await backend.request("PUT", "/v1/votes/ext:p", {"value": -1})
        await asyncio.wait([second], timeout=0.01)
    (added, known, _), votes = second.result()["comment"], second.result()["vote"]
    assert known and votes[0] and added + known == size

    async def all_counted():
        found = await counts()
        return (found.ups, found.downs, found.comments) == (size, own, size)

    await until(all_counted)
    assert bodies(await reader.posts_by("ada")) == ["Post p"]
    assert len((await commands.export()).read_text().splitlines()) == 2 + 2 * size + own


@both_databases
async def test_an_export_is_one_snapshot_and_holds_up_no_writer(site, commands):
    await commands.load([post(number) for number in range(1_500)])
    # A pipe that nobody reads stops the export among the posts.
    command = [*FEEDLINE, "export", "-", *commands.flags]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as process:
        header = json.loads(await asyncio.to_thread(process.stdout.readline))
        ada = site.client("ada")
        await ada.delete_post("ext:1499")
        late = await ada.create_post("Late")
        await ada.request("PUT", f"/v1/votes/{late.id}", {"value": 1})
        assert process.poll() is None
        records = map(json.loads, (await asyncio.to_thread(process.stdout.read)).splitlines())
    assert header == {"type": "archive", "version": 1, "records": 1_500}
    assert [record["body"] for record in records] == [f"Post {number}" for number in range(1_500)]


def test_a_dash_is_standard_input(tmp_path):
    command = [*FEEDLINE, "import", "-", "--data-dir", tmp_path]
    done = subprocess.run(command, env=environment(), input=json.dumps(post(1)).encode(), capture_output=True)
    assert done.stdout.split()[-4:] == [b"post", b"1", b"0", b"0"], done.stderr
