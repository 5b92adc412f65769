"""Follows, blocks and mutes: reading them."""

from sqlalchemy import (
    ColumnElement,
    Connection,
    Subquery,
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
from .visibility import hidden_sources, load_viewer

_c = relations.c

# Where a list stopped: the position at which a relation began, and the other user.
Place = tuple[int, str]


def home_sources() -> Subquery:
    """All that makes up the home of the `viewer` parameter, before the rule of visibility."""
    followed = select(_c.source).where(_c.owner == bindparam("viewer"), _c.kind == "follow", _c.until == OPEN)
    return union_all(followed, select(literal(user_source("")) + bindparam("viewer"))).subquery()


def is_pulled(source: ColumnElement[str]) -> ColumnElement[bool]:
    return exists().where(celebrities.c.source == source)


_home = home_sources()
_PULLED = select(_home.c.source).where(is_pulled(_home.c.source))


def pulled_sources(connection: Connection, user: str) -> list[str]:
    """The sources of this user's home whose events are not pushed."""
    return list(connection.scalars(_PULLED, {"viewer": user}))


def listed(
    connection: Connection,
    viewer: str | None,
    user: str,
    kind: Kind,
    inbound: bool,
    after: Place | None,
    limit: int,
) -> list[Place]:
    """Those whom `user` follows, blocks or mutes, or if `inbound` those who follow `user`: newest first."""
    other = _c.owner if inbound else _c.source
    query = (
        select(_c.since, other)
        .where(
            _c.source == user_source(user) if inbound else _c.owner == user, _c.kind == kind, _c.until == OPEN
        )
        .order_by(_c.since.desc(), other.desc())
        .limit(limit)
    )
    if after:
        query = query.where(
            tuple_(_c.since, other) < (after[0], after[1] if inbound else user_source(after[1]))
        )
    if kind == "follow":
        load_viewer(connection, viewer).require(user)
        source = literal(user_source("")) + _c.owner if inbound else _c.source
        query = query.where(source.not_in(hidden_sources()))
    rows = connection.execute(query, {"viewer": viewer}).all()
    return [(since, name if inbound else key_of(name)) for since, name in rows]
