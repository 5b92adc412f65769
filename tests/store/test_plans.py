"""The work that SQLite does for a request, counted in its own steps, must not grow with the data."""

from contextlib import closing

import pytest
from feedline.content.archive.comments import Comment
from feedline.content.archive.posts import Post
from feedline.content.archive.staging import Staging
from feedline.store import tables
from sqlalchemy import insert


async def count_steps(database, steps):
    def count(connection):
        connection.connection.set_progress_handler(lambda: steps.append(100), 100)

    await database.read(count)
    await database.write(count)


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_following_many_slows_no_list_and_no_change(site):
    database, steps = site.nodes[0].database, []
    follow = {
        "kind": "follow",
        "until": tables.OPEN,
        "notify": "none",
        "created_at": 0,
        "bucket": 0,
        "since": 0,
    }
    pairs = [pair for n in range(5_000) for pair in (("ann", f"user:{n}", -n), (f"{n}", "user:ann", -n))]
    rows = [follow | {"owner": owner, "source": source, "place": place} for owner, source, place in pairs]
    await database.write(lambda connection: connection.execute(insert(tables.relations), rows))

    await count_steps(database, steps)
    for method, path in [
        ("GET", "/v1/users/ann/following"),
        ("GET", "/v1/users/ann/followers"),
        ("GET", "/v1/follows/user/7"),
        ("PUT", "/v1/follows/user/new"),
        ("DELETE", "/v1/follows/user/7"),
        ("PUT", "/v1/blocks/8"),
    ]:
        steps.clear()
        await site.client("ann").request(method, path)
        assert sum(steps) < 5_000, path
    assert steps


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_vote_is_found_at_once_among_many_on_its_item(site):
    database, steps, ann = site.nodes[0].database, [], site.client("ann")
    post = int((await ann.create_post("x")).id)
    rows = [{"post": post, "item": post, "voter": f"{n}", "value": 1} for n in range(5_000)]
    await database.write(lambda connection: connection.execute(insert(tables.votes), rows))

    await count_steps(database, steps)
    for _ in range(2):
        await ann.vote(str(post), 1)
    assert await ann.votes([str(post)]) == {str(post): 1}
    assert await site.backend().discard_votes("ann") == 1
    assert 0 < sum(steps) < 10_000


def test_an_import_finds_the_depth_of_replies_without_reading_all_for_each():
    records = [Post(id="p", author="ann", body="x")]
    records += [
        Comment(id=n, post_id="p", parent_id=n // 2 if n else None, author="ann", body="x")
        for n in range(1_000)
    ]
    with closing(Staging()) as staging:
        staging.take(enumerate(records, 1), 0)
        staging.arrange()
        steps = []
        staging._scratch.set_progress_handler(lambda: steps.append(100), 100)
        staging.link()
    assert 0 < sum(steps) < 300 * len(records)


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_ones_own_held_comments_are_found_without_reading_the_rest(site):
    database, steps, ann = site.nodes[0].database, [], site.client("ann")
    held = await ann.create_comment((await ann.create_post("x")).id, "y")
    await site.backend().moderate_comment(held.id, "held")
    comment = {"post": 1, "parent": 0, "path": "", "author": "ann", "body": "z", "created_at": 0}
    rows = [comment | {"id": n, "status": "live", "listed": True} for n in range(2, 5_000)]
    await database.write(lambda connection: connection.execute(insert(tables.comments), rows))

    await count_steps(database, steps)
    assert [comment.id for comment in (await ann.held_comments()).items] == [held.id]
    assert sum(steps) < 5_000
