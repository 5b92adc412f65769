"""A post on its way to the followers of one source, a step at a time.

A step stores its notifications and its progress in one transaction, and nobody can be told of one thing
twice. So any node may take any step, and a crash loses none.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, select, update

from ..store.dialects import insert_many
from ..store.tables import posts
from ..store.tables.bell import announcements
from ..store.transaction import Transaction
from ..store.writer import one_by_one
from . import items, notifications
from .notifications import Notice

# A source with no more bell followers than this is a small audience, and is told in one step.
FOLLOWERS_A_STEP = 1_000
_DUE_A_READ = 50
# Stands for the source in one that only drops the notifications of a deleted post.
_SWEEP = ""


class Announcement(NamedTuple):
    post: int
    source: str
    published: int = 0
    told_through: str = ""
    remaining: int = 0
    # 0 until its first step, so that it goes before any large audience that is behind.
    due_at: int = 0
    ends_at: int = 0


class Step(NamedTuple):
    announcement: Announcement
    people: list[str]
    # The last follower that was looked at, if more follow, and about how many do.
    stopped_at: str | None
    remaining: int


_c = announcements.c
_DUE = (
    select(announcements, select(posts.c.author).where(posts.c.id == _c.post).scalar_subquery())
    .where(_c.due_at <= bindparam("now"))
    .order_by(_c.due_at, _c.post)
    .limit(_DUE_A_READ)
)
# Another node may have taken the same step first.
_unmoved = _c.post == bindparam("p"), _c.source == bindparam("s"), _c.told_through == bindparam("t")
_MOVE, _END = update(announcements).where(*_unmoved), delete(announcements).where(*_unmoved)


def begin(connection: Connection, begun: Sequence[Announcement]) -> None:
    """One that is already under way goes on as it was."""
    insert_many(connection, announcements, Announcement._fields, begun)


def due(connection: Connection, now: int) -> list[tuple[Announcement, str | None]]:
    """Each with the post's author."""
    return [(Announcement(*row), author) for *row, author in connection.execute(_DUE, {"now": now})]


@one_by_one
def take_steps(transaction: Transaction, steps: list[Step]) -> None:
    connection, now = transaction.connection, transaction.now()
    found = items.load(connection, {step.announcement.post for step in steps})
    counts = notifications.notify(transaction, [Notice("post", s.announcement.post, s.people) for s in steps])
    ended: list[dict[str, Any]] = []
    for (announcement, _, stopped_at, remaining), told in zip(steps, counts, strict=True):
        post, source = announcement.post, announcement.source
        key = {"p": post, "s": source, "t": announcement.told_through}
        if source == _SWEEP and notifications.forget_post(connection, post):
            connection.execute(_MOVE, key | {"due_at": now})
        elif stopped_at and post in found and found[post].status == "live":
            due_at = now + _pause(announcement.ends_at - now, remaining) if told else now
            connection.execute(
                _MOVE, key | {"told_through": stopped_at, "remaining": remaining, "due_at": due_at}
            )
        else:
            # A restore begins another, which passes over those who have been told.
            ended.append(key)
    if ended:
        connection.execute(_END, ended)


def _pause(time_left: int, remaining: int) -> int:
    """The last step comes one pause before the window ends. After an outage the pauses are shorter."""
    steps_left = max(0, remaining - 1) // FOLLOWERS_A_STEP + 1
    return max(0, time_left) // (steps_left + 1)


def forget_items(transaction: Transaction, post: int, ids: Sequence[int]) -> None:
    """A post may have been sent to millions. Their rows hold no text and show nothing, so most can wait."""
    connection = transaction.connection
    if post not in ids:
        notifications.forget_comments(connection, post, ids)
    elif notifications.forget_post(connection, post):
        begin(connection, [Announcement(post, _SWEEP, due_at=transaction.now())])
