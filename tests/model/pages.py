"""What every page must show, once the site is at rest."""

import asyncio
import contextlib
from functools import partial

from ..support.discussion import flat, thread
from ..support.requests import refusal
from ..support.site import until
from . import bell
from .model import BACKEND, CHANNELS, COMMUNITIES, TAGS, TOPICS, USERS, listing
from .state import BLANK, profile_of, row_of, tags_of, tree_of


async def eventually(check):
    """For what a job or a stream brings a little later."""

    async def passes():
        with contextlib.suppress(AssertionError):
            await check()
            return True

    try:
        await until(passes)
    except AssertionError:
        await check()


async def items_at(world, viewer, path, **query):
    """Each page may have another size than the last, and come from another node."""
    page, items = None, []
    while page is None or page["next"]:
        limit = world.pick([7, 20, 100])
        page = await world.client(viewer).request(
            "GET", path, query=query | {"limit": limit, "after": page and page["next"]}
        )
        assert len(page["items"]) == limit or not page["next"], "a page is short"
        items += page["items"]
    return items


async def trees_at(world, viewer, post, sort="new"):
    return (await thread(world.client(viewer), post, sort=sort, limit=500, depth=50))["items"]


async def comments_at(world, viewer, post):
    return flat(await trees_at(world, viewer, post))


async def check_pages(world):
    paged = [kind for kind in CHANNELS.values() if kind.page]
    await asyncio.gather(*(_channel(world, kind, *pair) for kind in paged for pair in kind.watched))
    checks = _notifications, _profile, _relations, _own_votes, _held, _revisions, _search
    of_users = (check(world, user) for check in checks for user in USERS)
    await asyncio.gather(*of_users, _communities(world), _held(world, BACKEND))


async def _channel(world, kind, viewer, channel):
    state, key = world.state, channel.partition(":")[2]
    path, code = kind.page(key), state.refuses(viewer, channel)
    post = state.post_at(key) if channel.startswith("thread:") else None
    if post and not state.fetches(viewer, post["id"]):
        code = "not_found"
    if code:
        assert (await refusal(world.client(viewer).request("GET", path)))[1] == code
        return
    if post:
        trees = tree_of(await trees_at(world, viewer, key))
        assert trees == state.tree(viewer, post["id"]), f"the trees of {viewer} on {channel} are wrong"
        if post["accepted_id"] and state.shows(viewer, post["accepted_id"]):
            assert (await trees_at(world, viewer, key, "best"))[0]["id"] == post["accepted_id"]
        return

    async def rows(**query):
        return list(map(row_of, await items_at(world, viewer, path, **query)))

    expected = listing(state, viewer, channel)
    assert await rows() == expected, f"the pages of {viewer} on {channel} are wrong"
    if channel == "home":
        assert sorted(await rows(sort="hot")) == sorted(expected), f"the hot home of {viewer} is wrong"
    elif channel.startswith(("community:", "tag:")):
        by_score = sorted(expected, key=lambda row: row[3][1] - row[3][0])
        assert await rows(sort="top") == by_score, f"the top of {viewer} on {channel} is wrong"


async def _notifications(world, user):
    history, ear = world.history, world.device_of(user).ear
    rings, listed = bell.rings_for(history, user), await items_at(world, user, "/v1/notifications")
    bell.check_page(history, user, rings, listed)
    unread = (await world.client(user).request("GET", "/v1/notifications/unread"))["unread"]
    assert unread == sum(not each["read"] for each in listed)
    if marked := [each["id"] for each in listed if not each["read"]][:2]:
        left = await world.client(user).request("PUT", "/v1/notifications/read", {"ids": marked})
        assert left["unread"] == unread - len(marked)

    async def check_stream():
        ear.read()
        bell.check_stream(history, user, rings, listed, ear.since, ear.heard)
        if world.gate:
            bell.check_pushes(history, user, rings, listed, world.gate.pushed[user])

    await eventually(check_stream)


def _targets(pairs, owner):
    return sorted(target for each, target in pairs if each == owner)


def _owners(pairs, target):
    return sorted(owner for owner, each in pairs if each == target)


