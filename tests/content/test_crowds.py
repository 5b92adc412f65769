"""Many blocks, or many hidden items, must not make a request dear."""

import pytest
from feedline.content import visibility
from feedline.protocol import limits

from ..support.archive import import_records
from ..support.discussion import comment, community, moderate, vote
from ..support.requests import listed, refusal


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_being_blocked_by_many_slows_no_write_and_only_the_first_read(site):
    ann, database, steps = site.client("ann"), site.nodes[0].database, []
    post = (await site.client("bob").create_post("x")).id
    await import_records(site, [{"type": "block", "user": f"{n}", "target": "ann"} for n in range(3_000)])
    await ann.request("GET", "/v1/users/bob/posts")

    def count_steps(connection):
        connection.connection.set_progress_handler(lambda: steps.append(100), 100)

    await database.read(count_steps)
    await database.write(count_steps)
    socket = await site.socket("ann")
    for number, request in enumerate(
        [
            lambda: vote(ann, post),
            lambda: comment(ann, post),
            lambda: ann.request("GET", "/v1/users/bob/followers"),
            lambda: ann.request("GET", "/v1/notifications"),
            lambda: socket.subscribe(f"thread:{post}"),
        ]
    ):
        steps.clear()
        await request()
        assert sum(steps) < 15_000, number
    assert steps


async def test_a_viewer_that_is_kept_follows_every_change(site, monkeypatch):
    monkeypatch.setattr(visibility, "CROWD", 0)
    ann, bob, backend = site.client("ann"), site.client("bob"), site.backend()
    await community(site, "club", "ann", "bob", private=True)
    post = (await bob.create_post("x", community="club", tags=["t"])).id
    for client, method, path, shown in [
        (ann, "PUT", "/v1/blocks/eve", True),
        (bob, "PUT", "/v1/blocks/ann", False),
        (ann, "PUT", "/v1/blocks/bob", False),
        (bob, "DELETE", "/v1/blocks/ann", False),
        (ann, "DELETE", "/v1/blocks/bob", True),
        (backend, "DELETE", "/v1/communities/club/members/ann", False),
        (backend, "PUT", "/v1/communities/club/members/ann", True),
    ]:
        await client.request(method, path)
        for url in site.urls:
            assert await listed(site.client("ann", url=url), "/v1/tags/t/posts") == [post] * shown, path


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_blocks_and_mutes_each_have_a_limit(site, monkeypatch):
    monkeypatch.setattr(limits, "BLOCKS", 2)
    ann = site.client("ann")
    for path in "/v1/blocks", "/v1/mutes":
        for user in "aba":
            await ann.request("PUT", f"{path}/{user}")
        assert (await refusal(ann.request("PUT", f"{path}/c")))[1] == "too_many"
        await ann.request("DELETE", f"{path}/a")
        await ann.request("PUT", f"{path}/c")


async def test_pages_pass_over_what_is_hidden_without_loading_it_and_stay_full(site, monkeypatch):
    monkeypatch.setattr("feedline.feeds.pages._TOP_LENGTH", 5)
    monkeypatch.setattr("feedline.feeds.entries._TOP_LENGTH", 5)
    records = [
        {"type": "community", "name": "news"},
        {"type": "community", "name": "club", "private": True},
        {"type": "block", "user": "eve", "target": "ann"},
        {"type": "follow", "user": "ann", "tag": "t"},
    ]
    for n in range(600):
        when = {"created_at": f"2020-01-01T00:{n // 60:02}:{n % 60:02}Z", "body": "x"}
        author, place = ("bob", "news") if n % 150 == 0 else ("eve", "news") if n % 2 else ("bob", "club")
        records.append({"type": "post", "id": n, "author": author, "community": place, "tags": ["t"], **when})
        on = 0 if n % 150 == 0 or n % 2 else 450
        records.append({"type": "comment", "id": f"c{n}", "post_id": on, "author": author, **when})
    await import_records(site, records)
    await moderate(site, "post", "ext:450", "removed")

    ann = site.client("ann", url=site.urls[0])
    for path, sorts in (
        ("/v1/users/bob/posts", "new top"),
        ("/v1/tags/t/posts", "new hot"),
        ("/v1/home", "new hot"),
    ):
        for sort in sorts.split():
            assert len(await listed(ann, path, limit=2, sort=sort)) == 3
    assert len(await listed(ann, "/v1/communities/news/comments", limit=2)) == 4
    memory = site.nodes[0].pages._memory
    assert len(memory.comments._entries) < 100
    assert len(memory.posts._entries) < 200


async def test_an_imported_follow_brings_only_later_events(site):
    bob = site.client("bob")
    position = (await site.client("ann").request("GET", "/v1/home"))["position"]
    await bob.create_post("before")
    await import_records(site, [{"type": "follow", "user": "ann", "target": "bob"}])
    await bob.create_post("after")

    socket = await site.socket("ann")
    await socket.subscribe("home", position)
    await socket.wait_for(lambda: "after" in str(socket.messages))
    assert "before" not in str(socket.messages)
