"""What posts and comments share: their common fields, and how an import knows one that is there."""

from collections.abc import Sequence
from typing import Annotated, Any

import orjson
from msgspec import Meta
from sqlalchemy import ColumnElement, Connection, Row, Select, Table, func, select

from ...protocol.errors import Refusal
from ...protocol.models import Tags, Time
from ...store import tables
from ...store.dialects import among, insert_many
from ...store.transaction import SERIAL_BITS
from .. import items
from .kind import (
    BadLine,
    Batch,
    Id,
    Record,
    Staged,
    checked_time,
    time_of,
    time_of_creation,
)

Count = Annotated[int, Meta(ge=0, le=2**53)]


class ItemRecord(Record, kw_only=True):
    id: Id | None = None
    foreign_id: Id | None = None
    created_at: Time | None = None
    edited_at: Time | None = None
    # Votes that have no record of their own.
    anonymous_ups: Count = 0
    anonymous_downs: Count = 0
    labels: Tags = []  # noqa: RUF012


def _anonymous(table: Table, column: str, value: int) -> ColumnElement[int]:
    """What the item's counter holds, or is about to, beyond its votes. A blank's rank rests on this alone."""
    post = table.c.post if table is tables.comments else table.c.id
    waiting, votes = tables.count_changes.c, tables.votes.c
    noted = select(func.coalesce(func.sum(waiting[column]), 0)).where(
        waiting.post == post, waiting.item == table.c.id
    )
    cast = select(func.count()).where(votes.post == post, votes.item == table.c.id, votes.value == value)
    beyond = table.c[column] + noted.scalar_subquery() - cast.scalar_subquery()
    return beyond.label(f"anonymous_{column}")


def export_query(table: Table) -> Select[*tuple[Any, ...]]:
    return select(*table.c, _anonymous(table, "ups", 1), _anonymous(table, "downs", -1))


def exported_fields(row: Row[*tuple[Any, ...]]) -> dict[str, Any]:
    return {
        "id": str(row.id),
        "foreign_id": row.foreign_id,
        "created_at": time_of(row.created_at),
        "edited_at": time_of(row.edited_at),
        "anonymous_ups": int(row.anonymous_ups),
        "anonymous_downs": int(row.anonymous_downs),
        "author": row.author,
        "status": row.status,
        "body": row.body,
        "labels": orjson.loads(row.labels),
    }


def common_columns(item: ItemRecord, now: float) -> dict[str, Any]:
    if (key := item.id if item.foreign_id is None else item.foreign_id) is None:
        raise Refusal(
            "invalid_request", "it needs an `id` or a `foreign_id`, by which a second import knows it"
        )
    return {
        "id": 0,
        "foreign_id": str(key),
        "created_at": time_of_creation(item.created_at, now),
        "edited_at": checked_time(item.edited_at, "edited_at", now),
        "ups": item.anonymous_ups,
        "downs": item.anonymous_downs,
        "labels": orjson.dumps(item.labels).decode(),
    }


_BIRTHS = {
    table.name: select(table.c.id, table.c.created_at).where(among("ids", table.c.id))
    for table in (tables.posts, tables.comments)
}


def unknown(what: str, connection: Connection, batch: Batch) -> list[Staged]:
    """The entries that the database lacks. Each entry is given its id: the one that it has, or a free one."""
    ids, lacking = batch.ids, list[Staged]()
    by_key = items.locate(
        connection, [items.FOREIGN_PREFIX + entry.row.foreign_id for entry in batch.entries]
    )
    by_id = items.load(connection, [ids[entry.line] for entry in batch.entries])
    # An item that was exported from here, or has been blanked since its import, has no foreign id.
    nameless = [item.id for item in by_id.values() if item.foreign_id is None]
    births: dict[int, int] = dict(connection.execute(_BIRTHS[f"{what}s"], {"ids": nameless}).all())

    for entry in batch.entries:
        line, row = entry.line, entry.row
        if item := by_key.get(items.FOREIGN_PREFIX + row.foreign_id):
            if not _is_same(item, what, entry, ids):
                raise BadLine(
                    line,
                    f"the database has another {'post' if item.is_post else 'comment'} with the foreign_id "
                    f"{row.foreign_id!r}: give this {what} a `foreign_id` of its own",
                )
            ids[line] = item.id
        elif not (births.get(ids[line]) == row.created_at and _is_same(by_id[ids[line]], what, entry, ids)):
            lacking.append(entry)

    for entry in lacking:
        while ids[entry.line] in by_id:
            # As for any item whose id is taken, the next millisecond will do.
            ids[entry.line] += 1 << SERIAL_BITS
            by_id |= items.load(connection, [ids[entry.line]])
        entry.row.id = ids[entry.line]
    return lacking


def _is_same(item: items.Item, what: str, entry: Staged, ids: dict[int, int]) -> bool:
    authors = {item.gate.author, entry.row.author} - {None}
    post = item.id if entry.owner is None else ids[entry.owner]
    return item.is_post == (what == "post") and item.post == post and len(authors) <= 1


def insert(connection: Connection, table: Table, names: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
    if insert_many(connection, table, names, rows) != len(rows):
        raise AssertionError("two items were given one id")
