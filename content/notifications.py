"""Notifications: making, marking and dropping them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from prometheus_client import Counter
from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, select, update

from ..protocol.notifications import NotificationKind
from ..store.dialects import among, insert_many
from ..store.tables.bell import notifications
from ..store.transaction import Transaction
from . import items, notification_rows
from .notification_rows import NotificationRow
from .visibility import load_toward

MADE = Counter("feedline_notifications", "Notifications made.")

_ROWS_A_STEP = 2_000

_c = notifications.c
_KNOWN = select(_c.post, _c.item, _c.kind, _c.recipient).where(
    among("keys", _c.kind, _c.recipient, _c.post, _c.item)
)
_of_post = select(_c.seq).filter_by(post=bindparam("post")).limit(bindparam("limit")).correlate(None)
_DROP_OF_POST = delete(notifications).where(_c.seq.in_(_of_post))
# By whole keys, or PostgreSQL might read all of a huge thread's.
_DROP_OF_COMMENTS = delete(notifications).where(among("keys", _c.post, _c.item))


class Notice(NamedTuple):
    """Something to tell some people."""

    kind: NotificationKind
    item: int
    people: Sequence[str]


def allowed(connection: Connection, notices: Sequence[Notice]) -> dict[int, tuple[items.Item, list[str]]]:
    """By each notice's place: its item, and those of its people, if any, who may now be told of it."""
    found = items.load(connection, {notice.item for notice in notices})
    wanted = [(each, found[n.item].gate) for n in notices if n.item in found for each in n.people]
    viewers = load_toward(connection, wanted, in_home=True)
    return {
        place: (item, people)
        for place, notice in enumerate(notices)
        if (item := found.get(notice.item))
        and (people := [each for each in notice.people if item.is_open_to(viewers[each])])
    }


def notify(transaction: Transaction, notices: Sequence[Notice]) -> list[int]:
    """Tells those who may be told and have not been, in one event for each notice. Returns how many."""
    connection, now = transaction.connection, transaction.now()
    due = allowed(connection, notices) if notices else {}
    counts = [0] * len(notices)
    if not due:
        return counts
    drafts = {
        place: NotificationRow(item.post, item.id, notices[place].kind, 0, now, False)
        for place, (item, _) in due.items()
    }
    shown = notification_rows.show(connection, drafts.values())
    keys = [
        (notices[place].kind, each, item.post, item.id)
        for place, (item, people) in due.items()
        for each in people
    ]
    known = {tuple(row) for row in connection.execute(_KNOWN, {"keys": keys}).all()}

    rows: list[tuple[Any, ...]] = []
    for place, (item, people) in due.items():
        notification = replace(shown[drafts[place]], id=str(transaction.seq + 1))
        if new := {(*drafts[place][:3], each) for each in people if each != notification.actor.id} - known:
            # It has no sources, since the rows say who gets it.
            data = msgspec.json.encode(notification)
            event = transaction.log("notification.created", [], data, gate=item.gate, item=item.id)
            rows += [(*key, event.seq, now, False) for key in sorted(new)]
            known |= new
            counts[place] = len(new)
    MADE.inc(insert_many(connection, notifications, _c.keys(), rows))
    return counts


def _among_some(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Shares its event with one of a bounded number of rows."""
    return _c.seq.in_(select(_c.seq).where(*conditions).limit(_ROWS_A_STEP).correlate(None))


def mark_read(connection: Connection, user: str, ids: list[int], through: int) -> bool:
    """One bounded step. Tells whether more may be left."""
    unread = (_c.recipient == user) & ~_c.read
    mark = update(notifications).where(unread).values(read=True)
    if ids:
        connection.execute(mark.where(among("ids", _c.seq)), {"ids": ids})
    return connection.execute(mark.where(_among_some(unread, _c.seq <= through))).rowcount == _ROWS_A_STEP


def forget_post(connection: Connection, post: int) -> bool:
    """One bounded step. Tells whether more may be left."""
    return connection.execute(_DROP_OF_POST, {"post": post, "limit": _ROWS_A_STEP}).rowcount >= _ROWS_A_STEP


def forget_comments(connection: Connection, post: int, ids: Sequence[int]) -> None:
    connection.execute(_DROP_OF_COMMENTS, {"keys": [(post, item) for item in ids]})


def forget_user(transaction: Transaction, user: str) -> bool:
    """Those sent to the user. The ones that the user caused go with the user's posts and comments."""
    own = _c.recipient == user
    return (
        transaction.connection.execute(delete(notifications).where(own, _among_some(own))).rowcount
        == _ROWS_A_STEP
    )


def prune(connection: Connection, before: int) -> bool:
    """Drops some of those made before that time, and tells whether it found any."""
    oldest = select(_c.seq, _c.created_at).order_by(_c.seq).limit(_ROWS_A_STEP).subquery()
    last = connection.scalar(select(func.max(oldest.c.seq)).where(oldest.c.created_at < before))
    return last is not None and bool(connection.execute(delete(notifications).where(_c.seq <= last)).rowcount)
