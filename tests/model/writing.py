"""What a write does to a post or a comment, and who is told. Several actions share each of these."""

import asyncio

from feedline.store.tables import OPEN
from feedline.store.tables.editing import holds
from sqlalchemy import select

from ..support.site import until
from .model import USERS, views_of
from .state import BACKEND, about, tags_of, urls_in

ALLOW = {"verdict": "allow"}
_VERDICTS = [*[ALLOW] * 5, ALLOW | {"labels": ["seen"]}, {"verdict": "block"}, {"verdict": "later"}]


def answered(answer=None):
    """Stands for a request that has been made already."""
    return asyncio.sleep(0, answer)


def path_of(item):
    return f"/v1/{'comments' if 'post_id' in item else 'posts'}/{item['id']}"


def _event(state, before, after):
    """To subscribers, what starts being live is created, and what stops is deleted."""
    item = after or before
    post = state.posts[item["post_id"]] if "post_id" in item else None
    was, now = (
        bool(each) and each["status"] == (post or each)["status"] == "live" for each in (before, after)
    )
    if not (was or now) or before == after:
        return None
    kind = f"{'comment' if post else 'post'}.{'deleted' if not now else 'updated' if was else 'created'}"
    event = about(kind, *((post, item) if post else (item,)))
    if now:
        event = event._replace(retractions=state.retractions.get(item["id"], 0))
        accepted = was and after.get("accepted_id") != before.get("accepted_id")
        return event._replace(had=tags_of(before) if was else None, accepts=accepted and after["accepted_id"])
    gone = {name: item[name] for name in ("id", "foreign_id", "post_id", "parent_id") if name in item}
    # Its edits are no longer replayed, so the tags that they took it from are told again.
    return event._replace(data=gone, item=None, tags=tags_of(before) | state.retagged.get(item["id"], set()))


def _refresh(state, event):
    """A post's comments come and go with it, and their channels are told to refresh."""
    if event and event.type in ("post.created", "post.deleted") and state.comments_on(event.post):
        thread = [f"thread:ext:{event.data['foreign_id']}"] * (event.type == "post.created")
        channels = [f"comments:{event.community}", *thread]
        if told := [pair for pair in views_of(*USERS) if pair[1] in channels]:
            return event._replace(type="refresh", data=None, item=None, to=told)


async def record(world, before, after, *, waiting=False, retracts=False, at=None, by=None):
    """An item has gone from one form to another. `by` wrote new text. Returns where in the log that was."""
    event = _event(world.state, before, after)

    def change(state):
        state.put(after)
        if by:
            state.use(by, set(urls_in(after)).difference(urls_in(before) if before else ()), after["id"])
        state.waiting = state.waiting | {after["id"]} if waiting else state.waiting - {after["id"]}
        if before and before["body"] != after["body"]:
            state.revisions[after["id"]] = (*state.revisions.get(after["id"], ()), before)
        if retracts:
            id = after["id"]
            state.revisions[id] = tuple(each | {"status": "removed"} for each in state.revisions[id])
            state.retractions[id] = state.retractions.get(id, 0) + 1
        if event and event.had is not None:
            state.retagged[after["id"]] = state.retagged.get(after["id"], set()) | (event.had ^ event.tags)

    return await world.record(event, change, then=_refresh(world.state, event), at=at)


async def change(world, request, before, **changes):
    """A write that leaves the text as it is."""
    answer, after = await request, before | changes
    assert answer is None or answer == answer | changes
    await record(
        world, before, after, waiting="status" not in changes and before["id"] in world.state.waiting
    )


def _is_left_to_backend(connection, item):
    return connection.scalar(select(holds.c.due_at).filter_by(item=item)) == OPEN


async def write(world, actor, send, content, before=None, verdict=None):
    """New text, from the request that `send` makes. With a publish gate, it is held until the verdict."""
    world.rely_on(*urls_in(content))
    verdict = verdict or world.pick(_VERDICTS)
    status = before["status"] if before else "live"
    screened = world.gate and actor != BACKEND and status == "live"
    caught = screened or (before and before["id"] in world.state.waiting)
    if before and "post_id" in before and not world.state.is_live(before["post_id"]):
        # An `allow` would be put off until the post is back.
        verdict = {"verdict": "later"}
    if caught:
        world.gate.verdicts[content["body"]] = verdict

    written = await send()
    assert written == written | content | {"status": "held" if caught else status}
    assert written["author"]["id"] == (before["author"]["id"] if before else actor)
    retracts = status == "removed" or (status == "held" and actor == BACKEND and not caught)
    at = await record(world, before, written, waiting=caught, retracts=retracts, by=actor)
    if caught and verdict["verdict"] == "later":
        # Until then, a write to it is told to try again.
        await until(lambda: world.nodes.database.read(_is_left_to_backend, int(written["id"])), 40)
    if caught and verdict["verdict"] != "later":
        ruled = {"status": "live" if verdict["verdict"] == "allow" else "removed"}
        ruled["labels"] = verdict.get("labels", written["labels"])

        async def is_ruled():
            await asyncio.sleep(0.03)
            return ruled.items() <= (await world.backend.request("GET", path_of(written))).items()

        await until(is_ruled, 40)
        await record(world, written, written | ruled, at=at)
