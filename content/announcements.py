"""A post on its way to the followers of one source, a step at a time.

A step stores its notifications and its progress in one transaction, and nobody can be told of one thing
twice. So any node may take any step, and a crash loses none.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, select, update

from ..store.dialects import among, insert_many
from ..store.tables import OPEN, posts
from ..store.tables.bell import announcements
from ..store.transaction import Transaction
from ..store.writer import one_by_one
from . import audiences, items, notifications
from .notifications import Notice

# A source with no more bell followers than this is a small audience, and is told in one step.
_FOLLOWERS_A_STEP = 1_000
_DUE_A_READ = 200
# Stands for the source in one that only drops the notifications of a deleted post.
_SWEEP = ""
# The `due_at` of one whose post has stopped being live.
_PARKED = OPEN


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
    author: str | None
    people: list[str]
    # Those to be added to `people` if they lately had to do with the author.
    personalized: list[str]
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
_END_ALL = delete(announcements).filter_by(post=bindparam("post"))


def begin(connection: Connection, begun: Sequence[Announcement]) -> None:
    """One that is already under way goes on as it was."""
    insert_many(connection, announcements, Announcement._fields, begun)


def resume(connection: Connection, live_again: Collection[int], ends_at: int) -> None:
    """Each goes on from where it stopped. An audience that was told in full is not walked again."""
    if live_again:
        # In an expression, so that the rows are found by their posts and not among all that are parked.
        parked = update(announcements).where(among("posts", _c.post), _c.due_at - _PARKED == 0)
        connection.execute(parked.values(due_at=0, ends_at=ends_at), {"posts": list(live_again)})


def prune(connection: Connection, before: int) -> None:
    """Drops those that were to end before that time, and whose posts never came back."""
    connection.execute(delete(announcements).where(_c.due_at == _PARKED, _c.ends_at < before))


def next_steps(connection: Connection, now: int) -> list[Step]:
    """One large step, or many small ones. They are found outside a transaction, so no writer waits."""
    steps: list[Step] = []
    looked_at = 0
    for *row, author in connection.execute(_DUE, {"now": now}).all():
        announcement = Announcement(*row)
        audience, after = (announcement.source, announcement.published), announcement.told_through
        found = audiences.followers(connection, *audience, after, _FOLLOWERS_A_STEP + 1)
        followers = found[:_FOLLOWERS_A_STEP]
        stopped_at = followers[-1][0] if found[_FOLLOWERS_A_STEP:] else None
        remaining = announcement.remaining - len(followers)
        if stopped_at and not after:
            remaining = audiences.count(connection, *audience, stopped_at)

        people = [name for name, notify in followers if notify == "all"]
        personalized = [name for name, notify in followers if notify == "personalized"]
        steps.append(Step(announcement, author, people, personalized, stopped_at, remaining))
        if (looked_at := looked_at + len(followers)) >= _FOLLOWERS_A_STEP:
            break
    return steps


@one_by_one
def take_steps(transaction: Transaction, steps: list[Step]) -> None:
    connection, now = transaction.connection, transaction.now()
    found = items.load(connection, {step.announcement.post for step in steps})
    counts = notifications.notify(transaction, [Notice("post", s.announcement.post, s.people) for s in steps])
    ended: list[dict[str, Any]] = []
    for (announcement, *_, stopped_at, remaining), told in zip(steps, counts, strict=True):
        post, source = announcement.post, announcement.source
        key = {"p": post, "s": source, "t": announcement.told_through}
        if source == _SWEEP and notifications.forget_post(connection, post):
            connection.execute(_MOVE, key | {"due_at": now})
        elif source != _SWEEP and post in found and found[post].status != "live":
            connection.execute(_MOVE, key | {"due_at": _PARKED})
        elif stopped_at and post in found:
            due_at = now + _pause(announcement.ends_at - now, remaining) if told else now
            connection.execute(
                _MOVE, key | {"told_through": stopped_at, "remaining": remaining, "due_at": due_at}
            )
        else:
            ended.append(key)
    if ended:
        connection.execute(_END, ended)


def _pause(time_left: int, remaining: int) -> int:
    """The last step comes one pause before the window ends. After an outage the pauses are shorter."""
    steps_left = max(0, remaining - 1) // _FOLLOWERS_A_STEP + 1
    return max(0, time_left) // (steps_left + 1)


def forget_items(transaction: Transaction, post: int, ids: Sequence[int]) -> None:
    """A post may have been sent to millions. Their rows hold no text and show nothing, so most can wait."""
    connection = transaction.connection
    if post not in ids:
        notifications.forget_comments(connection, post, ids)
        return
    connection.execute(_END_ALL, {"post": post})
    if notifications.forget_post(connection, post):
        begin(connection, [Announcement(post, _SWEEP, due_at=transaction.now())])
