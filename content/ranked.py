"""Posts in `hot` and `top` order, as they stood at a position of the log."""

from functools import cache, partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, Select, bindparam, func, select, tuple_

from ..store.dialects import first_of_each
from ..store.log import read_head
from ..store.tables import post_sources, posts
from .graph import home_sources
from .listings import leading
from .past_scores import AS_OF, votes_then
from .ranks import RANKS, Place
from .skips import Skips, keeps_post

_BIG = post_sources.c.post.type
_SOURCE = bindparam("source", type_=post_sources.c.source.type)


class Ranking(NamedTuple):
    """One snapshot of one order."""

    # A source; or with `in_home`, the user whose home it is.
    subject: str
    in_home: bool
    # A key of RANKS.
    rank: str
    # Only posts with a higher id take part.
    floor: int
    as_of: int


@cache
def _unchanged(
    dialect: str, in_home: bool, rank: str, recent: bool, skipping: bool
) -> Select[*tuple[Any, ...]]:
    def first(source: ColumnElement[str], table: FromClause) -> Select[*tuple[Any, ...]]:
        c = table.c
        # A recent period is a small part of a listing: better sorted than sifted from the rank's index.
        ranked_by = c[rank] + 0 if recent else c[rank]
        query = (
            select(c[rank], c.post)
            .where(c.source == source, c.version <= AS_OF)
            .where(
                tuple_(ranked_by, c.post) < tuple_(bindparam("rank", type_=_BIG), bindparam("id", type_=_BIG))
            )
            .order_by(ranked_by.desc(), c.post.desc())
            .limit(bindparam("limit"))
        )
        query = query.where(keeps_post(c.post)) if skipping else query
        return query.where(c.post > bindparam("floor")) if recent else query

    if not in_home:
        return first(_SOURCE, post_sources)
    every, table = home_sources().subquery(), post_sources.alias()
    best = first(every.c.source, table).with_only_columns(table.c[rank]).limit(1).correlate_except(table)
    sources = leading(every, best.scalar_subquery())
    found = first_of_each(dialect, sources, partial(first, sources.c.source), post_sources)
    return (
        select(*found.c).distinct().order_by(*(column.desc() for column in found.c)).limit(bindparam("limit"))
    )


@cache
def _changed(in_home: bool) -> Select[*tuple[Any, ...]]:
    c = post_sources.c
    return (
        select(c.post, *votes_then(c.post, c.post, posts.c.ups, posts.c.downs))
        .join(posts, posts.c.id == c.post)
        .where(c.source.in_(home_sources()) if in_home else c.source == _SOURCE, c.version > AS_OF)
    )


def places(connection: Connection, ranking: Ranking, after: Place, limit: int, skips: Skips) -> list[Place]:
    subject, in_home, rank, floor, as_of = ranking
    parameters = {"viewer" if in_home else "source": subject, "as_of": as_of}
    window = {"rank": after[0], "id": after[1], "floor": floor, "limit": limit} | skips.parameters()
    query = _unchanged(connection.dialect.name, in_home, rank, bool(floor), bool(skips))
    found: set[Place] = {
        (value, post) for value, post in connection.execute(query, parameters | window).all()
    }
    # Read second, so that a post which changes in between is found twice rather than not at all.
    moved = read_head(connection).seq > as_of
    for post, ups, downs in connection.execute(_changed(in_home), parameters) if moved else ():
        if post > floor and (place := (RANKS[rank](post, ups, downs), post)) < after:
            found.add(place)
    return sorted(found, reverse=True)[:limit]


def last_change(connection: Connection, source: str) -> int:
    """The earliest position that has today's order, so that every node names a snapshot alike."""
    return connection.scalar(select(func.max(post_sources.c.version)).filter_by(source=source)) or 0
