"""Which followers want to be told of a post."""

from collections.abc import Collection, Sequence
from functools import cache

from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, func, or_, select, text

from ..protocol.models import Notify
from ..store.dialects import values_of
from ..store.tables import OPEN, comments, posts, relations, votes
from ..store.tables.bell import WITH_BELL
from ..store.transaction import SERIAL_BITS

# For `personalized`: how long ago a vote or a reply may have been.
_LATELY = 30 * 24 * 3600 * 10**6

_c = relations.c
# Only follows have a bell. Asking for the kind too would tempt the database to use another index.
_has_bell = text(WITH_BELL)
_FOLLOWERS = select(_c.owner, _c.notify).where(
    _has_bell,
    _c.source == bindparam("source"),
    _c.owner > bindparam("after"),
    _c.since < bindparam("published"),
    _c.until == OPEN,
)
_NEXT = _FOLLOWERS.order_by(_c.owner).limit(bindparam("limit"))
_COUNT = _FOLLOWERS.with_only_columns(func.count())


def _any(query: Select[str]) -> ColumnElement[bool]:
    """Unlike EXISTS, this is always run for each outer row, and never made a join that reads far more."""
    return query.limit(1).scalar_subquery().is_not(None)


def _is_by_author(
    post: ColumnElement[int], comment: ColumnElement[int], on_post: ColumnElement[bool]
) -> ColumnElement[bool]:
    other = comments.alias()
    of_post = select(posts.c.author).where(posts.c.id == post)
    of_comment = select(other.c.author).where(other.c.post == post, other.c.id == comment)
    return case((on_post, of_post.scalar_subquery()), else_=of_comment.scalar_subquery()) == bindparam(
        "author"
    )


@cache
def _with_bell(dialect: str) -> Select[str]:
    (source,) = values_of(dialect, "sources", _c.source).c
    return select(source).where(
        _any(select(_c.owner).where(_has_bell, _c.source == source).order_by(_c.owner))
    )


@cache
def _engaged(dialect: str) -> Select[str]:
    (person,) = values_of(dialect, "people", _c.owner).c
    v, c = votes.c, comments.c
    voted = select(v.voter).where(
        v.voter == person,
        v.created_at > bindparam("since"),
        v.value != 0,
        _is_by_author(v.post, v.item, v.item == v.post),
    )
    replied = select(c.author).where(
        c.author == person,
        # In an expression, so that the index of authors is used and not that of ids.
        c.id // (1 << SERIAL_BITS) > bindparam("since_ms", type_=c.id.type),
        _is_by_author(c.post, c.parent, c.parent == 0),
    )
    return select(person).where(or_(_any(voted), _any(replied)))


def with_bell(connection: Connection, sources: Collection[str]) -> set[str]:
    """Those that anyone follows with the bell on."""
    query = _with_bell(connection.dialect.name)
    return set(connection.scalars(query, {"sources": [[each] for each in sources]})) if sources else set()


def followers(
    connection: Connection, source: str, published: int, after: str, limit: int
) -> Sequence[tuple[str, Notify]]:
    """In order of name, those with the bell on who followed before `published` and still do."""
    parameters = {"source": source, "published": published, "after": after, "limit": limit}
    return [(name, notify) for name, notify in connection.execute(_NEXT, parameters).all()]


def count(connection: Connection, source: str, published: int, after: str) -> int:
    return connection.execute(_COUNT, {"source": source, "published": published, "after": after}).scalar_one()


def engaged(connection: Connection, people: Sequence[str], author: str | None, now: int) -> Sequence[str]:
    """Those who lately voted on, or replied to, a post or comment of the author."""
    since = now - _LATELY
    parameters = {"people": [[each] for each in people], "author": author, "since": since}
    return connection.scalars(
        _engaged(connection.dialect.name), parameters | {"since_ms": since // 1_000}
    ).all()
