"""Follows, blocks and mutes."""

from msgspec import UNSET

from ...content import relations
from ...content.relations import Change, Kind, Relation
from ...protocol.errors import Refusal
from ...protocol.models import Follow, FollowOptions, Name, Notify, Page, Paging, User
from .call import Call
from .routes import Routes

routes = Routes()


async def _change(
    call: Call, kind: Kind, user: str, holds: bool, notify: Notify | None = None
) -> relations.Outcome:
    change = Change(Relation(call.caller.require_user(), kind, user), holds, notify)
    return await call.node.writer.submit(relations.change, change)


def _as_follow(name: str, terms: relations.Terms | None) -> Follow:
    if terms is None:
        raise Refusal("not_found", "you do not follow this user")
    return relations.as_follow(name, terms)


@routes("GET", "/v1/follows/user/{name}", "read")
async def read_follow(call: Call, name: Name) -> Follow:
    """The caller's follow of a user, or 404."""
    relation = Relation(call.caller.require_user(), "follow", name)
    return _as_follow(name, (await call.node.database.read(relations.current, [relation])).get(relation))


@routes("PUT", "/v1/follows/user/{name}", "follow")
async def follow(call: Call, name: Name, body: FollowOptions) -> Follow:
    """Follows a user."""
    outcome = await _change(call, "follow", name, True, None if body.notify is UNSET else body.notify)
    return _as_follow(name, outcome.terms)


@routes("DELETE", "/v1/follows/user/{name}", "follow")
async def unfollow(call: Call, name: Name) -> None:
    """Stops following a user."""
    await _change(call, "follow", name, False)


@routes("GET", "/v1/blocks", "read")
async def list_blocks(call: Call, query: Paging) -> Page[User]:
    """Those whom the caller blocks, latest first."""
    return await call.node.people.page(None, call.caller.require_user(), "block", query)


@routes("PUT", "/v1/blocks/{user}", "follow")
async def block(call: Call, user: Name) -> None:
    """Blocks a user: neither sees the other, and follows between them end."""
    await _change(call, "block", user, True)


@routes("DELETE", "/v1/blocks/{user}", "follow")
async def unblock(call: Call, user: Name) -> None:
    """Lifts a block. The follows that it ended do not come back."""
    await _change(call, "block", user, False)


@routes("GET", "/v1/mutes", "read")
async def list_mutes(call: Call, query: Paging) -> Page[User]:
    """Those whom the caller mutes, latest first."""
    return await call.node.people.page(None, call.caller.require_user(), "mute", query)


@routes("PUT", "/v1/mutes/{user}", "follow")
async def mute(call: Call, user: Name) -> None:
    """Keeps a user's posts out of the caller's home."""
    await _change(call, "mute", user, True)


@routes("DELETE", "/v1/mutes/{user}", "follow")
async def unmute(call: Call, user: Name) -> None:
    """Lifts a mute."""
    await _change(call, "mute", user, False)
