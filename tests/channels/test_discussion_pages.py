"""Page plus stream equals a fresh page, for communities and threads."""

import pytest

from ..support.discussion import comment, community, moderate, vote
from ..support.pages import View, new_post

CLUB = "/v1/communities/club"


@pytest.mark.parametrize("path, channel", [("/v1/home", "home"), (f"{CLUB}/posts", "community:club")])
async def test_posts_in_a_community(site, path, channel):
    ann, bob, backend = site.client("ann"), site.client("bob"), site.backend()
    await community(site, "club", "ann", "bob")
    await ann.request("PUT", "/v1/follows/community/club")
    check = View(site, "ann", path, channel, lambda: new_post(ann, community="club")).check
    post = await new_post(bob, community="club")

    await check(bob.create_post("new", community="club"), "post.created")
    await check(bob.create_post("elsewhere"))
    await check(bob.edit_post(post, body="edited"), "post.updated")
    await check(comment(bob, post))
    await check(moderate(site, "post", post, "held"), "post.deleted")
    await check(bob.edit_post(post, body="edited while held"))
    await check(moderate(site, "post", post, "removed"))
    await check(moderate(site, "post", post, "live"), "post.created")
    await check(moderate(site, "post", post, "live"))
    await check(community(site, "club", title="Club"))
    await check(community(site, "club", private=True), "refresh")
    await check(bob.delete_post(post), "post.deleted")
    await check(ann.block("bob"), "refresh")
    await check(bob.create_post("blocked", community="club"))
    if channel != "home":
        await check(backend.request("DELETE", f"{CLUB}/members/ann"), "unsubscribed")


@pytest.mark.parametrize("kind", ["thread", "comments"])
async def test_comments(site, kind):
    ann, bob, host = site.client("ann"), site.client("bob"), site.client("host")
    await community(site, "club")
    post, other = [await new_post(host, community="club") for _ in range(2)]
    parent = await comment(bob, post)
    child = await comment(bob, post, parent=parent)

    in_thread = kind == "thread"
    where = (
        (f"/v1/posts/{post}/comments", f"thread:{post}")
        if in_thread
        else (f"{CLUB}/comments", "comments:club")
    )
    check = View(site, "ann", *where, lambda: comment(host, post, "sentinel")).check

    await check(comment(bob, post, "reply", child), "comment.created")
    await check(vote(ann, child, -1))
    await check(bob.request("PATCH", f"/v1/comments/{child}", {"body": "edited"}), "comment.updated")
    await check(moderate(site, "comment", child, "held"), "comment.deleted")
    await check(bob.request("PATCH", f"/v1/comments/{child}", {"body": "edited while held"}))
    await check(bob.request("DELETE", f"/v1/comments/{parent}"), "comment.deleted")
    await check(moderate(site, "comment", child, "live"), "comment.created")
    await check(comment(bob, other), *([] if in_thread else ["comment.created"]))
    await check(moderate(site, "post", other, "removed"), *([] if in_thread else ["refresh"]))
    await check(ann.block("bob"), "refresh")
    await check(comment(bob, post, "blocked"))
    await check(community(site, "club", private=True), "unsubscribed")
