"""Deletion that deletes: all that is kept of a post or a comment outside its own row.

A post may have millions of comments, votes and views, and other writes wait for each step. So what one
step cannot take is noted in `remains`. None of it is shown meanwhile, since the item itself has gone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, Table, bindparam, delete, select

from ..store import log
from ..store.database import Database
from ..store.dialects import among, delete_some, upsert
from ..store.tables import comments, count_changes, past_scores, remains, votes
from ..store.tables.editing import holds, revisions
from ..store.transaction import Transaction
from ..store.writer import Writer, one_by_one
from . import announcements, reputation, retractions, uploads, viewing

_ROWS_A_STEP, _COMMENTS_A_STEP = 2_000, 500

_DROP_CHANGES = delete(count_changes).filter_by(post=bindparam("post"))
_SOME_COMMENTS = select(comments.c.id).filter_by(post=bindparam("post")).limit(bindparam("limit"))


class Deleted(NamedTuple):
    post: int
    # A comment on it, or the post itself with all its comments.
    item: int


def forget(transaction: Transaction, deleted: Deleted) -> Deleted | None:
    """Takes the first step, which for most items is all. If not, gives what to `finish`."""
    connection, (post, item) = transaction.connection, deleted
    announcements.forget_items(transaction, post, [item])
    uploads.forget_items(transaction, post, [item])
    if item == post:
        connection.execute(_DROP_CHANGES, {"post": post})
    if not any(_sweep(transaction, deleted)):
        return None
    connection.execute(upsert(connection, remains).values(deleted._asdict()).on_conflict_do_nothing())
    return deleted


def step(transaction: Transaction, deleted: Deleted) -> bool:
    """Tells whether more may be left."""
    connection, noted = transaction.connection, deleted._asdict()
    # Another node may have finished, and an import may since have brought the post back.
    if not connection.execute(select(remains).filter_by(**noted)).first():
        return False
    if not (more := any(_sweep(transaction, deleted))):
        connection.execute(delete(remains).filter_by(**noted))
    # The event that told caches of the deletion may just have been erased with the rest.
    _tell_caches(transaction, [deleted.item])
    return more


_take_step = one_by_one(step)


async def finish(writer: Writer, deleted: Deleted | None) -> None:
    while deleted and await writer.submit(_take_step, deleted):
        pass


def unfinished(connection: Connection) -> Deleted | None:
    row = connection.execute(select(remains).limit(1)).first()
    return Deleted(*row) if row else None


async def finish_all(database: Database, writer: Writer) -> None:
    """Deletions whose node died on the way, and retractions, for which no request waits."""
    while deleted := await database.read(unfinished):
        await finish(writer, deleted)
    await retractions.finish_all(database, writer)


def make_way(transaction: Transaction, posts: list[int]) -> None:
    """For posts that an import brings back under their old ids."""
    noted = select(remains).where(among("posts", remains.c.post))
    for row in transaction.connection.execute(noted, {"posts": posts}).all():
        while step(transaction, Deleted(*row)):
            pass


def _sweep(transaction: Transaction, deleted: Deleted) -> Iterator[bool]:
    """Takes a bounded part of each kind of row, text first, and after each tells whether more may be left."""
    connection, (post, item) = transaction.connection, deleted
    own = {"post": post} if item == post else {"post": post, "item": item}

    def drop(table: Table) -> bool:
        dropped = connection.execute(delete_some(table, *own), own | {"limit": _ROWS_A_STEP})
        return dropped.rowcount == _ROWS_A_STEP

    yield log.erase(connection, [item], _ROWS_A_STEP)
    yield from map(drop, (holds, revisions))
    if item == post:
        yield _drop_comments(transaction, post)
        yield viewing.forget_post(transaction, post)
    yield reputation.forget_some(connection, **own)
    yield from map(drop, (votes, past_scores) if item == post else (votes,))


def _drop_comments(transaction: Transaction, post: int) -> bool:
    connection = transaction.connection
    ids = list(connection.scalars(_SOME_COMMENTS, {"post": post, "limit": _COMMENTS_A_STEP}))
    if not ids:
        return False
    if log.erase(connection, ids, _ROWS_A_STEP):
        return True
    uploads.forget_items(transaction, post, ids)
    # Told the post too, PostgreSQL would plan as for a usual thread, and read all of a huge one at each step.
    connection.execute(delete(comments).where(among("ids", comments.c.id)), {"ids": ids})
    _tell_caches(transaction, ids)
    return len(ids) == _COMMENTS_A_STEP


def _tell_caches(transaction: Transaction, ids: list[int]) -> None:
    transaction.log("items.erased", [], orjson.dumps([{"id": str(each)} for each in ids]))
