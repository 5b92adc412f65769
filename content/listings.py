"""The ids of the newest posts of a source, or of all the sources in someone's home."""

from typing import Any

from sqlalchemy import Connection, Select, bindparam, func, select, true

from ..protocol.names import user_source
from ..store.tables import post_sources
from .graph import home_sources
from .visibility import hidden_sources, load_viewer


def _newest(source: Any) -> Select[int]:
    listing = post_sources.alias()
    return (
        select(listing.c.post)
        .where(listing.c.source == source, listing.c.post < bindparam("before"))
        .order_by(listing.c.post.desc())
        .limit(bindparam("limit"))
        .correlate_except(listing)
    )


def _newest_of_all(sources: Select[str], dialect: str) -> Select[int]:
    """Costs one index probe a source, however many posts each has.

    A page of n can draw only on the n sources whose newest posts are the newest.
    """
    each = sources.subquery()
    latest = _newest(each.c.source).limit(1).scalar_subquery()
    leading = (
        select(each.c.source).order_by(func.coalesce(latest, -1).desc()).limit(bindparam("limit")).subquery()
    )
    if dialect == "postgresql":
        found = _newest(leading.c.source).lateral()
        query = select(found.c.post).select_from(leading.join(found, true()))
    else:
        found = post_sources
        on = (found.c.source == leading.c.source) & found.c.post.in_(_newest(leading.c.source))
        query = select(found.c.post).select_from(leading.join(found, on))
    return query.distinct().order_by(found.c.post.desc()).limit(bindparam("limit"))


def _visible_home_sources() -> Select[str]:
    every = home_sources()
    return select(every.c.source).where(every.c.source.not_in(hidden_sources(in_home=True)))


_OF_SOURCE = _newest(bindparam("source"))
_OF_HOME = {dialect: _newest_of_all(_visible_home_sources(), dialect) for dialect in ("sqlite", "postgresql")}


def of_home(connection: Connection, before: int, limit: int, *, viewer: str) -> list[int]:
    query = _OF_HOME[connection.dialect.name]
    return list(connection.scalars(query, {"viewer": viewer, "before": before, "limit": limit}))


def of_user(connection: Connection, before: int, limit: int, *, viewer: str | None, user: str) -> list[int]:
    ids = list(
        connection.scalars(_OF_SOURCE, {"source": user_source(user), "before": before, "limit": limit})
    )
    # Checked second, so that a block is seen if any post made after it was.
    load_viewer(connection, viewer).require(user)
    return ids
