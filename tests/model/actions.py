"""What can happen at any step. A new action is one function: choose, claim, write, change the state."""

import asyncio
from datetime import UTC, datetime
from functools import partial

from ..support.requests import refusal
from . import writing
from .model import APPS, BACKEND, TAGS, THREADS, USERS, seq_of, views_of
from .state import Event, Skip, profile_of

WEIGHTS = {}


def action(weight):
    def register(function):
        WEIGHTS[function] = weight
        return function

    return register


def some_images(world, author):
    """None or one. It is mostly the author's own, but may be another's, or deleted."""
    urls = world.state.urls
    own = [url for url in urls if world.state.images[url].owner == author]
    among = world.pick([own, own, urls, [], []])
    return [world.pick(among)] if among else []


def new_text(world, word, author):
    """Of a post. With tags in any case."""
    tags = world.random.sample(TAGS, world.pick([0, 1, 1, 2]))
    return {
        "body": world.unique(word),
        "tags": [world.pick([tag, tag.upper()]) for tag in tags],
        "media": [{"url": url} for url in some_images(world, author)],
    }


async def create_post(world, author, content, verdict=None):
    send = partial(world.client(author).request, "POST", "/v1/posts", content)
    await writing.write(world, author, send, content, verdict=verdict)


@action(12)
async def post(world, author=None, verdict=None):
    author = author or world.pick(USERS)
    content = new_text(world, "post", author) | {
        "kind": world.pick(["text", "question", "question", "video"])
    }
    await create_post(world, author, content, verdict)


@action(4)
async def post_backdated(world):
    """The same foreign id a second time is an edit."""
    number = world.pick(range(12))
    author, foreign_id = USERS[number % len(USERS)], f"item-{number}"
    known = next((post for post in world.state.posts.values() if post["foreign_id"] == foreign_id), None)
    world.claim(foreign_id, *[known["id"]] if known else [])

    content = new_text(world, "import", author) | {"foreign_id": foreign_id}
    created_at = datetime.fromtimestamp(world.random.uniform(1e9, 1.5e9), UTC).isoformat()
    request = "POST", "/v1/posts", content | {"created_at": created_at}
    send = partial(world.client(author, by_backend=True).request, *request)
    await writing.write(world, author, send, content, known)


def some_post(world, among=None):
    """Often a recent one, which someone has yet to be sent. Its author or the backend acts on it."""
    posts = sorted(world.state.posts.values(), key=lambda post: int(post["body"].split()[1]))
    post = world.pick(world.pick([posts, posts[-4:]]) if among is None else among)
    author = post["author"]["id"]
    world.claim(post["id"])
    world.rely_on(author)
    actor = world.pick([author, BACKEND]) if world.state.shows(author, post["id"]) else BACKEND
    return post, actor


async def edit_item(world, item, actor, content):
    send = partial(world.client(actor).request, "PATCH", writing.path_of(item), content)
    await writing.write(world, actor, send, content, item)


async def roll_back_item(world, item, actor):
    number, old = world.pick(list(enumerate(world.state.revisions.get(item["id"], ()), 1)))
    if old["body"] == item["body"]:
        raise Skip
    send = partial(
        world.client(actor).request, "POST", f"{writing.path_of(item)}/rollback", {"revision": number}
    )
    content = {key: old[key] for key in ("body", "tags", "media") if key in old}
    await writing.write(world, actor, send, content, item)


@action(8)
async def edit(world):
    post, actor = some_post(world)
    await edit_item(world, post, actor, new_text(world, "edit", post["author"]["id"]))


@action(3)
async def roll_back(world):
    edited = [post for id, post in world.state.posts.items() if id in world.state.revisions]
    await roll_back_item(world, *some_post(world, edited))


@action(4)
async def delete(world):
    post, actor = some_post(world)
    if f"ext:{post['foreign_id']}" not in THREADS:
        world.claim(*dict(world.state.uses_within(post["id"])))
        request = world.client(actor).request("DELETE", writing.path_of(post))
        await writing.change(world, request, post, status="deleted")


