"""Follows, blocks, mutes and memberships: reading them."""

from functools import cache
from typing import NamedTuple

from sqlalchemy import (
    Connection,
    Select,
    bindparam,
    literal,
    select,
    tuple_,
    union_all,
)

from ..protocol.names import key_of, user_source
from ..store.tables import OPEN, relations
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


_home = home_sources()


def sources_of_home(connection: Connection, user: str) -> list[str]:
    return list(connection.scalars(_home, {"viewer": user}).all())


class Listing(NamedTuple):
    kind: Kind
    # Whose relations these are; or if `inbound`, the source that they are to.
    subject: str
    inbound: bool = False
    # Which sort of source is listed, if not `inbound`.
    prefix: str = user_source("")


@cache
def _listed(inbound: bool, filtered: bool) -> Select[int, str]:
    subject, other = (_c.source, _c.owner) if inbound else (_c.owner, _c.source)
    after = tuple_(bindparam("place", type_=_c.place.type), bindparam("other", type_=other.type))
    query = (
        select(_c.place, other)
        .where(subject == bindparam("subject"), _c.kind == bindparam("kind"), _c.until == OPEN)
        .where(tuple_(_c.place, other) < after)
        .order_by(_c.place.desc(), other.desc())
        .limit(bindparam("limit"))
    )
    if not inbound:
        query = query.where(_c.source.startswith(bindparam("prefix")))
    if filtered:
        query = query.where(is_open(literal(user_source("")) + _c.owner if inbound else _c.source))
    return query


def listed(
    connection: Connection, viewer: str | None, listing: Listing, after: Place | None, limit: int
) -> list[Place]:
    """The other ends of the relations, latest first."""
    place, other = after or (OPEN, "")
    window = {"place": place, "other": other if listing.inbound else listing.prefix + other, "limit": limit}
    query = _listed(listing.inbound, bool(viewer))
    rows = connection.execute(query, listing._asdict() | window | {"viewer": viewer}).all()
    return [(place, name if listing.inbound else key_of(name)) for place, name in rows]
