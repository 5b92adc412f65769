"""Crashes, revocations and erasure. Each takes a second or more, so a run has a few, at set steps."""

import asyncio
from functools import partial

from feedline.content import standings

from ..support.requests import refusal
from . import actions, discussion, images, writing
from .model import THREADS, USERS, seq_of, views_of
from .nodes import claims_of
from .state import Event

# These are safe to repeat, so they can be under way when a node dies.
_REPEATABLE = [actions.post, actions.publish, actions.follow, *[discussion.comment, discussion.vote] * 2]


async def crash_node(world):
    """kill -9 in the midst of writes. A node may lose its last second of views, so none must be waiting."""
    nodes, victim = world.nodes, world.pick(world.nodes.processes)
    others = [url for url in world.site.urls if url != victim.url]

    async def crash(world):
        # As soon as the first of them is answered.
        await world.first_write.wait()
        await nodes.kill(victim)
        resuming = [device for device in world.devices if device.url == victim.url]
        for device in resuming:
            await device.drop()
            if others:
                await device.connect("json", others[0])
        await asyncio.to_thread(victim.start)

    nodes.is_crashing = True
    await world.play([crash, actions.post, images.upload, *world.random.choices(_REPEATABLE, k=30)])
    nodes.is_crashing = False


async def crash_redis(world):
    """It is flushed, then killed, and comes back empty. Writes and resumes go on throughout."""
    if not (redis := world.nodes.redis):
        return await crash_node(world)
    for _ in range(3):
        await world.play([actions.flush_redis, *actions.SENTINELS])
    world.nodes.is_redis_down = True
    await world.play([lambda _: asyncio.to_thread(redis.stop), *world.some_actions(8)])
    await world.play(world.some_actions(8))
    await world.play([lambda _: asyncio.to_thread(redis.start), *world.some_actions(8)])
    world.nodes.is_redis_down = False


async def _lock_out(world, user, method, path, refused, close_code):
    """No event from after it reaches the user, and their token is refused on every node."""
    device = world.device_of(user)
    await world.reconnect(device)
    old = [world.site.client(user, url=url, **claims_of(user)) for url in world.site.urls]

    async def lock_out(world):
        world.claim(device, ("token", user))
        await world.backend.request(method, f"/v1/users/{user}{path}")

    await world.play([lock_out, *world.some_actions(8), *actions.SENTINELS])
    for client in old:
        assert await refusal(client.request("GET", "/v1/home")) == refused
    barred_at = (await world.nodes.database.read(standings.load, [user]))[user].seq
    for stream in device.streams:
        assert await stream.closed() == close_code
        late = [each for each in stream.messages if "data" in each and "position" in each]
        late = [each for each in late if seq_of(each["position"]) > barred_at]
        assert not late, f"{user} was sent this after being locked out: {late}"
    await device.drop()


async def revoke(world):
    await _lock_out(world, user := world.pick(USERS), "DELETE", "/tokens", (401, "token_revoked"), 4102)
    world.sign_in(user)


async def suspend(world):
    await _lock_out(world, user := world.pick(USERS), "PUT", "/suspension", (403, "suspended"), 4202)
    await world.backend.request("DELETE", f"/v1/users/{user}/suspension")


async def erase(world):
    """The site must be at rest. The user then comes back, with a new token and nothing else."""
    state, user = world.state, world.pick(USERS[len(THREADS) :])
    device = world.device_of(user)
    await device.drop()

    def forget(state):
        state.lives[user] = state.lives.get(user, 0) + 1
        state.votes = {key: value for key, value in state.votes.items() if key[1] != user}
        state.views = {pair for pair in state.views if pair[1] != user}
        state.dropped_views &= state.views
        state.rings_found = {group: ring for group, ring in state.rings_found.items() if user not in group}
        state.release({pair for pair in state.uses if pair[1] == user})
        for url in [url for url, image in state.images.items() if image.owner == user]:
            state.drop_image(url)

    async def erase(world):
        await world.backend.request("DELETE", f"/v1/users/{user}")
        await world.record(None, forget)
        for post in state.posts.values():
            if state.author_of(post["id"]) == user:
                await writing.change(world, writing.answered(), post, status="deleted")
        for comment in state.comments.values():
            if state.author_of(comment["id"]) == user != state.author_of(comment["post_id"]):
                await discussion.deleted_comment(world, writing.answered(), comment)
        await _end_relations(world, user)
        if user in state.profiles:
            blank = {"id": user, "name": None, "avatar": None}
            event = Event("user.updated", blank, user, life=state.lives.get(user, 0) + 1)
            await world.record(event, lambda state: state.profiles.pop(user))

    await world.play([erase])
    world.sign_in(user)
    if world.gate:
        world.gate.pushed[user].clear()
    device.ear.begin(device.ear.position)


async def _end_relations(world, user):
    """Their own end first, and then their followers'. Others' blocks and mutes of the user stay."""
    kinds = "follows", "blocks", "mutes", "followed_communities", "followed_tags", "members"
    own = {kind: {pair for pair in getattr(world.state, kind) if pair[0] == user} for kind in kinds}
    inbound = {"follows": {pair for pair in world.state.follows if pair[1] == user}}

    def end(state, ended):
        for kind, pairs in ended.items():
            getattr(state, kind).difference_update(pairs)

    if any(own.values()):
        blocked = sorted(target for _, target in own["blocks"])
        others = views_of(user, *blocked) if blocked or own["members"] else ()
        await world.relate(writing.answered(), partial(end, ended=own), [user, *blocked], others)
    if followers := sorted(owner for owner, _ in inbound["follows"]):
        await world.relate(writing.answered(), partial(end, ended=inbound), followers)
