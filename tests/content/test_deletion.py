"""What is deleted is nowhere in the database, in Redis or in a node's answers."""

import pytest
from feedline.clients import FeedlineError
from feedline.store import tables
from sqlalchemy import select

from ..support.discussion import comment, community, counted, counts_of, flat, moderate, thread, vote
from ..support.requests import refusal
from ..support.site import until

SECRET = "zanzibar"


async def tables_holding(site, text):
    def search(connection):
        return {
            name
            for name, table in tables.metadata.tables.items()
            for row in connection.execute(select(table))
            if any(text in str(value) for value in row)
        }

    return await site.nodes[0].database.read(search)


async def found(client, words):
    return [post["id"] for post in (await client.request("GET", "/v1/search", query={"q": words}))["items"]]


async def test_deleted_text_is_in_no_table_no_replay_and_no_answer(site):
    ann, bob = site.client("ann"), site.client("bob")
    await bob.request("PUT", "/v1/follows/user/ann", {"notify": "all"})
    start = (await bob.request("GET", "/v1/home"))["position"]
    fields = {"kind": "question", "title": SECRET, "data": {"x": SECRET}, "idempotency_key": "key"}
    post, kept = (
        await ann.create_post(f"{SECRET} 1", **fields),
        await bob.create_post("kept", kind="question"),
    )
    answers = [await comment(bob, post.id, SECRET), await comment(ann, kept.id, SECRET)]
    for path in f"/v1/posts/{post.id}", *(f"/v1/comments/{each}" for each in answers):
        await site.backend().request("PATCH", path, {"body": f"{SECRET} 2"})
    await bob.request("PUT", f"/v1/posts/{kept.id}/accepted", {"comment_id": answers[1]})

    async def is_everywhere():
        told = (await bob.request("GET", "/v1/notifications"))["items"]
        return len(told) == 2 and len(await found(bob, SECRET)) == 2

    await until(is_everywhere)
    assert await tables_holding(site, SECRET) >= {"posts", "comments", "revisions", "events"}
    await ann.delete_post(post.id)
    await ann.request("DELETE", f"/v1/comments/{answers[1]}")

    assert await tables_holding(site, SECRET) == set()
    assert await refusal(ann.create_post(f"{SECRET} 1", **fields)) == (410, "gone")
    assert await found(bob, SECRET) == (await bob.request("GET", "/v1/notifications"))["items"] == []
    socket = await site.socket("bob")
    for channel in "notifications", "home", f"thread:{kept.id}":
        await socket.subscribe(channel, start)
    await socket.wait_for(lambda: {"post.deleted", "comment.deleted"} <= {m["type"] for m in socket.messages})
    assert SECRET not in str(socket.messages)


async def test_erasing_a_user_removes_their_content_votes_follows_and_profile(site, monkeypatch):
    for name in "ITEMS", "RELATIONS":
        monkeypatch.setattr(f"feedline.content.erasure._{name}_A_STEP", 2)
    ann, bob, backend = site.client("ann"), site.client("bob"), site.backend()
    await community(site, "club", "ann", private=True)
    await ann.update_user("ann", name=SECRET, bio=SECRET)
    for client, path in (ann, "user/bob"), (bob, "user/ann"), (ann, "community/club"), (ann, "tag/t"):
        await client.request("PUT", f"/v1/follows/{path}")
    await site.client("eve").block("ann")
    own = [(await ann.create_post(SECRET, community=place)).id for place in (None, None, None, "club")]
    await moderate(site, "post", own[0], "removed")
    theirs = (await bob.create_post("kept")).id
    comments = [await comment(ann, theirs, SECRET) for _ in range(3)]
    await comment(bob, theirs, "a reply", comments[0])
    await vote(ann, theirs)
    await vote(bob, own[1])
    anns, bobs = await site.socket("ann"), await site.socket("bob")
    await bobs.subscribe("home")

    assert await refusal(bob.request("DELETE", "/v1/users/ann")) == (403, "forbidden")
    await backend.request("DELETE", "/v1/users/ann")
    await counted(site)

    assert await tables_holding(site, SECRET) == set()
    assert await anns.closed() // 100 == 41
    with pytest.raises(FeedlineError, match="token_revoked"):
        await ann.create_post("again")
    await bobs.wait_for(
        lambda: {m["data"]["id"] for m in bobs.messages if m["type"] == "post.deleted"} >= set(own[1:3])
    )
    assert [each["body"] for each in flat((await thread(bob, theirs))["items"])] == ["", "a reply"]
    assert (await counts_of(bob, theirs)).items() >= {"score": 0, "comments": 1}.items()
    for user in "ann", "bob":
        profile = await backend.request("GET", f"/v1/users/{user}")
        assert profile.items() >= {"name": None, "followers": 0, "following": 0, "reputation": 0}.items()
    assert (await backend.request("GET", "/v1/communities/club/members"))["items"] == []
    assert len((await site.client("eve").request("GET", "/v1/blocks"))["items"]) == 1
