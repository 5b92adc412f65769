"""Communities, which the backend makes and manages."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Row, bindparam, select, update

from ..protocol.discussion import Community, CommunityChange
from ..protocol.errors import Refusal
from ..protocol.names import EVERYONE, community_source, key_of
from ..store.dialects import among, upsert
from ..store.tables import communities
from ..store.transaction import Transaction
from ..store.writer import one_by_one
from .visibility import Viewer

_c = communities.c
_NAMED = select(communities).where(among("sources", _c.source))
_ADD_FOLLOWERS = (
    update(communities).where(_c.source == bindparam("s")).values(followers=_c.followers + bindparam("step"))
)


class CommunityUpdate(NamedTuple):
    name: str
    change: CommunityChange


def _shown(row: Row[*tuple[Any, ...]]) -> Community:
    return Community(key_of(row.source), *row[1:])


def load(connection: Connection, names: Collection[str]) -> dict[str, Community]:
    rows = connection.execute(_NAMED, {"sources": list(map(community_source, names))}) if names else ()
    return {community.name: community for community in map(_shown, rows)}


def public(connection: Connection, after: str, limit: int) -> list[Community]:
    query = select(communities).where(_c.source > community_source(after), ~_c.private)
    return list(map(_shown, connection.execute(query.order_by(_c.source).limit(limit))))


def refusal_at(name: str, community: Community | None, viewer: Viewer) -> Refusal | None:
    """Why this viewer may not read, follow or post in a community, if there is a reason."""
    if community is None:
        return Refusal("not_found", f"there is no community {name[:60]!r}")
    if community.private and not viewer.enters(name):
        return Refusal("forbidden", f"the community {name[:60]!r} is private, and you are not a member")
    return None


@one_by_one
def put(transaction: Transaction, request: CommunityUpdate) -> Community:
    connection, name = transaction.connection, request.name
    before = load(connection, [name]).get(name)
    after = msgspec.structs.replace(before or Community(name), **msgspec.to_builtins(request.change))
    if after != before:
        values = {"title": after.title, "rules": after.rules, "private": after.private}
        statement = upsert(connection, communities).values(source=community_source(name), **values)
        connection.execute(statement.on_conflict_do_update(index_elements=["source"], set_=values))
        transaction.log("community.changed", [community_source(name)])
    # Its posts may be on anyone's page, by way of their authors.
    if before and before.private != after.private:
        transaction.log("relations.changed", [EVERYONE])
    return after


def add_followers(connection: Connection, steps: Counter[str]) -> None:
    if steps:
        connection.execute(_ADD_FOLLOWERS, [{"s": source, "step": step} for source, step in steps.items()])
