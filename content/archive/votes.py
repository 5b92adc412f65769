"""Votes. Counters, ranks and reputation follow from them."""

from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Executable, Row, select

from ...protocol.discussion import VoteValue
from ...protocol.errors import Refusal
from ...protocol.models import Time
from ...store.dialects import insert_rows
from ...store.tables import votes
from ...store.transaction import SERIAL_BITS, Transaction
from .. import counts, items
from ..votes import changes
from .kind import Batch, Entry, Id, Kind, Link, Record, Tally, checked_time, time_of


class Vote(Record, tag="vote", kw_only=True):
    user: Id
    post_id: Link | None = None
    comment_id: Link | None = None
    value: VoteValue
    created_at: Time | None = None


class _Ballot(NamedTuple):
    voter: str
    value: int
    created_at: int | None


def _exported(row: Row[*tuple[Any, ...]]) -> Vote:
    target = {"post_id" if row.item == row.post else "comment_id": str(row.item)}
    return Vote(user=row.voter, **target, value=row.value, created_at=time_of(row.created_at))


def _entry(vote: Vote, now: float) -> Entry:
    kind, item = ("post", vote.post_id) if vote.comment_id is None else ("comment", vote.comment_id)
    if item is None:
        raise Refusal("invalid_request", "a vote needs a `post_id` or a `comment_id`")
    ballot = _Ballot(str(vote.user), vote.value, checked_time(vote.created_at, "created_at", now))
    # No name holds a NUL.
    return Entry(f"{kind}\0{item}\0{vote.user}", ballot, None, kind, str(item))


@cache
def _add(dialect: str) -> Executable:
    statement = insert_rows(dialect, votes, "post", "item", *_Ballot._fields).on_conflict_do_nothing()
    c = votes.c
    return statement.returning(c.post, c.item, c.voter, c.created_at, c.previous, c.value)


def _dated(ballot: _Ballot, item: int) -> _Ballot:
    """With no time, it is as old as its item. The time of the import would make every old vote fresh."""
    return ballot._replace(created_at=(item >> SERIAL_BITS) * 1_000) if ballot.created_at is None else ballot


def _load(transaction: Transaction, batch: Batch) -> Tally:
    connection = transaction.connection
    targets = items.load(connection, batch.ids.values())
    rows = [
        (item.post, item.id, *_dated(entry.row, item.id))
        for entry in batch.entries
        if (item := targets.get(batch.ids[entry.owner or 0])) and item.status != "deleted"
    ]
    added = connection.execute(_add(connection.dialect.name), {"rows": rows}).all()
    counts.add_unannounced(transaction, changes(added, targets.values()))
    return Tally(len(added), len(batch.entries) - len(rows))


VOTES = Kind(Vote, _Ballot, select(votes).where(votes.c.value != 0), votes, _exported, _entry, _load)
