"""Whose tokens are revoked, and who is suspended. Each change is an event, in order with all content."""

import math
from collections.abc import Collection
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, select

from ..store.dialects import among, upsert
from ..store.tables.access import standings
from ..store.transaction import Transaction

# The source of the events. No channel has this name.
SOURCE = "standings"


class Standing(NamedTuple):
    id: str
    revoked_at: int | None = None
    suspended: bool = False
    seq: int = 0

    @property
    def bar(self) -> float:
        """A token works only if its `iat` is past this."""
        if self.suspended:
            return math.inf
        return -math.inf if self.revoked_at is None else self.revoked_at / 1e6


class Amendment(NamedTuple):
    """None keeps what was there."""

    user: str
    revoked_at: int | None = None
    suspended: bool | None = None


decode = msgspec.json.Decoder(list[Standing]).decode

_c = standings.c
_OF_USERS = select(standings).where(among("users", _c.id))
_CHANGED = (
    select(standings)
    .where(_c.seq > bindparam("after"))
    .order_by(_c.suspended.desc(), _c.revoked_at.desc().nulls_last())
    .limit(bindparam("limit"))
)


def load(connection: Connection, users: Collection[str]) -> dict[str, Standing]:
    stored = {row.id: Standing(*row) for row in connection.execute(_OF_USERS, {"users": list(users)})}
    return {user: stored.get(user) or Standing(user) for user in users}


def changed_after(connection: Connection, seq: int, limit: int) -> list[Standing]:
    """Those with the highest bars first."""
    return [Standing(*row) for row in connection.execute(_CHANGED, {"after": seq, "limit": limit}).all()]


def amend(transaction: Transaction, amendments: list[Amendment]) -> list[bool]:
    """Tells of each whether it changed anything. A revocation is never undone by an earlier one."""
    connection = transaction.connection
    held = load(connection, {each.user for each in amendments})
    changed: dict[str, Standing] = {}
    outcomes: list[bool] = []
    for user, revoked_at, suspended in amendments:
        old = held[user]
        new = old._replace(
            revoked_at=max(filter(None, (old.revoked_at, revoked_at)), default=None),
            suspended=old.suspended if suspended is None else suspended,
        )
        outcomes.append(new != old)
        if new != old:
            held[user] = changed[user] = new._replace(seq=transaction.seq + 1)

    if changed:
        transaction.log("note", [SOURCE], msgspec.json.encode(list(changed.values())))
        statement = upsert(connection, standings)
        replaced = {name: statement.excluded[name] for name in Standing._fields[1:]}
        connection.execute(
            statement.on_conflict_do_update(index_elements=["id"], set_=replaced),
            [each._asdict() for each in changed.values()],
        )
    return outcomes
