"""The ids of the newest posts of a source, or of all the sources in someone's home."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Self

from sqlalchemy import ColumnElement, Connection, Select, Subquery, Text, bindparam, cast, func, select, true

from ..protocol.names import user_source
from ..store.dialects import values_of
from ..store.tables import post_sources
from .graph import home_sources
from .skips import Skips, keeps_post

# Above every id.
TOP = 2**63 - 1
_SAMPLE_POSTS = 10


class Newest(NamedTuple):
    """The top of a listing: all its ids above `floor`, lowest first. With a floor of 0, that is all of it."""

    ids: Sequence[int]
    floor: int

    @classmethod
    def of(cls, highest_first: list[int], limit: int) -> Self:
        return cls(highest_first[::-1], highest_first[-1] - 1 if len(highest_first) == limit else 0)


def merge(tops: Sequence[Newest], before: int, limit: int) -> list[int] | None:
    """The highest ids below `before`. None if that goes deeper than the tops do."""
    floor = max(top.floor for top in tops)
    ids: set[int] = set()
    for listed, _ in tops:
        if listed and listed[-1] > floor:
            end = bisect_left(listed, before)
            ids.update(listed[max(bisect_right(listed, floor), end - limit) : end])
    return sorted(ids, reverse=True)[:limit] if len(ids) >= limit or not floor else None


def _newest(source: Any, skipping: bool) -> Select[int]:
    listing = post_sources.alias()
    return (
        select(listing.c.post)
        .where(listing.c.source == source, listing.c.post < bindparam("before"))
        .where(*([keeps_post(listing.c.post)] if skipping else []))
        .order_by(listing.c.post.desc())
        .limit(bindparam("limit"))
        .correlate_except(listing)
    )


def leading(sources: Subquery, best: ColumnElement[int]) -> Subquery:
    """A page of `limit` posts can draw only on the sources whose own best are the `limit` best. One post may
    be the best of many sources, so those that tie take one place."""
    # Without an offset, SQLite would work out each source's best twice.
    each = select(sources.c.source, best.label("best")).offset(0).subquery()
    turn = func.dense_rank().over(order_by=each.c.best.desc().nulls_last()).label("turn")
    ranked = select(each.c.source, turn).subquery()
    return select(ranked.c.source).where(ranked.c.turn <= bindparam("limit")).subquery()


def _newest_of_all(
    sources: Select[str], dialect: str, skipping: bool, depth_parameter: str = "limit"
) -> Select[int]:
    """Costs one index probe a source, however many posts each has."""
    each = sources.subquery()
    first = leading(each, _newest(each.c.source, skipping).limit(1).scalar_subquery())
    own = _newest(first.c.source, skipping).limit(bindparam(depth_parameter))
    own = own.where(own.selected_columns.post >= bindparam("lowest", 0, type_=post_sources.c.post.type))
    if dialect == "postgresql":
        found = own.lateral()
        query = select(found.c.post).select_from(first.join(found, true()))
    else:
        found = post_sources
        on = (found.c.source == first.c.source) & found.c.post.in_(own)
        query = select(found.c.post).select_from(first.join(found, on))
    return query.distinct().order_by(found.c.post.desc()).limit(bindparam("limit"))


_DIALECTS = "sqlite", "postgresql"
_home = home_sources()
_OF_SOURCE = {skipping: _newest(bindparam("source"), skipping) for skipping in (False, True)}
_OF_HOME: dict[tuple[str, bool], Select[int]] = {
    (dialect, skipping): _newest_of_all(_home, dialect, skipping)
    for dialect in _DIALECTS
    for skipping in (False, True)
}
# With celebrities, so that a timeline also serves a page that began before one of them was promoted.
_pushed = _home.where(_home.selected_columns.source.startswith(user_source("")))
_PUSHED = {dialect: _newest_of_all(_pushed, dialect, False, "depth") for dialect in _DIALECTS}


@cache
def _tops(dialect: str) -> Select[str, str]:
    """Each source's ids come as one text, since a row for each would cost five times as much."""
    (source,) = values_of(dialect, "sources", post_sources.c.source).c
    ids = cast(_newest(source, False).subquery().c.post, Text)
    return select(source, select(func.aggregate_strings(ids, " ")).scalar_subquery())


def tops(connection: Connection, sources: Sequence[str], limit: int) -> dict[str, Newest]:
    parameters = {"sources": [(source,) for source in sources], "before": TOP, "limit": limit}
    return {
        source: Newest.of(sorted(map(int, (ids or "").split()), reverse=True), limit)
        for source, ids in connection.execute(_tops(connection.dialect.name), parameters).all()
    }


def of_source(connection: Connection, before: int, limit: int, *, source: str, skips: Skips) -> list[int]:
    parameters = {"source": source, "before": before, "limit": limit} | skips.parameters()
    return list(connection.scalars(_OF_SOURCE[bool(skips)], parameters))


def of_home(connection: Connection, before: int, limit: int, *, viewer: str, skips: Skips) -> list[int]:
    parameters = {"viewer": viewer, "before": before, "limit": limit} | skips.parameters()
    return list(connection.scalars(_OF_HOME[connection.dialect.name, bool(skips)], parameters))


def pushed_to(connection: Connection, viewer: str, limit: int) -> Newest:
    def newest(**bounds: int) -> list[int]:
        parameters = {"viewer": viewer, "before": TOP, "limit": limit, **bounds}
        return list(connection.scalars(_PUSHED[connection.dialect.name], parameters))

    # A few posts of each source show how far back to go, which saves reading `limit` of every one.
    found = newest(depth=_SAMPLE_POSTS)
    if len(found) >= _SAMPLE_POSTS:
        found = newest(depth=limit, lowest=found[-1] if len(found) == limit else 0)
    return Newest.of(found, limit)
