"""Posts' exact views by day. The records behind them stay behind, and the counter travels with the post."""

from datetime import date, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Row, select

from ...store.dialects import insert_many
from ...store.tables.viewing import view_days
from ...store.transaction import Transaction
from ..viewing import FIRST_DATE, existing
from .items import Count
from .kind import Batch, Entry, Kind, Link, Record, Tally


class Views(Record, tag="views", kw_only=True):
    post_id: Link
    day: date
    views: Count
    viewers: Count = 0
    dropped: Count = 0
    final: bool = True


class _Day(NamedTuple):
    day: int
    views: int
    viewers: int
    dropped: int
    final: bool


def _exported(row: Row[*tuple[Any, ...]]) -> Views:
    figures = {name: getattr(row, name) for name in _Day._fields[1:]}
    return Views(post_id=str(row.post), day=FIRST_DATE + timedelta(row.day), **figures)


def _entry(views: Views, now: float) -> Entry:
    row = _Day((views.day - FIRST_DATE).days, views.views, views.viewers, views.dropped, views.final)
    return Entry(f"{views.post_id}\0{views.day}", row, None, "post", str(views.post_id))


def _load(transaction: Transaction, batch: Batch) -> Tally:
    connection = transaction.connection
    present = existing(connection, batch.ids.values())
    rows = [(post, *entry.row) for entry in batch.entries if (post := batch.ids[entry.owner or 0]) in present]
    added = insert_many(connection, view_days, ("post", *_Day._fields), rows)
    return Tally(added, len(batch.entries) - len(rows))


VIEWS = Kind(Views, _Day, select(view_days), view_days, _exported, _entry, _load)
