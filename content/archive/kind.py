"""What a kind of record must say of itself to be exported and imported. kinds.py lists them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, Table, select, tuple_

from ...protocol.errors import Refusal
from ...protocol.models import Input, Name, Reference
from ...store.tables import remains
from ...store.times import to_datetime
from ...store.transaction import Transaction
from ..items import Origin

_PAGE_ROWS = 1_000

# Dumps of other databases have integer ids. Each means its digits.
Id = Name | int
Link = Reference | int


class Record(Input, tag_field="type", omit_defaults=True, kw_only=True):
    """One line of an archive."""


class BadLine(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class Entry(NamedTuple):
    """A checked record, as it waits on disk."""

    # Two records of a kind with the same key are the same thing. An item's is its foreign id.
    key: str
    # What the kind's `load` is given.
    row: Any
    # A community that must exist.
    community: str | None = None
    # The item that it belongs to: whether a `post` or a `comment`, and the name that the file gives it.
    owner_kind: str | None = None
    owner: str | None = None
    # The rest is for posts and comments.
    source_id: str | None = None
    created_at: int | None = None
    parent: str | None = None


class Staged(NamedTuple):
    """An entry in its turn. It names items by their lines, since an id may change until it is written."""

    line: int
    row: Any
    owner: int | None
    parent: int | None


class Batch(NamedTuple):
    entries: list[Staged]
    # By line, the id of each item that the batch holds or names. Whoever finds it to be another changes it.
    ids: dict[int, int]


class Tally(NamedTuple):
    added: int
    # Neither added nor there already.
    skipped: int = 0


@dataclass(frozen=True)
class Kind:
    record: type[Record]
    # The type of `Entry.row`.
    row: Any
    # What to export, and each of its rows as a record.
    query: Select[*tuple[Any, ...]]
    table: Table
    exported: Callable[[Row[*tuple[Any, ...]]], Record]
    # Raises Refusal. It is also given the time at which the import began.
    entry: Callable[[Any, float], Entry]
    # Adds what is missing and changes nothing that is there, so it is safe to repeat.
    load: Callable[[Transaction, Batch], Tally]
    # Before anything is written, raises BadLine for what the database contradicts.
    check: Callable[[Connection, Batch], object] | None = None

    @property
    def name(self) -> str:
        return str(self.record.__struct_config__.tag)

    @property
    def to_export(self) -> Select[*tuple[Any, ...]]:
        """Without what is left of deleted items."""
        c, left = self.table.c, remains.c
        if "post" not in c:
            return self.query
        query = self.query.where(c.post.not_in(select(left.post).where(left.post == left.item)))
        return query.where(c.item.not_in(select(left.item))) if "item" in c else query

    def pages(self, connection: Connection) -> Iterator[list[Record]]:
        """In the order of the table's key, which `query` must select."""
        key = list(self.table.primary_key)
        first = self.to_export.order_by(*key).limit(_PAGE_ROWS)
        rows: Sequence[Row[*tuple[Any, ...]]] = connection.execute(first).all()
        while rows:
            yield list(map(self.exported, rows))
            last = tuple(getattr(rows[-1], column.name) for column in key)
            rows = connection.execute(first.where(tuple_(*key) > last)).all()


def text_of(id: Id | None) -> str | None:
    return None if id is None else str(id)


def time_of(microseconds: int | None) -> datetime | None:
    return None if microseconds is None else to_datetime(microseconds)


def checked_time(time: datetime | None, field: str, now: float) -> int | None:
    try:
        return time and Origin.checked(None, time, None, now).created_at
    except Refusal as refusal:
        raise Refusal(refusal.code, refusal.message.replace("created_at", field)) from None


def time_of_creation(time: datetime | None, now: float) -> int:
    checked = checked_time(time, "created_at", now)
    return int(now * 1e6) if checked is None else checked
