"""Votes: one row for each voter and item, so a retry or a race counts once."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, delete, select, tuple_

from ..protocol.discussion import Vote, VoteValue
from ..protocol.errors import Refusal
from ..store.dialects import among, insert_rows
from ..store.tables import votes
from ..store.transaction import Transaction
from ..store.writer import one_by_one
from . import counts, items
from .items import Actor
from .visibility import load_viewers

_DISCARDS_A_STEP = 2_000

_c = votes.c
_KEY = _c.post, _c.item, _c.voter
_OWN = select(_c.item, _c.value).where(among("keys", *_KEY))
_CAST_AT = select(_c.item, _c.voter, _c.counted_after).where(among("keys", *_KEY))


class Ballot(NamedTuple):
    voter: Actor
    target: str
    value: VoteValue


@cache
def _store(dialect: str) -> Executable:
    """Returns the rows that it changed."""
    statement = insert_rows(dialect, votes, "post", "item", "voter", "value", "counted_after")
    value = statement.excluded.value
    return statement.on_conflict_do_update(
        index_elements=["post", "item", "voter"],
        set_={"previous": _c.value, "value": value, "counted_after": statement.excluded.counted_after},
        where=_c.value != value,
    ).returning(_c.post, _c.item, _c.previous, _c.value)


def cast(transaction: Transaction, ballots: list[Ballot]) -> list[Vote | Refusal]:
    connection = transaction.connection
    targets = items.locate(connection, {ballot.target for ballot in ballots})
    viewers = load_viewers(connection, {ballot.voter.viewer for ballot in ballots})

    # A statement may touch a row only once, and the last ballot is the one that stands.
    latest: dict[tuple[int, int, str], int] = {}
    results: list[Vote | Refusal] = []
    for voter, target, value in ballots:
        if (item := targets.get(target)) and item.is_open_to(viewers[voter.viewer]):
            latest[item.post, item.id, voter.user] = value
            results.append(Vote(str(item.id), value, counted_after=transaction.seq))
        else:
            results.append(items.missing("post or comment", target))

    if not (rows := [(*key, value, transaction.seq) for key, value in latest.items()]):
        return results
    changed = connection.execute(_store(connection.dialect.name), {"rows": rows}).all()
    _note(transaction, changed)
    if len(changed) < len(rows):
        # Counts may already include a vote that is repeated, and its client must not add it again.
        found = connection.execute(_CAST_AT, {"keys": list(latest)}).all()
        cast_at = {(str(item), voter): seq for item, voter, seq in found}
        for ballot, vote in zip(ballots, results, strict=True):
            if isinstance(vote, Vote):
                vote.counted_after = cast_at[vote.id, ballot.voter.user]
    return results


def _note(transaction: Transaction, changed: Iterable[Sequence[Any]]) -> None:
    counts.note(
        transaction,
        (
            (post, item, (new > 0) - (old > 0), (new < 0) - (old < 0), 0, 0)
            for post, item, old, new in changed
        ),
    )


def own(connection: Connection, voter: str, references: list[str]) -> dict[str, VoteValue]:
    """0 where there is no vote, and so also for what is missing or hidden."""
    targets = items.locate(connection, references)
    keys = [(item.post, item.id, voter) for item in targets.values()]
    values: dict[int, VoteValue] = dict(connection.execute(_OWN, {"keys": keys}).all())
    return {each: values.get(targets[each].id, 0) if each in targets else 0 for each in references}


@one_by_one
def discard_some(transaction: Transaction, voter: str) -> int | None:
    """Takes back some of a user's votes, and tells how many. None when no row is left."""
    key = votes.primary_key.columns
    some = select(*key).filter_by(voter=voter).limit(_DISCARDS_A_STEP)
    statement = delete(votes).where(tuple_(*key).in_(some)).returning(_c.post, _c.item, _c.value)
    rows = transaction.connection.execute(statement).all()
    _note(transaction, ((post, item, value, 0) for post, item, value in rows if value))
    return sum(value != 0 for *_, value in rows) if rows else None
