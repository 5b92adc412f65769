"""All that can happen in a run. A new action is one function: choose, claim, write, change the state."""

from datetime import UTC, datetime
from functools import partial

import pytest
from feedline.clients import FeedlineError

from .model import APPS, BACKEND, USERS, Event

WEIGHTS = {}


def action(weight):
    def register(function):
        WEIGHTS[function] = weight
        return function

    return register


async def _write_post(world, request, kind, body):
    def keep(state, post):
        assert post["body"] == body
        state.posts[post["id"]] = post

    await world.write(request, lambda post: Event(kind, post, post["author"]["id"], post["id"]), keep)


@action(12)
async def post(world, author=None):
    client, body = world.client(author or world.pick(USERS)), world.unique("post")
    await _write_post(world, client.request("POST", "/v1/posts", {"body": body}), "post.created", body)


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
    await _write_post(world, request, "post.updated" if known else "post.created", body)


def _some_post(world):
    """Often a recent one, which someone has yet to be sent. Its author or the backend acts on it."""
    posts = sorted(world.state.posts.values(), key=lambda post: int(post["body"].split()[1]))
    post = world.pick(world.pick([posts, posts[-4:]]))
    world.claim(post["id"])
    return post, world.client(world.pick([post["author"]["id"], BACKEND])), f"/v1/posts/{post['id']}"


@action(4)
async def edit(world):
    (_, client, path), body = _some_post(world), world.unique("edit")
    await _write_post(world, client.request("PATCH", path, {"body": body}), "post.updated", body)


@action(4)
async def delete(world):
    post, client, path = _some_post(world)

    def remove(state, _):
        del state.posts[post["id"]]
        state.deleted.add(post["id"])

    event = Event("post.deleted", {"id": post["id"], "foreign_id": post["foreign_id"]}, post["author"]["id"])
    await world.write(client.request("DELETE", path), lambda _: event, remove)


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
    profiles = [(owner, f"user:{target}"), (target, f"user:{owner}")]
    await world.relate(request, change, [owner, target], profiles)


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
