"""Revocations and suspensions. Without them, a move would bring revoked tokens back to life."""

from sqlalchemy import select

from ...protocol.models import Time
from ...store.tables.access import standings as table
from ...store.transaction import Transaction
from .. import standings
from ..standings import Amendment
from .kind import Batch, Entry, Id, Kind, Record, Tally, checked_time, time_of


class Standing(Record, tag="standing"):
    user: Id
    revoked_at: Time | None = None
    suspended: bool = False


def _entry(record: Standing, now: float) -> Entry:
    user = str(record.user)
    return Entry(user, Amendment(user, checked_time(record.revoked_at, "revoked_at", now), record.suspended))


def _load(transaction: Transaction, batch: Batch) -> Tally:
    known = standings.load(transaction.connection, [entry.row.user for entry in batch.entries])
    # A suspension that was made or lifted here stands.
    rows = [row._replace(suspended=None) if known[row.user].seq else row for _, row, *_ in batch.entries]
    return Tally(sum(standings.amend(transaction, rows)))


STANDINGS = Kind(
    Standing,
    Amendment,
    select(table).where(table.c.suspended | table.c.revoked_at.is_not(None)),
    table,
    lambda row: Standing(user=row.id, revoked_at=time_of(row.revoked_at), suspended=row.suspended),
    _entry,
    _load,
)
