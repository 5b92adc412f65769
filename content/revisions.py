"""Edit history: the versions of posts and comments that edits have replaced."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, delete, func, insert, select, update

from ..protocol import limits
from ..store.tables.editing import revisions
from ..store.transaction import Transaction
from . import retractions
from .items import Actor, Item

_c = revisions.c


class Revision(NamedTuple):
    number: int
    created_at: int
    # As an edit gives them.
    columns: dict[str, Any]


def keep(connection: Connection, item: Item, columns: Mapping[str, Any], written_at: int) -> None:
    key = {"post": item.post, "item": item.id}
    number = 1 + (connection.scalar(select(func.max(_c.number)).filter_by(**key)) or 0)
    content, published = orjson.dumps(columns).decode(), item.status == "live"
    connection.execute(
        insert(revisions).values(
            **key, number=number, content=content, published=published, created_at=written_at
        )
    )
    if number > limits.REVISIONS:
        connection.execute(delete(revisions).filter_by(**key).where(_c.number <= number - limits.REVISIONS))


def is_redaction(actor: Actor, item: Item) -> bool:
    """For an edit that does not go to the gate: whether it replaces text that a moderator took down."""
    return item.status == "removed" or (item.status == "held" and actor.moderator)


def retract(transaction: Transaction, item: Item, *, retitled: bool = False) -> None:
    """Keeps all its text so far from coming back with a restore, in its history or in a replay."""
    connection = transaction.connection
    connection.execute(update(revisions).filter_by(post=item.post, item=item.id).values(published=False))
    retractions.begin(transaction, item.id, retitled=retitled)


def published_texts(connection: Connection, post: int, item: int) -> Sequence[str]:
    """As JSON, the earlier versions that anyone who sees the item may read."""
    return connection.scalars(select(_c.content).filter_by(post=post, item=item, published=True)).all()


def before(
    connection: Connection, item: Item, number: int, limit: int, *, privileged: bool
) -> list[Revision]:
    """Latest first. Text that was never live, or that was taken down, is for the `privileged` alone."""
    query = select(_c.number, _c.created_at, _c.content).filter_by(post=item.post, item=item.id)
    query = (query if privileged else query.where(_c.published)).where(_c.number < number)
    rows = connection.execute(query.order_by(_c.number.desc()).limit(limit))
    return [Revision(number, created_at, orjson.loads(content)) for number, created_at, content in rows]
