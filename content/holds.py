"""Items that wait for the publish gate's verdict."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Table, delete, exists, literal_column, select, update

from ..store.dialects import upsert
from ..store.tables.editing import holds
from ..store.transaction import Transaction
from .items import Actor, Item

_c = holds.c


class Hold(NamedTuple):
    post: int
    item: int
    ticket: int
    tries: int


def add(transaction: Transaction, keys: Iterable[tuple[int, int]]) -> None:
    """Each key is a post and an item."""
    fresh = {"ticket": transaction.now(), "tries": 0, "due_at": 0}
    if rows := [{"post": post, "item": item, **fresh} for post, item in keys]:
        statement = upsert(transaction.connection, holds)
        transaction.connection.execute(
            statement.on_conflict_do_update(index_elements=["post", "item"], set_=fresh), rows
        )


def catch_edit(transaction: Transaction, actor: Actor, item: Item) -> bool:
    """Whether this edit goes to the gate. What a moderator holds does not, or an edit would release it."""
    waiting = select(exists().where(_c.post == item.post, _c.item == item.id))
    caught = (actor.screened and item.status == "live") or (
        item.status == "held" and bool(transaction.connection.scalar(waiting))
    )
    add(transaction, [(item.post, item.id)] if caught else [])
    return caught


def release(connection: Connection, item: Item) -> None:
    connection.execute(delete(holds).filter_by(post=item.post, item=item.id))


def due(connection: Connection, now: int, besides: Collection[int], limit: int) -> list[Hold]:
    query = select(*(_c[name] for name in Hold._fields)).where(_c.due_at <= now, _c.item.not_in(besides))
    return [Hold(*row) for row in connection.execute(query.order_by(_c.due_at).limit(limit))]


def postpone(connection: Connection, hold: Hold, due_at: int) -> bool:
    """False if the item has been edited, deleted or ruled on since the hold was read."""
    statement = update(holds).filter_by(**hold._asdict()).values(tries=hold.tries + 1, due_at=due_at)
    return connection.execute(statement).rowcount == 1


def held(connection: Connection, before: int, limit: int, *, table: Table, author: str | None) -> list[int]:
    """The ids of held posts or comments, whether the gate or a moderator holds them."""
    # Were the status a parameter, the planner could not use the partial index.
    c = table.c
    query = select(c.id).where(c.status == literal_column("'held'"), c.id < before)
    query = query if author is None else query.where(c.author == author)
    return list(connection.scalars(query.order_by(c.id.desc()).limit(limit)))
