"""Views. A view's record and its share of the post's counter come and go in one transaction."""

from collections.abc import Collection, Iterable
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, func, select

from ..protocol.models import Post
from ..protocol.names import user_source
from ..protocol.viewing import DayOfViews, ViewFigures
from ..store.dialects import among, chosen_by, insert_rows
from ..store.tables import posts
from ..store.tables.viewing import closed_days, view_days, view_records
from ..store.transaction import Transaction
from . import counts

DAY_MICROSECONDS = 86_400 * 10**6
FIRST_DATE = date(1970, 1, 1)
# Other writes wait for one step.
STEP_ROWS = 2_000
_DAYS_A_READ = 366

_r = view_records.c
_KEY = tuple(view_records.primary_key)
_EXISTING = select(posts.c.id).where(among("ids", posts.c.id))
_EARLIER = select(_r.post, _r.viewer, _r.created_at).where(among("keys", _r.day, _r.post, _r.viewer))
# Asked for apart, each is one step in an index.
_DAY_RANGE = select(select(func.min(_r.day)).scalar_subquery(), select(func.max(_r.day)).scalar_subquery())
_DROP_DAYS = delete(view_days).filter_by(post=bindparam("post"))
_of_post = select(*_KEY).where(among("days", _r.day), _r.post == bindparam("post"))
_DROP_RECORDS = delete(view_records).where(chosen_by(_of_post.limit(bindparam("limit"))))


class Sighting(NamedTuple):
    post: int
    # A user's source, or a digest that stands for an address.
    viewer: str
    # It is a new view only if the viewer's last is at least this old. At most a day is looked back.
    apart_seconds: float


def qualifies(post: Post, watched_seconds: float, video_seconds: float) -> bool:
    if post.status != "live":
        return False
    if post.kind != "video":
        return True
    duration = next((each.duration_seconds for each in post.media if each.duration_seconds), video_seconds)
    return watched_seconds >= min(video_seconds, duration)


def existing(connection: Connection, ids: Iterable[int]) -> set[int]:
    return set(connection.scalars(_EXISTING, {"ids": list(set(ids))}))


def record(transaction: Transaction, sightings: Collection[Sighting]) -> int:
    """Takes each post and viewer at most once, and tells how many were new views. It is safe to repeat."""
    connection, now = transaction.connection, transaction.now()
    today = now // DAY_MICROSECONDS
    keys = [
        (day, post, viewer)
        for post, viewer, apart_seconds in sightings
        for day in ((today - 1, today) if apart_seconds * 1e6 > now % DAY_MICROSECONDS else (today,))
    ]
    earlier = sorted(connection.execute(_EARLIER, {"keys": keys}).all(), key=lambda row: row[2])
    last = {(post, viewer): created_at for post, viewer, created_at in earlier}
    present = existing(connection, (each.post for each in sightings))

    rows = [
        (today, post, viewer, now)
        for post, viewer, apart_seconds in sightings
        if post in present and ((post, viewer) not in last or now - last[post, viewer] > apart_seconds * 1e6)
    ]
    if rows:
        add = insert_rows(connection.dialect.name, view_records, *(column.name for column in _KEY))
        connection.execute(add, {"rows": rows})
        change_counters(transaction, [row[1] for row in rows], 1)
    return len(rows)


def change_counters(transaction: Transaction, ids: Iterable[int], views: int) -> None:
    counts.note(transaction, (counts.Change(post, post, views=views) for post in ids))


def figures(connection: Connection, post: int, before: date | None) -> ViewFigures:
    c = view_days.c
    days = select(c.day, c.views, c.viewers, c.dropped, c.final).filter_by(post=post)
    if before:
        days = days.where(c.day < (before - FIRST_DATE).days)
    rows = connection.execute(days.order_by(c.day.desc()).limit(_DAYS_A_READ))
    return ViewFigures(
        days=[DayOfViews(FIRST_DATE + timedelta(day), *rest) for day, *rest in rows],
        views=int(connection.scalar(select(func.sum(c.views)).filter_by(post=post)) or 0),
    )


def recorded_days(connection: Connection) -> list[int]:
    """All from the first that has records to the last."""
    ends = connection.execute(_DAY_RANGE).one()
    return [] if None in ends else list(range(ends[0], ends[1] + 1))


def open_days(connection: Connection) -> list[int]:
    days = recorded_days(connection)
    closed = connection.scalars(
        select(closed_days.c.day).where(among("days", closed_days.c.day)), {"days": days}
    )
    return sorted(set(days).difference(closed))


def forget_post(transaction: Transaction, post: int) -> bool:
    """One bounded step. Tells whether more may be left."""
    connection = transaction.connection
    connection.execute(_DROP_DAYS, {"post": post})
    some = {"post": post, "days": recorded_days(connection), "limit": STEP_ROWS}
    return connection.execute(_DROP_RECORDS, some).rowcount == STEP_ROWS


def forget_user(transaction: Transaction, user: str) -> bool:
    """Final figures name nobody, and stay. Later views are taken back, as no recount could find them."""
    connection = transaction.connection
    still_open = open_days(connection)
    some = select(*_KEY).where(among("days", _r.day), _r.viewer == user_source(user)).limit(STEP_ROWS)
    erase = delete(view_records).where(chosen_by(some))
    gone = connection.execute(
        erase.returning(_r.post, _r.day, _r.dropped), {"days": recorded_days(connection)}
    ).all()

    if unsettled := [row for row in gone if row.day in still_open]:
        change_counters(transaction, [row.post for row in unsettled if not row.dropped], -1)
        # The recount replaces a figure only where it finds a record.
        c = view_days.c
        emptied = among("keys", c.post, c.day), ~exists().where(_r.day == c.day, _r.post == c.post)
        connection.execute(delete(view_days).where(*emptied), {"keys": [row[:2] for row in unsettled]})
    return len(gone) == STEP_ROWS
