"""All that can happen in a run. A new action is one function: choose, claim, write, change the state."""

from datetime import UTC, datetime
from functools import partial

import pytest
from feedline.clients import FeedlineError

from .model import APPS, BACKEND, THREADS, USERS, views_of
from .state import Event, about

WEIGHTS = {}


def action(weight):
    def register(function):
        WEIGHTS[function] = weight
        return function

    return register


async def write_post(world, request, kind, body):
    """`kind` is None for a post that is not live, of which nobody is told."""

    def keep(state, post):
        assert post["body"] == body
        state.posts[post["id"]] = post

    await world.write(request, kind and partial(about, kind), keep)


async def change_post(world, request, post, status):
    """Its comments come and go with it, and their channels are told to refresh."""
    was, now = post["status"] == "live", status == "live"
    channels = [f"comments:{post['community']}", *[f"thread:ext:{post['foreign_id']}"] * now]
    told = [pair for pair in views_of(*USERS) if pair[1] in channels]
    refresh = about("refresh", post)._replace(item=None, to=told)

    def event(answer):
        gone = {"id": post["id"], "foreign_id": post["foreign_id"]}
        return (
            about("post.created", answer)
            if now
            else about("post.deleted", post)._replace(data=gone, item=None)
        )

    def change(state, _):
        state.posts[post["id"]] = post | {"status": status}
        if status == "deleted":
            del state.posts[post["id"]]
            state.comments = {
                id: each for id, each in state.comments.items() if each["post_id"] != post["id"]
            }

    then = refresh if told and world.state.comments_on(post["id"]) else None
    await world.write(request, event if was != now else None, change, then=then)


@action(12)
async def post(world, author=None):
    client, body = world.client(author or world.pick(USERS)), world.unique("post")
    await write_post(world, client.request("POST", "/v1/posts", {"body": body}), "post.created", body)


@action(4)
async def post_backdated(world):
    """The same foreign id a second time is an edit."""
    number = world.pick(range(12))
    author, foreign_id, body = USERS[number % len(USERS)], f"item-{number}", world.unique("import")
    known = [post["id"] for post in world.state.posts.values() if post["foreign_id"] == foreign_id]
    world.claim(foreign_id, *known)

    created_at = datetime.fromtimestamp(world.random.uniform(1e9, 1.5e9), UTC).isoformat()
    content = {"body": body, "foreign_id": foreign_id, "created_at": created_at}
    request = world.site.backend(author, url=world.pick(world.site.urls)).request(
        "POST", "/v1/posts", content
    )
    kind = "post.updated" if known else "post.created"
    await write_post(world, request, kind if all(map(world.state.is_live, known)) else None, body)


def some_post(world, among=None):
    """Often a recent one, which someone has yet to be sent. Its author or the backend acts on it."""
    posts = sorted(world.state.posts.values(), key=lambda post: int(post["body"].split()[1]))
    post = world.pick(world.pick([posts, posts[-4:]]) if among is None else among)
    author = post["author"]["id"]
    world.claim(post["id"])
    world.rely_on(author)
    actor = world.pick([author, BACKEND]) if world.state.shows(author, post["id"]) else BACKEND
    return post, world.client(actor), f"/v1/posts/{post['id']}"


@action(4)
async def edit(world):
    (post, client, path), body = some_post(world), world.unique("edit")
    kind = "post.updated" if post["status"] == "live" else None
    await write_post(world, client.request("PATCH", path, {"body": body}), kind, body)


@action(4)
async def delete(world):
    post, client, path = some_post(world)
    if f"ext:{post['foreign_id']}" not in THREADS:
        await change_post(world, client.request("DELETE", path), post, "deleted")


@action(2)
async def rename(world):
    user, name = world.pick(USERS), world.unique("name")
    event = Event("user.updated", {"id": user, "name": name, "avatar": None}, user)
    request = world.client(user).update_user(user, name=name)
    await world.write(request, lambda _: event, lambda state, _: state.names.update({user: name}))


@action(2)
async def publish(world, channel=None):
    channel, data = channel or world.pick(APPS), {"text": world.unique("héllo")}
    request = world.client(BACKEND).request("POST", f"/v1/channels/{channel}/events", data)
    await world.write(request, lambda _: Event("message", data, to=channel))


def _pair(world, among=None, outside=frozenset()):
    everyone = {(owner, target) for owner in USERS for target in USERS if owner != target}
    owner, target = world.pick((everyone if among is None else among) - outside)
    # One change to a home in a round, so that its refresh is known by sight.
    world.claim(owner)
    return owner, target


@action(8)
async def follow(world):
    owner, target = pair = _pair(world, outside=world.state.follows)
    request = world.client(owner).follow(target)
    if world.state.blocked(owner, target):
        with pytest.raises(FeedlineError, match="block"):
            await request
    else:
        await world.relate(request, lambda state: state.follows.add(pair), [owner])


@action(5)
async def unfollow(world):
    owner, target = pair = _pair(world, world.state.follows)
    await world.relate(
        world.client(owner).unfollow(target), lambda state: state.follows.remove(pair), [owner]
    )


async def _change_block(world, owner, target, method, change):
    world.claim(target)
    request = world.client(owner).request(method, f"/v1/blocks/{target}")
    await world.relate(request, change, [owner, target], views_of(owner, target))


@action(2)
async def block(world):
    owner, target = pair = _pair(world, outside=world.state.blocks)

    def change(state):
        state.blocks.add(pair)
        state.follows -= {pair, (target, owner)}

    await _change_block(world, owner, target, "PUT", change)


@action(3)
async def unblock(world):
    pair = _pair(world, world.state.blocks)
    await _change_block(world, *pair, "DELETE", lambda state: state.blocks.remove(pair))


@action(2)
async def mute(world):
    owner, target = pair = _pair(world, world.pick([None, world.state.follows]), world.state.mutes)
    await world.relate(world.client(owner).mute(target), lambda state: state.mutes.add(pair), [owner])


@action(2)
async def unmute(world):
    owner, target = pair = _pair(world, world.state.mutes)
    await world.relate(world.client(owner).unmute(target), lambda state: state.mutes.remove(pair), [owner])


def _some_device(world):
    device = world.pick(world.devices)
    world.claim(device)
    return device


@action(2)
async def drop(world):
    await _some_device(world).drop(world.share())


@action(4)
async def resume(world):
    await world.reconnect(_some_device(world))


@action(2)
async def rewind(world):
    """A device starts again from any old position."""
    device = _some_device(world)
    positions = [world.pick(world.history).position for _ in device.watches]
    reconnecting = world.reconnect(device)
    await device.drop()
    for watch, position in zip(device.watches, positions, strict=True):
        watch.check()
        watch.begin(position)
    await reconnecting


# Between them they put one event on every channel, which proves that nothing else came before it.
SENTINELS = [
    *(partial(post, author=user) for user in USERS),
    *(partial(publish, channel=channel) for channel in APPS),
]
