"""What is too large for one write is hidden at once, and erased in steps."""

import pytest
from feedline.content import comments, posts, traces
from feedline.content.items import Actor, Deletion
from feedline.store import tables
from sqlalchemy import func, select

from ..support.archive import export_records, import_records
from ..support.discussion import comment, community, counted, moderate, thread, vote
from ..support.jobs import run_job, unschedule
from ..support.requests import refusal
from .test_deletion import SECRET, tables_holding


@pytest.fixture
async def site(start_site, monkeypatch):
    """With tiny steps, and no job that finishes them unasked."""
    monkeypatch.setattr(traces, "_ROWS_A_STEP", 2)
    monkeypatch.setattr(traces, "_COMMENTS_A_STEP", 2)
    unschedule(monkeypatch, "deletions")
    return await start_site()


async def busy_thread(site):
    await community(site, "news")
    post = (await site.client("ann").create_post(SECRET, community="news")).id
    replies = [await comment(site.client("bob"), post, SECRET) for _ in range(5)]
    for voter in "abcde":
        for item in post, replies[-1]:
            await vote(site.client(voter), item)
    await counted(site)
    return post, replies


async def rows_left(site):
    def count(connection):
        kept = tables.comments, tables.votes, tables.past_scores, tables.reputation.ledger, tables.remains
        return {table.name: connection.scalar(select(func.count()).select_from(table)) for table in kept}

    return {name: rows for name, rows in (await site.nodes[0].database.read(count)).items() if rows}


@pytest.mark.parametrize("path", ["/v1/posts/{}", "/v1/users/ann"])
async def test_a_delete_answers_when_all_is_gone_from_tables_and_memory(site, path):
    post, _ = await busy_thread(site)
    for url in site.urls:
        await thread(site.client("bob", url=url), post)
    await site.backend().request("DELETE", path.format(post))

    assert (await tables_holding(site, SECRET), await rows_left(site)) == (set(), {})
    assert (await site.backend().request("GET", "/v1/users/bob"))["reputation"] == 0
    for node in site.nodes:
        memory = node.pages._memory
        await memory.update()
        assert SECRET not in str([memory.comments._entries, memory.posts._entries])


@pytest.mark.parametrize("status", ["live", "removed"])
async def test_a_deletion_that_was_cut_short_shows_nothing_and_a_job_finishes_it(site, status):
    node, bob, backend = site.nodes[0], site.client("bob"), site.backend()
    start = (await bob.request("GET", "/v1/home"))["position"]
    post, replies = await busy_thread(site)
    await moderate(site, "post", post, status)
    await thread(backend, post)
    left = await node.writer.submit(posts.remove, Deletion(Actor("ann"), post))
    assert await node.writer.submit(traces._take_step, left)
    assert (await rows_left(site))["votes"] == 10

    for path in f"/v1/posts/{post}", f"/v1/posts/{post}/comments", f"/v1/comments/{replies[-1]}":
        assert await refusal(backend.request("GET", path)) == (404, "not_found")
    assert await refusal(vote(bob, replies[-1])) == (404, "not_found")
    assert (await bob.request("GET", "/v1/communities/news/comments"))["items"] == []
    assert {record["type"] for record in await export_records(site)} <= {"community", "user"}
    socket = await site.socket("bob")
    await socket.subscribe(f"thread:{post}", start)
    await socket.wait_for(lambda: "post.deleted" in str(socket.messages))
    assert SECRET not in str(socket.messages)
    await backend.request("DELETE", "/v1/users/a/votes")

    await run_job(node, "deletions")
    assert (await tables_holding(site, SECRET), await rows_left(site)) == (set(), {})


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_comments_votes_go_in_steps_and_an_import_can_bring_back_what_is_half_gone(site):
    node = site.nodes[0]
    post, replies = await busy_thread(site)
    left = await node.writer.submit(comments.remove, Deletion(Actor("bob"), replies[-1]))
    assert (await rows_left(site))["votes"] > 5
    await traces.finish(node.writer, left)
    assert (await rows_left(site))["votes"] == 5

    records = await export_records(site)
    left = await node.writer.submit(posts.remove, Deletion(Actor("ann"), post))
    await import_records(site, records)
    await traces.finish(node.writer, left)
    assert len((await thread(site.client("bob"), post))["items"]) == 4
