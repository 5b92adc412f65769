"""Vote rings as they are reported, and what an operator does about one. ring_search.py finds them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, tuple_, update

from ..protocol.errors import Refusal
from ..protocol.questions import Ring, RingStatus
from ..store.dialects import among, upsert
from ..store.tables import votes as vote_table
from ..store.tables.reputation import ring_members, rings
from ..store.times import to_datetime
from ..store.transaction import Transaction
from ..store.writer import Writer, one_by_one
from . import votes

_VOTES_A_STEP = 2_000
_c, _m, _v = rings.c, ring_members.c, vote_table.c


class Finding(NamedTuple):
    members: list[str]
    votes: int

    @property
    def id(self) -> str:
        return hashlib.sha256(orjson.dumps(sorted(self.members))).hexdigest()[:12]


def listed(connection: Connection, status: RingStatus | None, before: int, limit: int) -> list[Ring]:
    """Latest first."""
    chosen = _c.found_at < before
    return _load(connection, chosen & (_c.status == status) if status else chosen, limit)


def _load(connection: Connection, chosen: ColumnElement[bool], limit: int) -> list[Ring]:
    rows = connection.execute(select(rings).where(chosen).order_by(_c.found_at.desc()).limit(limit)).all()
    members: dict[str, list[str]] = defaultdict(list)
    query = select(ring_members).where(among("ids", _m.ring)).order_by(_m.ring, _m.member)
    for ring, member in connection.execute(query, {"ids": [row.id for row in rows]}):
        members[ring].append(member)
    return [Ring(row.id, row.status, members[row.id], row.votes, to_datetime(row.found_at)) for row in rows]


@one_by_one
def report(transaction: Transaction, request: tuple[Finding, int]) -> bool:
    """Takes a finding of the search that began at a time, and tells whether it is news."""
    (finding, began), connection = request, transaction.connection
    known = connection.execute(select(rings).filter_by(id=finding.id)).first()
    # A search that overlapped a reversal may have counted votes that are gone.
    news = not known or (known.status == "reversed" and known.updated_at < began)
    values: dict[str, Any] = {"updated_at": max(began, transaction.now()), "votes": finding.votes}
    if news:
        # Pages go by this time, so no two may share it.
        latest = connection.scalar(select(func.max(_c.found_at))) or 0
        values |= {"status": "open", "found_at": max(latest + 1, transaction.now())}
        statement = upsert(connection, rings).values(id=finding.id, **values)
        connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=values))
    else:
        connection.execute(update(rings).filter_by(id=finding.id, status="open").values(values))
    if not known:
        connection.execute(insert(ring_members), [{"ring": finding.id, "member": m} for m in finding.members])
    return news


def drop_unseen(connection: Connection, since: int) -> None:
    """An open ring that a whole search did not see has dissolved, or has other members now."""
    _drop(connection, select(_c.id).where(_c.status == "open", _c.updated_at < since))


def forget_user(transaction: Transaction, user: str) -> bool:
    """If the others are still a ring, the next search reports them."""
    _drop(transaction.connection, select(_m.ring).filter_by(member=user))
    return False


def _drop(connection: Connection, chosen: Any) -> None:
    ids = {"ids": list(connection.scalars(chosen))}
    connection.execute(delete(rings).where(among("ids", _c.id)), ids)
    connection.execute(delete(ring_members).where(among("ids", _m.ring)), ids)


@one_by_one
def rule(transaction: Transaction, request: tuple[str, RingStatus]) -> Ring:
    (ring, status), connection = request, transaction.connection
    connection.execute(update(rings).filter_by(id=ring).values(status=status, updated_at=transaction.now()))
    for found in _load(connection, _c.id == ring, 1):
        return found
    raise Refusal("not_found", f"there is no ring {ring[:60]!r}")


async def reverse(writer: Writer, ring: str) -> int:
    """Takes back the members' upvotes for each other, and tells how many. Safe to repeat and to kill."""
    # No search drops it while it has this status, though it may stop looking like a ring half way.
    members, total = (await writer.submit(rule, (ring, "reversing"))).members, 0
    for voter in members:
        after: tuple[int, int] | None = (-1, -1)
        while after:
            count, after = await writer.submit(_reverse_some, _Step(voter, set(members) - {voter}, after))
            total += count
    await writer.submit(rule, (ring, "reversed"))
    return total


class _Step(NamedTuple):
    voter: str
    authors: Collection[str]
    after: tuple[int, int]


@one_by_one
def _reverse_some(transaction: Transaction, step: _Step) -> tuple[int, tuple[int, int] | None]:
    query = votes.WITH_AUTHORS.where(_v.voter == step.voter, tuple_(_v.post, _v.item) > step.after)
    rows = transaction.connection.execute(query.order_by(_v.post, _v.item).limit(_VOTES_A_STEP)).all()
    keys = [(row.post, row.item, row.voter) for row in rows if row.value > 0 and row.author in step.authors]
    following = (rows[-1].post, rows[-1].item) if len(rows) == _VOTES_A_STEP else None
    return votes.discard(transaction, keys), following
