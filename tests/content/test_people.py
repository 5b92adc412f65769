"""Profiles, follows, and what blocks and mutes hide."""

import asyncio

from feedline.protocol.models import Author, User

from ..support.requests import listed, refusal, user_path

BLOCKED = 403, "blocked"
ODD_IDS = [
    "a/b",
    "a%2Fb",
    "a%252Fb",
    "%ff",
    "100%",
    "{x}",
    " a b ",
    "a+b",
    "user:a",
    "auth0|x",
    "..",
    "?#&=",
    "\n",
]
ODD_IDS += ["007", "7", "null", "\"'\\", "é", "e\u0301", "A", "a", "😀" * 255]


async def test_a_profile_changes_field_by_field(site):
    ann = site.client("ann")
    assert await ann.user("ann") == User("ann") == await ann.update_user("ann")
    post = await ann.create_post("x")

    await ann.update_user("ann", name="Ann", bio="Hello")
    await site.backend().update_user("ann", avatar="/a.png")
    assert await ann.update_user("ann", bio=None) == User("ann", "Ann", "/a.png") == await ann.user("ann")
    assert (await ann.post(post.id)).author == Author("ann", "Ann", "/a.png")


async def test_a_user_id_is_any_text(site):
    fan = site.client("fan")
    posts = []
    for user in ODD_IDS:
        await site.client(user).update_user(user, name=user)
        await fan.follow(user)
        await site.client(user).follow("fan")
        posts.append(await site.backend(user).create_post("x"))
        assert await fan.user(user) == User(user, user, followers=1, following=1)
        assert (await fan.posts_by(user)).items == posts[-1:]

    assert [post async for post in fan.home()] == posts[::-1]
    for rest in "/followers", "/following":
        assert await listed(fan, user_path("fan", rest), limit=3) == ODD_IDS[::-1]
    await asyncio.gather(*map(fan.block, ODD_IDS))
    assert sorted(await listed(fan, "/v1/blocks", limit=3)) == sorted(ODD_IDS)
    assert await fan.user("fan") == User("fan")


async def test_a_follow_counts_once_whatever_is_repeated(site):
    ann, fans = site.client("ann"), [f"fan{n}" for n in range(12)]
    await asyncio.gather(*(site.client(fan).follow("ann") for fan in fans * 2))
    await asyncio.gather(*(site.client(fan).unfollow("ann") for fan in [*fans[:4] * 2, "stranger"]))

    assert sorted(await listed(ann, "/v1/users/ann/followers", limit=3)) == sorted(fans[4:])
    assert [(await ann.user(user)).following for user in ("fan0", "fan4", "stranger")] == [0, 1, 0]
    assert (await ann.user("ann")).followers == 8


async def test_a_follow_keeps_its_terms(site):
    ann, path = site.client("ann"), "/v1/follows/user/bob"
    assert await refusal(ann.request("GET", path)) == (404, "not_found")
    first = await ann.request("PUT", path)
    assert first["notify"] == "none"
    await ann.follow("bob", notify="all")
    assert await ann.request("PUT", path) == first | {"notify": "all"} == await ann.request("GET", path)
    for relate in ann.follow, ann.block, ann.mute:
        assert await refusal(relate("ann")) == (400, "invalid_request")


async def test_a_block_hides_each_from_the_other_on_every_page(site):
    people = {name: site.client(name) for name in ("ann", "bob", "cy")}
    posts = {name: await client.create_post(name) for name, client in people.items()}
    for name, client in people.items():
        await asyncio.gather(*(client.follow(other) for other in people if other != name))
    await people["ann"].block("bob")
    await people["ann"].block("backend")

    for name, other in ("ann", "bob"), ("bob", "ann"):
        for client in people[name], site.backend(name):
            assert {post.body for post in (await client.home()).items} == {name, "cy"}
            assert await refusal(client.post(posts[other].id)) == (404, "not_found")
            assert await refusal(client.delete_post(posts[other].id)) == (404, "not_found")
            assert await refusal(client.follow(other)) == BLOCKED
            for rest in "", "/posts", "/followers", "/following":
                assert await refusal(client.request("GET", user_path(other, rest))) == BLOCKED
            for rest in "/followers", "/following":
                assert await listed(client, user_path("cy", rest), limit=1) == [name]
    assert await site.backend().post(posts["ann"].id) == posts["ann"]
    assert await listed(people["bob"], "/v1/blocks") == []

    await people["bob"].unblock("ann")
    assert await refusal(people["bob"].user("ann")) == BLOCKED
    await people["ann"].unblock("bob")
    assert await people["bob"].user("ann") == User("ann", followers=1, following=1)


async def test_a_mute_hides_from_home_alone(site):
    ann, bob = site.client("ann"), site.client("bob")
    await asyncio.gather(ann.follow("bob"), bob.follow("ann"))
    own, muted = await ann.create_post("own"), await bob.create_post("muted")
    await ann.mute("bob")

    page = await ann.home(limit=1)
    assert (page.items, page.next) == ([own], None)
    assert (await ann.posts_by("bob")).items == [muted] == [await ann.post(muted.id)]
    assert (await bob.home()).items == [muted, own]
    assert await listed(ann, "/v1/mutes") == ["bob"] == await listed(ann, "/v1/users/ann/following")
    await ann.unmute("bob")
    assert (await ann.home()).items == [muted, own]
