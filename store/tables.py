"""The schema, for SQLite and PostgreSQL alike. Times are microseconds since 1970."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

# Only a key declared INTEGER is SQLite's own row id, which is 64 bits wide.
Int64 = BigInteger().with_variant(Integer(), "sqlite")
# Compared byte by byte, as SQLite does, so that both databases sort alike.
Key = Text().with_variant(Text(collation="C"), "postgresql")

# The `until` of a relation that still holds.
OPEN = 2**63 - 1

metadata = MetaData()


def partial(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


# One row. Every write that logs an event locks it first, which puts all such writes in one order.
head = Table(
    "head",
    metadata,
    Column("seq", Int64, nullable=False),
    Column("tag", Int64, nullable=False),
    Column("clock", Int64, nullable=False),
    Column("serial", Int64, nullable=False),
    Column("celebrity_threshold", Int64, nullable=False),
    Column("cursor_key", LargeBinary, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("seq", Int64, primary_key=True, autoincrement=False),
    Column("tag", Int64, nullable=False),
    Column("type", Text, nullable=False),
    Column("sources", LargeBinary, nullable=False),
    Column("author", Text),
    Column("pushed", Boolean, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Column("item", Int64),
    Column("request_key", Key),
    Column("request_digest", Text),
    Column("created_at", Int64, nullable=False),
    Index("events_by_item", "item", **partial("item IS NOT NULL")),
    Index("events_by_request", "request_key", unique=True, **partial("request_key IS NOT NULL")),
)

event_sources = Table(
    "event_sources",
    metadata,
    Column("source", Key, primary_key=True),
    Column("seq", Int64, primary_key=True),
    sqlite_with_rowid=False,
)

leases = Table(
    "leases",
    metadata,
    Column("name", Key, primary_key=True),
    Column("holder", Key, nullable=False),
    Column("expires_at", Int64, nullable=False),
    Column("note", Text, nullable=False),
)

# A row appears at the first write about a user; until then the user has a blank profile.
users = Table(
    "users",
    metadata,
    Column("id", Key, primary_key=True),
    Column("name", Text),
    Column("avatar", Text),
    Column("bio", Text),
    Column("followers", Int64, nullable=False, server_default="0"),
    Column("following", Int64, nullable=False, server_default="0"),
    sqlite_with_rowid=False,
)

celebrities = Table("celebrities", metadata, Column("source", Key, primary_key=True), sqlite_with_rowid=False)

# Follows, blocks and mutes. Each holds for the events between `since` and `until`, and an ended one
# is kept for as long as those events are, so routing and replay can ask what held at any position.
relations = Table(
    "relations",
    metadata,
    Column("owner", Key, primary_key=True),
    Column("kind", Key, primary_key=True),
    Column("until", Int64, primary_key=True),
    Column("source", Key, primary_key=True),
    Column("since", Int64, nullable=False),
    # A hash of the owner, by which followers are shared out among relays.
    Column("bucket", Integer, nullable=False),
    Column("notify", Text, nullable=False),
    Column("created_at", Int64, nullable=False),
    Index("relations_by_owner", "owner", "kind", "since", "source", "until"),
    Index("relations_by_source", "source", "kind", "since", "owner", "until", "bucket"),
    Index("relations_ended", "until", **partial(f"until < {OPEN}")),
    sqlite_with_rowid=False,
)

posts = Table(
    "posts",
    metadata,
    Column("id", Int64, primary_key=True, autoincrement=False),
    Column("foreign_id", Key),
    Column("author", Key, nullable=False),
    Column("kind", Text, nullable=False),
    Column("title", Text),
    Column("body", Text, nullable=False),
    Column("url", Text),
    Column("media", Text, nullable=False),
    Column("tags", Text, nullable=False),
    Column("data", Text, nullable=False),
    Column("created_at", Int64, nullable=False),
    Column("edited_at", Int64),
    Index("posts_by_foreign_id", "foreign_id", unique=True, **partial("foreign_id IS NOT NULL")),
)

# The posts of each source, in `new` order.
post_sources = Table(
    "post_sources",
    metadata,
    Column("source", Key, primary_key=True),
    Column("post", Int64, primary_key=True),
    sqlite_with_rowid=False,
)