async def _names_at(world, viewer, path):
    return sorted(each.get("id") or each["name"] for each in await items_at(world, viewer, path))


async def _relations(world, user):
    state, communities = world.state, _targets(world.state.followed_communities, user)
    lists = {
        f"users/{user}/followers": _owners(state.follows, user),
        f"users/{user}/following": _targets(state.follows, user),
        "follows/community": [name for name in communities if not state.shuts_out(user, name)],
        "follows/tag": _targets(state.followed_tags, user),
        "blocks": _targets(state.blocks, user),
        "mutes": _targets(state.mutes, user),
    }
    for path, due in lists.items():
        assert await _names_at(world, user, f"/v1/{path}") == due, f"{path} is wrong for {user}"


async def _communities(world):
    state = world.state
    assert await _names_at(world, USERS[0], "/v1/communities") == sorted(set(COMMUNITIES) - state.private)
    for name in COMMUNITIES:
        path = f"/v1/communities/{name}"
        assert await _names_at(world, BACKEND, f"{path}/members") == _owners(state.members, name)
        community = await world.client(USERS[0]).request("GET", path)
        assert community["followers"] == len(_owners(state.followed_communities, name))


async def _own_votes(world, user):
    state = world.state
    items = [item for item in (*state.posts, *state.comments) if state.shows(user, item)]
    items = world.random.sample(items, min(100, len(items)))
    answer = await world.client(user).request("GET", "/v1/votes", query={"ids": ",".join(items)})
    assert answer["votes"] == {item: state.votes.get((item, user), 0) for item in items}


async def _profile(world, user):
    state, profile = world.state, await world.client(user).request("GET", f"/v1/users/{user}")
    assert profile_of(profile) == state.profiles.get(user, BLANK)
    assert profile["followers"] == len(_owners(state.follows, user))
    assert profile["following"] == len(_targets(state.follows, user))
    ledger = await items_at(world, user, f"/v1/users/{user}/reputation")
    assert profile["reputation"] == sum(each["points"] for each in ledger) == state.reputation(user)


async def _held(world, user):
    state = world.state
    for kind in "posts", "comments":
        held = [id for id, item in getattr(state, kind).items() if item["status"] == "held"]
        due = sorted(id for id in held if user == BACKEND or state.fetches(user, id))
        assert await _names_at(world, user, f"/v1/held/{kind}") == due, f"the held {kind} of {user} are wrong"


async def _revisions(world, viewer):
    state = world.state
    edited = [item for item in state.revisions if state.author_of(item)]
    for item in world.random.sample(edited, min(6, len(edited))):
        path = f"/v1/{'posts' if item in state.posts else 'comments'}/{item}/revisions"
        if state.fetches(viewer, item):
            own = viewer == state.author_of(item)
            due = [each["body"] for each in state.revisions[item] if own or each["status"] == "live"]
            assert [each["body"] for each in await items_at(world, viewer, path)] == due[::-1]
        else:
            assert await refusal(world.client(viewer).request("GET", path)) == (404, "not_found"), path


async def _search(world, viewer):
    state, leaks = world.state, []

    async def check(word):
        found = [each["id"] for each in await items_at(world, viewer, "/v1/search", q=word)]
        # The index may lag, but what is hidden is gone at once.
        leaks.extend(post for post in found if not (post in state.posts and state.shows(viewer, post)))
        assert sorted(found) == sorted(state.found_by(viewer, word)), f"{viewer} searched for {word}"

    for word in world.pick(TOPICS), world.pick(TAGS):
        await eventually(partial(check, word))
    # Only a word that has been ended is looked for in tags.
    alike = await world.client(viewer).request("GET", "/v1/search/duplicates", query={"title": f"{word} "})
    tagged = {id for id, post in state.posts.items() if word in tags_of(post) and state.shows(viewer, id)}
    found = {each["id"] for each in alike["items"]}
    assert found <= tagged and bool(found) == bool(tagged), f"{viewer} looked for duplicates of {word}"
    assert not leaks, f"{viewer} found what is hidden"
