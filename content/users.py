"""Profiles. A user exists from first mention, so any id has one, if only a blank one."""

from collections import Counter
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, Executable, select

from ..protocol.media import names_in
from ..protocol.models import Author, ProfileChange, User
from ..protocol.names import user_source
from ..store.dialects import among, insert_rows, upsert
from ..store.log import Gate
from ..store.tables import users
from ..store.transaction import Transaction
from ..store.writer import one_by_one
from . import celebrities, uploads
from .items import Actor
from .visibility import require_no_block

_NONE = Counter[str]()
_USERS = select(*(users.c[name] for name in User.__struct_fields__)).where(among("users", users.c.id))


class ProfileUpdate(NamedTuple):
    actor: Actor
    user: str
    change: ProfileChange


def load(connection: Connection, ids: Collection[str]) -> dict[str, User]:
    stored = {row.id: User(*row) for row in connection.execute(_USERS, {"users": list(ids)}).all()}
    return {user: stored.get(user) or User(user) for user in ids}


def read(connection: Connection, viewer: str | None, user: str) -> User:
    require_no_block(connection, viewer, user)
    return load(connection, [user])[user]


def as_author(user: User) -> Author:
    return Author(user.id, user.name, user.avatar)


@one_by_one
def update_profile(transaction: Transaction, request: ProfileUpdate) -> User:
    connection, user = transaction.connection, request.user
    before = load(connection, [user])[user]
    changes = msgspec.to_builtins(request.change)
    after = msgspec.structs.replace(before, **changes)
    if after != before:
        statement = upsert(connection, users).values(id=user, **changes)
        connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=changes))
        named = names_in(before.avatar, before.bio), names_in(after.avatar, after.bio)
        uploads.set_for_profile(connection, request.actor, user, *named)

    # Pages that people hold show the name and avatar beside each post.
    if as_author(after) != as_author(before):
        pushed = not celebrities.settle(transaction, [user])
        data = msgspec.json.encode(as_author(after))
        transaction.log("user.updated", [user_source(user)], data, gate=Gate(user), pushed=pushed)
    return after


def add_to_counts(
    connection: Connection,
    followers: Counter[str] = _NONE,
    following: Counter[str] = _NONE,
    reputation: Counter[str] = _NONE,
) -> None:
    changed = sorted({*followers, *following, *reputation})
    if rows := [(user, followers[user], following[user], reputation[user]) for user in changed]:
        connection.execute(_add(connection.dialect.name), {"rows": rows})


@cache
def _add(dialect: str) -> Executable:
    names = "followers", "following", "reputation"
    statement = insert_rows(dialect, users, "id", *names)
    sums = {name: users.c[name] + statement.excluded[name] for name in names}
    return statement.on_conflict_do_update(index_elements=["id"], set_=sums)
