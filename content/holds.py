"""Items that wait for the publish gate's verdict."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Table, delete, exists, literal_column, select, update

from ..protocol.errors import Refusal
from ..store.dialects import among, upsert
from ..store.tables import OPEN
from ..store.tables.editing import holds, revisions
from ..store.transaction import Transaction
from .items import Actor, Item

# Two values of `due_at` that never come. Such an item is still the gate's: an edit sends it back there.
LEFT_TO_BACKEND, UNTIL_POST_IS_LIVE = OPEN, OPEN - 1

_c = holds.c
_WAITING = select(_c.item).where(among("keys", _c.post, _c.item))
_was_live = select(revisions.c.item).filter_by(post=_c.post, item=_c.item, published=True).limit(1)
_PAUSED = _WAITING.where(_c.due_at != LEFT_TO_BACKEND, _was_live.scalar_subquery().is_not(None))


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


def resume_comments(connection: Connection, post: int) -> None:
    connection.execute(update(holds).filter_by(post=post, due_at=UNTIL_POST_IS_LIVE).values(due_at=0))


def waiting_posts(connection: Connection, found: Iterable[Item]) -> set[int]:
    """Those of the items' posts that are held, and not by a moderator."""
    keys = list({(item.post, item.post) for item in found if item.post_status == "held"})
    return set(connection.scalars(_WAITING, {"keys": keys})) if keys else set()


def paused(connection: Connection, found: Collection[Item]) -> set[int]:
    """Those that are closed only until the gate answers about an edit, of them or of their post."""
    closed = {
        item: {each for each, status in statuses.items() if status != "live"}
        for item in found
        if "held" in (statuses := {item.id: item.status, item.post: item.post_status}).values()
    }
    keys = list({(item.post, each) for item, causes in closed.items() for each in causes})
    passing = set(connection.scalars(_PAUSED, {"keys": keys})) if keys else set[int]()
    return {item.id for item, causes in closed.items() if causes <= passing}


def not_yet() -> Refusal:
    """For a write to what is paused. Clients retry it, as they would not a 404."""
    return Refusal("unavailable", "an edit is waiting for the publish gate's verdict: try again")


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
