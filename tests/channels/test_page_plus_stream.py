"""For every kind of write: an old page plus its events equals a fresh page, and again changes nothing."""

import pytest

from ..support.pages import View, new_post

LONG_AGO = "2001-02-03T04:05:06Z"


@pytest.fixture(params=[1, 100], ids=["celebrity", "ordinary"])
async def site(start_site, request):
    return await start_site(celebrity_threshold=request.param)


def home(site):
    return View(site, "ann", "/v1/home", "home", lambda: new_post(site.client("ann")))


def profile(site):
    return View(site, "ann", "/v1/users/bob/posts", "user:bob", lambda: new_post(site.client("bob")))


@pytest.mark.parametrize("view", [home, profile])
async def test_writes_of_content(site, view):
    bob, importer, check = site.client("bob"), site.backend("bob"), view(site).check
    await site.client("ann").follow("bob")
    first, second = await bob.create_post("first"), await bob.create_post("second")

    await check(bob.create_post("new", title="Title", tags=["a"], data={"n": 1}), "post.created")
    await check(bob.create_post("once", idempotency_key="key"), "post.created")
    await check(bob.create_post("once", idempotency_key="key"))
    await check(importer.create_post("old", foreign_id="x", created_at=LONG_AGO), "post.created")
    await check(importer.create_post("sent again", foreign_id="x"), "post.updated")
    await check(importer.create_post("sent again", foreign_id="x", idempotency_key="same"))
    await check(bob.edit_post(first.id, body="edited", tags=["b"]), "post.updated")
    await check(bob.edit_post(first.id, body="edited"))
    await check(site.backend().edit_post(first.id, body="moderated"), "post.updated")
    await check(bob.delete_post(second.id), "post.deleted")
    await check(site.backend().delete_post("ext:x"), "post.deleted")
    await check(bob.update_user("bob", name="Bob", avatar="/bob.png"), "user.updated")
    await check(bob.update_user("bob", bio="Not shown beside posts"))
    await check(site.client("stranger").create_post("elsewhere"))
    await check(site.backend().publish("app:news", {}))


async def test_changes_of_relations_in_home(site):
    ann, bob, check = site.client("ann"), site.client("bob"), home(site).check
    await bob.create_post("from before")

    await check(ann.follow("bob"), "refresh")
    await check(ann.follow("bob", notify="all"))
    await check(bob.follow("ann"))
    await check(bob.mute("ann"))
    await check(ann.mute("bob"), "refresh")
    await check(bob.create_post("muted"))
    await check(ann.unmute("bob"), "refresh")
    await check(ann.unfollow("bob"), "refresh")
    await check(ann.unfollow("bob"))
    await check(ann.block("bob"), "refresh")
    await check(ann.unblock("bob"), "refresh")
    await check(ann.follow("bob"), "refresh")
    await check(bob.block("ann"), "refresh")
    await check(bob.create_post("blocked"))


@pytest.mark.parametrize(("blocker", "blocked"), [("ann", "bob"), ("bob", "ann")])
async def test_changes_of_relations_on_a_profile(site, blocker, blocked):
    ann, check = site.client("ann"), profile(site).check

    await check(ann.follow("bob"))
    await check(ann.mute("bob"))
    await check(site.client("bob").create_post("a mute is for home only"), "post.created")
    await check(site.client(blocker).block(blocked), "unsubscribed")
