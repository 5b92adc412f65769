"""Profiles and communities."""

from msgspec.structs import replace
from sqlalchemy import Connection, or_, select

from ...protocol.models import Bio, Body, Name, Title, Url
from ...protocol.names import community_source, key_of
from ...store import tables
from ...store.dialects import insert_many, insert_rows
from ...store.transaction import Transaction
from .. import communities
from .kind import BadLine, Batch, Entry, Id, Kind, Record, Tally

_PROFILE = "name", "avatar", "bio"
_has_profile = or_(*(tables.users.c[name].is_not(None) for name in _PROFILE))


class User(Record, tag="user"):
    id: Id
    name: Name | None = None
    avatar: Url | None = None
    bio: Bio | None = None


class Community(Record, tag="community"):
    name: Id
    title: Title | None = None
    rules: Body | None = None
    private: bool = False


def _load_users(transaction: Transaction, batch: Batch) -> Tally:
    connection = transaction.connection
    statement = insert_rows(connection.dialect.name, tables.users, "id", *_PROFILE)
    # A user who has only been followed has a row, but no profile.
    statement = statement.on_conflict_do_update(
        index_elements=["id"], set_={name: statement.excluded[name] for name in _PROFILE}, where=~_has_profile
    )
    rows = [entry.row for entry in batch.entries if entry.row[1:] != (None,) * len(_PROFILE)]
    return Tally(connection.execute(statement, {"rows": rows}).rowcount)


def _check_communities(connection: Connection, batch: Batch) -> None:
    found = communities.load(connection, [entry.row.name for entry in batch.entries])
    for line, row, *_ in batch.entries:
        if row.private and row.name in found and not found[row.name].private:
            raise BadLine(
                line,
                f"the community {row.name!r} is private in the file but public in the database, "
                "where anyone could read its posts: make the two agree",
            )


def _load_communities(transaction: Transaction, batch: Batch) -> Tally:
    rows = [(community_source(row.name), row.title, row.rules, row.private) for _, row, *_ in batch.entries]
    names = "source", "title", "rules", "private"
    return Tally(insert_many(transaction.connection, tables.communities, names, rows))


USERS = Kind(
    User,
    tuple[str, str | None, str | None, str | None],
    select(tables.users).where(_has_profile),
    tables.users,
    lambda row: User(id=row.id, name=row.name, avatar=row.avatar, bio=row.bio),
    lambda user, now: Entry(str(user.id), (str(user.id), user.name, user.avatar, user.bio)),
    _load_users,
)
COMMUNITIES = Kind(
    Community,
    Community,
    select(tables.communities),
    tables.communities,
    lambda row: Community(name=key_of(row.source), title=row.title, rules=row.rules, private=row.private),
    lambda each, now: Entry(str(each.name), replace(each, name=str(each.name))),
    _load_communities,
    _check_communities,
)
