"""Votes. Counters and ranks follow from them."""

from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Executable, Row, select

from ...protocol.discussion import VoteValue
from ...protocol.errors import Refusal
from ...store.dialects import insert_rows
from ...store.tables import votes
from ...store.transaction import Transaction
from .. import counts, items
from .kind import Batch, Entry, Id, Kind, Link, Record, Tally


class Vote(Record, tag="vote", kw_only=True):
    user: Id
    post_id: Link | None = None
    comment_id: Link | None = None
    value: VoteValue


class _Ballot(NamedTuple):
    voter: str
    value: int


def _exported(row: Row[*tuple[Any, ...]]) -> Vote:
    if row.item == row.post:
        return Vote(user=row.voter, post_id=str(row.item), value=row.value)
    return Vote(user=row.voter, comment_id=str(row.item), value=row.value)


def _entry(vote: Vote, now: float) -> Entry:
    kind, item = ("post", vote.post_id) if vote.comment_id is None else ("comment", vote.comment_id)
    if item is None:
        raise Refusal("invalid_request", "a vote needs a `post_id` or a `comment_id`")
    # No name holds a NUL.
    return Entry(f"{kind}\0{item}\0{vote.user}", _Ballot(str(vote.user), vote.value), None, kind, str(item))


@cache
def _add(dialect: str) -> Executable:
    statement = insert_rows(dialect, votes, "post", "item", "voter", "value").on_conflict_do_nothing()
    return statement.returning(votes.c.post, votes.c.item, votes.c.value)


def _load(transaction: Transaction, batch: Batch) -> Tally:
    connection = transaction.connection
    targets = items.load(connection, batch.ids.values())
    rows = [
        (item.post, item.id, *entry.row)
        for entry in batch.entries
        if (item := targets.get(batch.ids[entry.owner or 0])) and item.status != "deleted"
    ]
    added = connection.execute(_add(connection.dialect.name), {"rows": rows}).all()
    counts.add_unannounced(
        transaction, ((post, item, value > 0, value < 0, 0, 0) for post, item, value in added)
    )
    return Tally(len(added), len(batch.entries) - len(rows))


VOTES = Kind(Vote, _Ballot, select(votes).where(votes.c.value != 0), votes, _exported, _entry, _load)
