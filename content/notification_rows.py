"""Notifications as they are stored, and reading them. What one shows, and to whom, is settled on reading."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, literal, or_, select, tuple_

from ..protocol.names import community_source, user_source
from ..protocol.notifications import EXCERPT_CHARS, MAX_UNREAD, Notification, NotificationKind
from ..store.dialects import among
from ..store.tables import OPEN, comments, posts
from ..store.tables.bell import notifications
from ..store.tables.editing import holds
from ..store.times import to_datetime
from . import comment_rows, post_rows, users
from .visibility import is_open

RECIPIENTS_A_PAGE = 10_000
# Pages and the count look no further back than this, since any number may be hidden.
_LATEST_KEPT = 3_000


class NotificationRow(NamedTuple):
    post: int
    item: int
    kind: NotificationKind
    seq: int
    created_at: int
    read: bool


_c, _post, _comment = notifications.c, posts.c, comments.c
_COLUMNS = _c.post, _c.item, _c.kind, _c.seq, _c.created_at, _c.read
_user, _community = literal(user_source("")), literal(community_source(""))

# Subqueries, since a join would leave the database free to begin with all the posts.
_post_is_shown = select(_post.id).where(
    _post.id == _c.post,
    is_open(_user + _post.author, in_home=True),
    or_(_post.community.is_(None), is_open(_community + _post.community)),
)
_comment_is_shown = select(_comment.id).where(
    _comment.post == _c.post,
    _comment.id == _c.item,
    _comment.status == "live",
    is_open(_user + _comment.author, in_home=True),
)
_OWN = select(_c.seq).where(_c.recipient == bindparam("viewer"))
_OWN_BETWEEN = _OWN.where(_c.seq > bindparam("after"), _c.seq <= bindparam("through"))


def _visible(own: Select[int], post_stands: ColumnElement[bool]) -> Select[int]:
    """The ids of those that the `viewer` parameter has and may now see."""
    return own.where(
        _post_is_shown.where(post_stands).scalar_subquery().is_not(None),
        or_(_c.item == _c.post, _comment_is_shown.scalar_subquery().is_not(None)),
    )


_is_live = _post.status == "live"
_at_the_gate = select(holds.c.item).filter_by(post=_post.id, item=_post.id).scalar_subquery().is_not(None)
_REPLAYED = _visible(_OWN_BETWEEN, _is_live | ((_c.item != _c.post) & _at_the_gate)).order_by(_c.seq)
_too_old = _OWN.order_by(_c.seq.desc()).offset(_LATEST_KEPT).limit(1).correlate(None).scalar_subquery()
_VISIBLE = _visible(_OWN.where(_c.seq > func.coalesce(_too_old, 0)), _is_live)

_LATEST = (
    _VISIBLE.with_only_columns(*_COLUMNS)
    .where(_c.seq < bindparam("before"))
    .order_by(_c.seq.desc())
    .limit(bindparam("limit"))
)
_UNREAD = select(func.count()).select_from(
    _VISIBLE.where(~_c.read, _c.seq <= bindparam("through"))
    .order_by(_c.seq.desc())
    .limit(MAX_UNREAD)
    .subquery()
)
_place = tuple_(bindparam("seq", type_=_c.seq.type), bindparam("recipient", type_=_c.recipient.type))
_RECIPIENTS = (
    select(_c.seq, _c.recipient)
    .where(tuple_(_c.seq, _c.recipient) > _place, _c.seq <= bindparam("last"))
    .order_by(_c.seq, _c.recipient)
    .limit(RECIPIENTS_A_PAGE)
)
_ONE_OF_EACH = select(*_COLUMNS).where(among("keys", _c.seq, _c.recipient))


def latest(connection: Connection, user: str, before: int, limit: int) -> list[NotificationRow]:
    rows = connection.execute(_LATEST, {"viewer": user, "before": before, "limit": limit})
    return [NotificationRow(*row) for row in rows]


def unread(connection: Connection, user: str, through: int = OPEN) -> int:
    return connection.execute(_UNREAD, {"viewer": user, "through": through}).scalar_one()


def replayed(connection: Connection, user: str, first: int, last: int) -> Sequence[int]:
    """Which of the user's may be sent. As with comments, a post that waits for the gate hides no reply."""
    return connection.scalars(_REPLAYED, {"viewer": user, "after": first - 1, "through": last}).all()


def recipients(connection: Connection, after: tuple[int, str], last: int) -> Sequence[tuple[int, str]]:
    """A page of (event, recipient) pairs, from after one such pair through the event `last`."""
    found = connection.execute(_RECIPIENTS, {"seq": after[0], "recipient": after[1], "last": last})
    return [(seq, recipient) for seq, recipient in found.all()]


def load(connection: Connection, keys: list[tuple[int, str]]) -> list[NotificationRow]:
    return [NotificationRow(*row) for row in connection.execute(_ONE_OF_EACH, {"keys": keys})]


def show(connection: Connection, rows: Collection[NotificationRow]) -> dict[NotificationRow, Notification]:
    """With their items' present text, and so without those whose items are not live."""
    found_posts = {post.id: post for post in post_rows.load(connection, list({row.post for row in rows}))}
    found_comments = comment_rows.load(connection, {row.item for row in rows if row.item != row.post})
    live = [
        (row, post, item, item.author if row.kind == "reply" else post.author)
        for row in rows
        if (post := found_posts.get(row.post))
        and (item := post if row.item == row.post else found_comments.get(row.item))
        and post.status == item.status == "live"
    ]
    actors = users.load(connection, {actor for *_, actor in live if actor})
    return {
        row: Notification(
            id=str(row.seq),
            kind=row.kind,
            actor=users.as_author(actors[actor]),
            post_id=str(post.id),
            comment_id=None if item is post else str(item.id),
            community=post.community,
            title=post.title,
            excerpt=item.body[:EXCERPT_CHARS],
            created_at=to_datetime(row.created_at),
            read=row.read,
        )
        for row, post, item, actor in live
        if actor
    }
