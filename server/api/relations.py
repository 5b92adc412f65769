"""Follows, blocks and mutes."""

from typing import Literal

from msgspec import UNSET

from ...content import relations
from ...content.graph import Listing
from ...content.relations import Change, Kind, Relation
from ...protocol.discussion import Community
from ...protocol.errors import Refusal
from ...protocol.models import Follow, FollowOptions, Name, Notify, Page, Paging, Tag, User
from ...protocol.names import tag_source, user_source
from .call import Call
from .routes import Routes

routes = Routes()


Followed = Literal["user", "community", "tag"]


async def change(
    call: Call,
    kind: Kind,
    source: str,
    holds: bool,
    notify: Notify | None = None,
    *,
    owner: str | None = None,
) -> relations.Outcome:
    relation = Relation(owner or call.caller.require_user(), kind, source)
    return await call.node.writer.submit(relations.change, Change(relation, holds, notify))


def _source(kind: Followed, name: str) -> str:
    return tag_source(name) if kind == "tag" else f"{kind}:{name}"


def _as_follow(source: str, terms: relations.Terms | None) -> Follow:
    if terms is None:
        raise Refusal("not_found", f"you do not follow {source[:60]!r}")
    return relations.as_follow(source, terms)


@routes("GET", "/v1/follows/community", "read")
async def list_followed_communities(call: Call, query: Paging) -> Page[Community]:
    """The communities that the caller follows, latest first."""
    return await call.node.people.followed_communities(call.caller.require_user(), query)


@routes("GET", "/v1/follows/tag", "read")
async def list_followed_tags(call: Call, query: Paging) -> Page[Tag]:
    """The tags that the caller follows, latest first."""
    return await call.node.people.followed_tags(call.caller.require_user(), query)


@routes("GET", "/v1/follows/{kind}/{name}", "read")
async def read_follow(call: Call, kind: Followed, name: Name) -> Follow:
    """The caller's follow of a user, a community or a tag, or 404."""
    relation = Relation(call.caller.require_user(), "follow", _source(kind, name))
    return _as_follow(
        relation.source, (await call.node.database.read(relations.current, [relation])).get(relation)
    )


@routes("PUT", "/v1/follows/{kind}/{name}", "follow")
async def follow(call: Call, kind: Followed, name: Name, body: FollowOptions) -> Follow:
    """Follows a user, a community or a tag."""
    outcome = await change(
        call, "follow", _source(kind, name), True, None if body.notify is UNSET else body.notify
    )
    return _as_follow(_source(kind, name), outcome.terms)


@routes("DELETE", "/v1/follows/{kind}/{name}", "follow")
async def unfollow(call: Call, kind: Followed, name: Name) -> None:
    """Stops following a user, a community or a tag."""
    await change(call, "follow", _source(kind, name), False)


@routes("GET", "/v1/blocks", "read")
async def list_blocks(call: Call, query: Paging) -> Page[User]:
    """Those whom the caller blocks, latest first."""
    return await call.node.people.unfiltered(Listing("block", call.caller.require_user()), query)


@routes("PUT", "/v1/blocks/{user}", "follow")
async def block(call: Call, user: Name) -> None:
    """Blocks a user: neither sees the other, and follows between them end."""
    await change(call, "block", user_source(user), True)


@routes("DELETE", "/v1/blocks/{user}", "follow")
async def unblock(call: Call, user: Name) -> None:
    """Lifts a block. The follows that it ended do not come back."""
    await change(call, "block", user_source(user), False)


@routes("GET", "/v1/mutes", "read")
async def list_mutes(call: Call, query: Paging) -> Page[User]:
    """Those whom the caller mutes, latest first."""
    return await call.node.people.unfiltered(Listing("mute", call.caller.require_user()), query)


@routes("PUT", "/v1/mutes/{user}", "follow")
async def mute(call: Call, user: Name) -> None:
    """Keeps a user's posts out of the caller's home."""
    await change(call, "mute", user_source(user), True)


@routes("DELETE", "/v1/mutes/{user}", "follow")
async def unmute(call: Call, user: Name) -> None:
    """Lifts a mute."""
    await change(call, "mute", user_source(user), False)
