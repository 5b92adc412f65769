"""What rings the bell. It follows the log, so no write waits for it, and an import is silent."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Row, func, select

from ..protocol.position import Position
from ..store import readers
from ..store.dialects import among
from ..store.tables import events, head, log_readers
from ..store.transaction import SERIAL_BITS, Transaction
from ..store.writer import one_by_one
from . import announcements, audiences, comment_rows, items, notifications
from .announcements import Announcement
from .notifications import Notice

_READER = "bell"
_CREATED = "post.created", "comment.created"
_NEWS = *_CREATED, "answer.accepted"
_EVENTS_A_STEP = 500
# An item that arrives this long after its `created_at` is history that a backend is mirroring.
_BACKDATED = 15 * 60 * 10**6
# How long after it first went live an item is news. Notifications are kept for longer, so whoever was told
# before a removal is still known at a restore that rings.
_NEWS_LASTS = 12 * 3600 * 10**6


class _Origins(NamedTuple):
    # For each item that is news, the position at which it first went live.
    published: dict[int, int]
    # Backdated items that have only just arrived. What happens to them now is history too.
    being_mirrored: set[int]


_c = events.c
_read_through = func.coalesce(select(log_readers.c.seq).filter_by(name=_READER).scalar_subquery(), 0)
# What has been pruned is no longer news, so a position that is gone needs no care.
_UNREAD = (
    select(_c.seq, _c.tag, _c.type, _c.item, _c.sources, _c.created_at)
    .where(_c.seq > _read_through)
    .order_by(_c.seq)
    .limit(_EVENTS_A_STEP)
)
_unread = _UNREAD.with_only_columns(_c.type).subquery()
_HAS_NEWS = select(
    (head.c.seq - _read_through >= _EVENTS_A_STEP) | select(_unread).where(_unread.c.type.in_(_NEWS)).exists()
)
_LIFE = [f"{what}.{change}" for what in ("post", "comment") for change in ("created", "updated", "deleted")]
_FIRST_OF_EACH_TYPE = (
    select(_c.item, _c.type, func.min(_c.seq).label("first"), func.min(_c.created_at))
    .where(_c.item.is_not(None), among("items", _c.item), _c.type.in_([*_LIFE, "item.held", "item.changed"]))
    .group_by(_c.item, _c.type)
    .order_by("first")
)


def has_news(connection: Connection) -> bool:
    return bool(connection.scalar(_HAS_NEWS))


@one_by_one
def take_news(transaction: Transaction, window_seconds: float) -> None:
    """Reads on in the log. An author is told at once, and a post is announced to its sources' followers."""
    connection, now = transaction.connection, transaction.now()
    if not (unread := connection.execute(_UNREAD).all()):
        return
    readers.advance(connection, _READER, Position(*unread[-1][:2]))
    news = [e for e in unread if e.type in _NEWS and e.item and now - e.created_at < _NEWS_LASTS]
    published, being_mirrored = _origins(connection, {event.item for event in news}, now)

    posted = [event for event in news if event.type == "post.created" and event.item in published]
    # A post comes again after a removal, and after each edit that the gate has held, perhaps with new tags.
    first = [event for event in posted if event.seq == published[event.item]]
    again = {event.item for event in posted if event.seq != published[event.item]}
    listed = [(event.item, source) for event in first for source in orjson.loads(event.sources)]
    followed = audiences.with_bell(connection, {source for _, source in listed})
    ends_at = now + int(window_seconds * 1e6)
    announcements.resume(connection, again, ends_at)
    announcements.begin(
        connection,
        [
            Announcement(post, each, published[post], ends_at=ends_at)
            for post, each in listed
            if each in followed
        ],
    )

    personal = [
        event
        for event in news
        if (event.type == "comment.created" and event.item in published)
        or (event.type == "answer.accepted" and event.item not in being_mirrored)
    ]
    notifications.notify(transaction, _to_authors(connection, personal))


def _origins(connection: Connection, ids: Collection[int], now: int) -> _Origins:
    origins, is_new = _Origins({}, set()), dict[int, bool]()
    for item, kind, seq, logged_at in connection.execute(_FIRST_OF_EACH_TYPE, {"items": ids}) if ids else ():
        if item not in is_new:
            # An item begins live or held. If its first event is any other, it was imported.
            begins = kind in (*_CREATED, "item.held")
            backdated = logged_at - (item >> SERIAL_BITS) * 1_000 > _BACKDATED
            is_new[item] = begins and not backdated
            if begins and backdated and now - logged_at < _BACKDATED:
                origins.being_mirrored.add(item)
        if kind in _CREATED and is_new[item] and now - logged_at < _NEWS_LASTS:
            origins.published[item] = seq
    return origins


def _to_authors(connection: Connection, news: Sequence[Row[*tuple[Any, ...]]]) -> list[Notice]:
    found = comment_rows.load(connection, {event.item for event in news})
    answered = items.load(connection, {row.parent or row.post for row in found.values()})
    notices: list[Notice] = []
    for event in news:
        if not (row := found.get(event.item)) or not row.author:
            continue
        if event.type == "answer.accepted":
            notices.append(Notice("accepted", row.id, [row.author]))
        elif (parent := answered.get(row.parent or row.post)) and parent.gate.author:
            notices.append(Notice("reply", row.id, [parent.gate.author]))
    return notices
