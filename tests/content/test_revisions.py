import pytest
from feedline.clients import FeedlineError

from ..support.bell import follow, rung
from ..support.discussion import comment, moderate
from ..support.pages import View, new_post
from ..support.requests import refusal


async def bodies(client, path):
    found, after = [], None
    while True:
        page = await client.request("GET", f"{path}/revisions", query={"limit": 2, "after": after})
        found += [(each["number"], each["body"]) for each in page["items"]]
        if not (after := page["next"]):
            return found


@pytest.mark.parametrize("deployment", ["sqlite", "cluster"])
async def test_each_edit_is_kept_and_a_rollback_is_an_edit(site):
    ann, bob = site.client("ann"), site.client("bob")
    fields = {"title": "T", "body": "a", "tags": ["x"], "data": {"n": [1]}, "media": [{"url": "/m.png"}]}
    first = await ann.request("POST", "/v1/posts", fields)
    post = f"/v1/posts/{first['id']}"
    reply = f"/v1/comments/{await comment(ann, first['id'], 'a')}"
    await ann.request("PATCH", post, {"title": None, "body": "b", "tags": [], "data": 1, "media": []})
    for path in post, reply:
        for body in "bbcd":
            await ann.request("PATCH", path, {"body": body})
        assert await bodies(bob, path) == [(3, "c"), (2, "b"), (1, "a")]
        with pytest.raises(FeedlineError, match="only its author"):
            await bob.request("POST", f"{path}/rollback", {"revision": 1})
        with pytest.raises(FeedlineError, match="no revision 4"):
            await ann.request("POST", f"{path}/rollback", {"revision": 4})

    oldest = (await bob.request("GET", f"{post}/revisions"))["items"][-1]
    assert oldest == fields | {"number": 1, "url": None, "created_at": first["created_at"]}
    view = View(site, "bob", "/v1/tags/x/posts", "tag:x", lambda: new_post(ann, tags=["x"]))
    await view.check(ann.request("POST", f"{post}/rollback", {"revision": 1}), "post.created")
    assert fields.items() <= (await bob.request("GET", post)).items()
    assert (await ann.request("POST", f"{reply}/rollback", {"revision": 2}))["body"] == "b"
    assert (await bodies(bob, reply))[0] == (4, "d")


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_history_is_hidden_with_its_item_and_holds_nothing_that_was_taken_down(site, monkeypatch):
    monkeypatch.setattr("feedline.protocol.limits.REVISIONS", 3)
    ann, bob = site.client("ann"), site.client("bob")
    post = (await ann.create_post("0")).id
    path = f"/v1/posts/{post}"
    for body in "1", "2", "an address":
        await ann.request("PATCH", path, {"body": body})
    await moderate(site, "post", post, "removed")
    await site.backend().request("PATCH", path, {"body": "cleaned"})
    with pytest.raises(FeedlineError, match="not_found"):
        await bodies(bob, path)

    await moderate(site, "post", post, "live")
    assert await bodies(bob, path) == []
    assert await bodies(ann, path) == [(4, "an address"), (3, "2"), (2, "1")]
    await ann.block("bob")
    with pytest.raises(FeedlineError, match="not_found"):
        await bodies(bob, path)


@pytest.mark.parametrize(("deployment", "status"), [("sqlite", "held"), ("cluster", "removed")])
async def test_text_that_was_taken_down_and_edited_is_not_replayed(site, status):
    ann, bob, backend = site.client("ann"), site.client("bob"), site.backend()
    await follow(bob, "user:ann")
    start = (await bob.home()).position
    post = (await ann.create_post("secret", title="secret", idempotency_key="k")).id
    remark = await comment(bob, post, "harmless")
    reply = await comment(ann, post, "secret", remark)
    await comment(ann, post, "harmless", remark)
    await rung(site)
    for kind, item, fields in ("comment", reply, {}), ("post", post, {"title": None}):
        path = f"/v1/{kind}s/{item}"
        await ann.request("PATCH", path, {"body": "secret, edited"})
        await moderate(site, kind, item, status)
        await backend.request("PATCH", path, {"body": "cleaned", **fields})
        await moderate(site, kind, item, "live")
        assert await bodies(bob, path) == []

    await comment(ann, post, "sentinel", remark)
    socket = await site.socket("bob")
    for channel in f"thread:{post}", "notifications":
        await socket.subscribe(channel, start)
        await socket.wait_for(lambda channel=channel: "sentinel" in str(socket.on(channel)))
    assert "secret" not in str(socket.messages)
    assert str(socket.on(f"thread:{post}")).count("cleaned") == 2
    assert await refusal(ann.create_post("secret", title="secret", idempotency_key="k")) == (410, "gone")
