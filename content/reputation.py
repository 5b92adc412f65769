"""Reputation: a ledger, and each user's sum of it.

An entry is written in the transaction that uses up its cause, be that a noted vote or a change of the
accepted answer. So a retry, a crash or a second import finds nothing left to enter.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, Executable, select

from ..protocol.questions import Reason, ReputationEntry
from ..store.dialects import delete_some, insert_rows
from ..store.tables.reputation import ledger
from ..store.times import to_datetime
from ..store.transaction import Transaction
from . import users

# By the vote's value.
VOTE_POINTS = {1: 10, 0: 0, -1: -2}
ACCEPTED_POINTS = 15

# An archive may claim any number of votes, and a user's sum must stay within 64 bits.
_MAX_TOTAL = 2**32
_ERASURES_A_STEP = 2_000
_c = ledger.c


class Earning(NamedTuple):
    post: int
    item: int
    # None for a deleted comment, which earns nothing.
    author: str | None
    reason: Reason
    points: int


def of_totals(post: int, item: int, author: str | None, ups: int, downs: int) -> Earning:
    """For imported votes that name no voter."""
    points = VOTE_POINTS[1] * min(ups, _MAX_TOTAL) + VOTE_POINTS[-1] * min(downs, _MAX_TOTAL)
    return Earning(post, item, author, "votes", points)


def enter(transaction: Transaction, earnings: Iterable[Earning]) -> None:
    """The transaction must log an event too, since only then is its clock kept."""
    if due := [each for each in earnings if each.points and each.author is not None]:
        connection = transaction.connection
        statement = insert_rows(connection.dialect.name, ledger, "created_at", *Earning._fields)
        connection.execute(statement, {"rows": [(transaction.now(), *each) for each in due]})
        sums = Counter[str]()
        for each in due:
            sums[each.author or ""] += each.points
        users.add_to_counts(connection, reputation=sums)


def entries(connection: Connection, user: str, before: int, limit: int) -> list[ReputationEntry]:
    """Latest first."""
    query = select(ledger).where(_c.author == user, _c.created_at < before)
    return [
        ReputationEntry(
            str(row.created_at),
            row.reason,
            row.points,
            str(row.post),
            None if row.item == row.post else str(row.item),
            to_datetime(row.created_at),
        )
        for row in connection.execute(query.order_by(_c.created_at.desc()).limit(limit))
    ]


@cache
def _erasing(*names: str) -> Executable:
    return delete_some(ledger, *names).returning(_c.author, _c.points)


def forget_some(connection: Connection, **equal: int | str) -> bool:
    """What an item earned goes with it, as its votes do. Tells whether more may be left."""
    erased = connection.execute(_erasing(*equal), equal | {"limit": _ERASURES_A_STEP}).all()
    losses = Counter[str]()
    for author, points in erased:
        losses[author] -= points
    users.add_to_counts(connection, reputation=losses)
    return len(erased) == _ERASURES_A_STEP


def forget_user(transaction: Transaction, user: str) -> bool:
    return forget_some(transaction.connection, author=user)
