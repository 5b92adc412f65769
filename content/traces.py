"""Deletion that deletes: all that is kept of posts and comments outside their own rows."""

from sqlalchemy import delete

from ..store import log
from ..store.dialects import among
from ..store.tables import votes
from ..store.tables.editing import holds, revisions
from ..store.transaction import Transaction
from . import announcements, reputation, uploads, viewing


def forget(transaction: Transaction, post: int, ids: list[int]) -> None:
    """`ids` is one comment on the post, or the post with all its comments."""
    connection = transaction.connection
    log.erase(connection, ids)
    announcements.forget_items(transaction, post, ids)
    uploads.forget_items(transaction, post, ids)
    viewing.forget_items(transaction, post, ids)
    reputation.forget_items(transaction, post, ids)
    for table in votes, revisions, holds:
        connection.execute(
            delete(table).where(table.c.post == post, among("ids", table.c.item)), {"ids": ids}
        )