@action(2)
async def change_profile(world):
    state, user = world.state, world.pick(USERS)
    actor, images = world.pick([user, user, BACKEND]), some_images(world, user)
    profile = {"name": world.unique("name"), "avatar": images[0] if images else None}
    world.claim(*images, *(url for url, keeper in state.uses if keeper == user))
    await world.client(actor).request("PUT", f"/v1/users/{user}", profile)

    def change(state):
        state.use(actor, set(images).difference(state.profiles.get(user, ())), user)
        state.profiles[user] = profile_of(profile)
        state.release({(url, keeper) for url, keeper in state.uses if keeper == user and url not in images})

    event = Event("user.updated", {"id": user, **profile}, user, life=state.lives.get(user, 0))
    await world.record(event, change)


@action(2)
async def publish(world, channel=None):
    channel, data = channel or world.pick(APPS), {"text": world.unique("héllo")}
    answer = await world.client(BACKEND).request("POST", f"/v1/channels/{channel}/events", data)
    await world.record(Event("message", data, to=channel), at=answer["position"])


@action(1)
async def mark_read(world):
    await world.client(world.pick(USERS)).request("PUT", "/v1/notifications/read", {})


@action(1)
async def move_threshold(world):
    """It decides which way posts travel, and nothing that a client sees."""
    change = {"followers": world.pick([1, 2, 2, 3])}
    await world.pick(world.operators).request("PUT", "/v1/ops/celebrity-threshold", change)


@action(1)
async def flush_redis(world):
    if (redis := world.nodes.redis) and not world.nodes.is_redis_down:
        await asyncio.to_thread(redis.ask, "FLUSHALL")


def flip(pairs, pair):
    return lambda state: getattr(state, pairs).symmetric_difference_update({pair})


async def follow_or_stop(world, kind, pairs, pair, refused=None):
    """`pairs` names the field of the state, and `refused` is what a new follow gets."""
    (user, name), notify = pair, world.pick(["all", "all", "personalized", None])
    client, path = world.client(user), f"/v1/follows/{kind}/{name}"
    if pair in getattr(world.state, pairs):
        return await world.relate(client.request("DELETE", path), flip(pairs, pair), [user])

    def change(state):
        getattr(state, pairs).add(pair)
        state.bells[user, f"{kind}:{name}"] = notify

    request = client.request("PUT", path, {"notify": notify or "none"})
    if refused:
        assert await refusal(request) == refused
    else:
        await world.relate(request, change, [user])


def _pair(world, among=None, outside=frozenset()):
    everyone = {(owner, target) for owner in USERS for target in USERS if owner != target}
    owner, target = world.pick((everyone if among is None else among) - outside)
    # One change to a home in a round, so that its refresh is known by sight.
    world.claim(owner)
    return owner, target


@action(8)
async def follow(world):
    pair = _pair(world, outside=world.state.follows)
    await follow_or_stop(world, "user", "follows", pair, world.state.blocked(*pair) and (403, "blocked"))


@action(5)
async def unfollow(world):
    await follow_or_stop(world, "user", "follows", _pair(world, world.state.follows))


@action(5)
async def follow_tag_or_stop(world):
    world.claim(user := world.pick(USERS))
    await follow_or_stop(world, "tag", "followed_tags", (user, world.pick(TAGS)))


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
    await world.relate(
        world.client(owner).request("PUT", f"/v1/mutes/{target}"), flip("mutes", pair), [owner]
    )


@action(2)
async def unmute(world):
    owner, target = pair = _pair(world, world.state.mutes)
    request = world.client(owner).request("DELETE", f"/v1/mutes/{target}")
    await world.relate(request, flip("mutes", pair), [owner])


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
async def resubscribe(world):
    device = _some_device(world)
    watch, share = world.pick(device.watches), world.share()
    if device.socket:
        await device.resubscribe(watch, share)


@action(2)
async def rewind(world):
    """A device starts again from any position that it has passed."""
    device = _some_device(world)
    positions = [world.pick(world.history).position for _ in device.watches]
    reconnecting = world.reconnect(device)
    await device.drop()
    for watch, position in zip(device.watches, positions, strict=True):
        watch.check()
        watch.begin(min(position, watch.position, key=seq_of))
    await reconnecting


# Between them they put one event on every channel, which proves that nothing else came before it.
SENTINELS = [
    *(partial(post, author=user, verdict=writing.ALLOW) for user in USERS),
    *(partial(publish, channel=channel) for channel in APPS),
]
