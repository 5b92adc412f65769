"""Ranks as they stood at a position of the log.

A ranked list pages through the order that it had when its first page was made. That snapshot is only
a position in the cursor: an item whose counts have changed since is ranked by its past votes.
"""

from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, select

from ..store.dialects import chosen_by
from ..store.tables import past_scores

# A cursor lasts to the end of the day after its own, so for one to two days.
KEPT_SECONDS = 2 * 24 * 3600

AS_OF = bindparam("as_of", type_=past_scores.c.seq.type)


def votes_then(
    post: ColumnElement[Any], item: ColumnElement[Any], ups: ColumnElement[int], downs: ColumnElement[int]
) -> list[ColumnElement[int]]:
    """An item's ups and downs at the `as_of` parameter, given what they are now."""
    return [then(post, item, "ups", ups), then(post, item, "downs", downs)]


def then(
    post: ColumnElement[Any], item: ColumnElement[Any], column: str, now: ColumnElement[int]
) -> ColumnElement[int]:
    """The same for any one column."""
    c = past_scores.c
    changes = select(c[column]).where(c.post == post, c.item == item, c.seq > AS_OF)
    return func.coalesce(
        changes.order_by(c.seq).limit(1).correlate_except(past_scores).scalar_subquery(), now
    )


def prune(connection: Connection, before: int, max_rows: int = 2_000) -> bool:
    """Tells whether more are due."""
    key = past_scores.primary_key.columns
    old = select(*key).where(past_scores.c.created_at < before).limit(max_rows)
    return connection.execute(delete(past_scores).where(chosen_by(old))).rowcount == max_rows
