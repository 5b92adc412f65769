"""Follows, blocks, mutes and memberships: reading them."""

from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    exists,
    literal,
    select,
    tuple_,
    union_all,
)

from ..protocol.names import key_of, user_source
from ..store.tables import OPEN, celebrities, relations
from .relations import Kind
from .visibility import is_open

_c = relations.c

# Where a list stopped: a relation's place, and the other user.
Place = tuple[int, str]


def home_sources() -> Select[str]:
    """All that makes up the home of the `viewer` parameter."""
    followed = select(_c.source).where(_c.owner == bindparam("viewer"), _c.kind == "follow", _c.until == OPEN)
    every = union_all(followed, select(literal(user_source("")) + bindparam("viewer"))).subquery()
    return select(every.c.source).where(is_open(every.c.source, in_home=True))


def is_pulled(source: ColumnElement[str]) -> ColumnElement[bool]:
    return ~source.startswith(user_source("")) | exists().where(celebrities.c.source == source)


_home = home_sources()
_PULLED = _home.where(is_pulled(_home.selected_columns.source))


def pulled_sources(connection: Connection, user: str) -> list[str]:
    """The sources of this user's home whose events are not pushed."""
    return list(connection.scalars(_PULLED, {"viewer": user}))


class Listing(NamedTuple):
    kind: Kind
    # Whose relations these are; or if `inbound`, the source that they are to.
    subject: str
    inbound: bool = False
    # Which sort of source is listed, if not `inbound`.
    prefix: str = user_source("")


def listed(
    connection: Connection, viewer: str | None, listing: Listing, after: Place | None, limit: int
) -> list[Place]:
    """The other ends of the relations, latest first."""
    kind, subject, inbound, prefix = listing
    other = _c.owner if inbound else _c.source
    query = (
        select(_c.place, other)
        .where((_c.source if inbound else _c.owner) == subject, _c.kind == kind, _c.until == OPEN)
        .order_by(_c.place.desc(), other.desc())
        .limit(limit)
    )
    if not inbound:
        query = query.where(_c.source.startswith(prefix))
    if after:
        query = query.where(tuple_(_c.place, other) < (after[0], after[1] if inbound else prefix + after[1]))
    if viewer:
        query = query.where(is_open(literal(user_source("")) + _c.owner if inbound else _c.source))
    rows = connection.execute(query, {"viewer": viewer}).all()
    return [(place, name if inbound else key_of(name)) for place, name in rows]
