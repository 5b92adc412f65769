"""Votes: one row for each voter and item, so a retry or a race counts once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, case, delete, select

from ..protocol.discussion import Vote, VoteValue
from ..protocol.errors import Refusal
from ..store.dialects import among, insert_rows
from ..store.tables import comments, posts, votes
from ..store.transaction import Transaction
from ..store.writer import one_by_one
from . import counts, holds, items, trends
from .counts import Change
from .items import Actor, Item
from .reputation import VOTE_POINTS
from .visibility import load_toward

_DISCARDS_A_STEP = 2_000

_c = votes.c
_KEY = _c.post, _c.item, _c.voter
_OWN = select(_c.item, _c.value).where(among("keys", *_KEY))
_CAST_AT = select(_c.item, _c.voter, _c.counted_after).where(among("keys", *_KEY))
_DISCARD = delete(votes).where(among("keys", *_KEY)).returning(*_KEY, _c.created_at, _c.value)

_of_post = select(posts.c.author).where(posts.c.id == _c.post).scalar_subquery()
_of_comment = select(comments.c.author).where(comments.c.post == _c.post, comments.c.id == _c.item)
WITH_AUTHORS = select(
    *_KEY, _c.value, case((_c.item == _c.post, _of_post), else_=_of_comment.scalar_subquery()).label("author")
)


class Ballot(NamedTuple):
    voter: Actor
    target: str
    value: VoteValue


@cache
def _store(dialect: str) -> Executable:
    """Returns the rows that it changed."""
    statement = insert_rows(dialect, votes, "post", "item", "voter", "value", "counted_after", "created_at")
    value = statement.excluded.value
    return statement.on_conflict_do_update(
        index_elements=["post", "item", "voter"],
        set_={"previous": _c.value, "value": value, "counted_after": statement.excluded.counted_after},
        where=_c.value != value,
    ).returning(*_KEY, _c.created_at, _c.previous, _c.value)


def cast(transaction: Transaction, ballots: list[Ballot]) -> list[Vote | Refusal]:
    connection = transaction.connection
    targets = items.locate(connection, {ballot.target for ballot in ballots})
    viewers = load_toward(
        connection, [(b.voter.viewer, targets[b.target].gate) for b in ballots if b.target in targets]
    )
    paused = holds.paused(connection, targets.values())

    # A statement may touch a row only once, and the last ballot is the one that stands.
    latest: dict[tuple[int, int, str], int] = {}
    results: list[Vote | Refusal] = []
    for voter, target, value in ballots:
        if (item := targets.get(target)) and item.is_open_to(viewers[voter.viewer]):
            latest[item.post, item.id, voter.user] = value
            results.append(Vote(str(item.id), value, counted_after=transaction.seq))
        elif item and item.id in paused and viewers[voter.viewer].admits(item.gate):
            results.append(holds.not_yet())
        else:
            results.append(items.missing("post or comment", target))

    now = transaction.now()
    if not (rows := [(*key, value, transaction.seq, now) for key, value in latest.items()]):
        return results
    changed = connection.execute(_store(connection.dialect.name), {"rows": rows}).all()
    counts.note(transaction, changes(changed, targets.values()))
    if len(changed) < len(rows):
        # Counts may already include a vote that is repeated, and its client must not add it again.
        found = connection.execute(_CAST_AT, {"keys": list(latest)}).all()
        cast_at = {(str(item), voter): seq for item, voter, seq in found}
        for ballot, vote in zip(ballots, results, strict=True):
            if isinstance(vote, Vote):
                vote.counted_after = cast_at[vote.id, ballot.voter.user]
    return results


def changes(changed: Iterable[Sequence[Any]], targets: Iterable[Item]) -> Iterator[Change]:
    """Takes (post, item, voter, created_at, old value, new value). Like votes are worked out together."""
    authors = {item.id: item.gate.author for item in targets}
    alike = Counter(
        (post, item, voter == authors[item], None if item == post else created_at, old, new)
        for post, item, voter, created_at, old, new in changed
    )
    for (post, item, own, created_at, old, new), count in alike.items():
        yield Change(
            post,
            item,
            ups=count * ((new > 0) - (old > 0)),
            downs=count * ((new < 0) - (old < 0)),
            points=0 if own else count * (VOTE_POINTS[new] - VOTE_POINTS[old]),
            trend=0 if created_at is None else count * (new - old) * trends.weight(created_at),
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
    keys = transaction.connection.execute(select(*_KEY).filter_by(voter=voter).limit(_DISCARDS_A_STEP)).all()
    return discard(transaction, keys) if keys else None


def discard(transaction: Transaction, keys: Sequence[Sequence[Any]]) -> int:
    """Deletes the rows with these keys, and tells how many held a vote."""
    rows = transaction.connection.execute(_DISCARD, {"keys": keys}).all()
    targets = items.load(transaction.connection, {row.item for row in rows})
    # Those on a deleted post, which were waiting to be swept away, count toward nothing.
    taken = [(*row, 0) for row in rows if row.value and row.item in targets]
    counts.note(transaction, changes(taken, targets.values()))
    return len(taken)
