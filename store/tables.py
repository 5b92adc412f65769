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
    false,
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


def _zeroed(*names: str) -> list[Column[int]]:
    return [Column(name, Int64, nullable=False, server_default="0") for name in names]


# An item's `version` is the position of the log at which these last changed.
COUNTERS = "ups", "downs", "comments", "views"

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
    Column("host", Text),
    Column("community", Text),
    Column("private", Boolean, nullable=False, server_default=false()),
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

watchers = Table(
    "watchers",
    metadata,
    Column("channel", Key, primary_key=True),
    Column("node", Key, primary_key=True),
    Column("subscriptions", Int64, nullable=False),
)

log_readers = Table(
    "log_readers",
    metadata,
    Column("name", Key, primary_key=True),
    Column("seq", Int64, nullable=False),
    Column("tag", Int64, nullable=False),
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

# Follows, blocks, mutes and memberships. Each holds for the events between `since` and `until`. An ended
# one is kept for as long as those events are, so routing and replay can ask what held at any position.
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
    Column("community", Key),
    Column("status", Text, nullable=False, server_default="live"),
    *_zeroed(*COUNTERS, "version"),
    Index("posts_by_foreign_id", "foreign_id", unique=True, **partial("foreign_id IS NOT NULL")),
)

# The live posts of each source, in each order.
post_sources = Table(
    "post_sources",
    metadata,
    Column("source", Key, primary_key=True),
    Column("post", Int64, primary_key=True),
    *_zeroed("hot", "score", "version"),
    Index("post_sources_hot", "source", "hot", "post", "version"),
    Index("post_sources_top", "source", "score", "post", "version"),
    Index("post_sources_changed", "source", "version"),
    sqlite_with_rowid=False,
)

communities = Table(
    "communities",
    metadata,
    Column("source", Key, primary_key=True),
    Column("title", Text),
    Column("rules", Text),
    Column("private", Boolean, nullable=False),
    *_zeroed("followers"),
)

# From here down every unique key holds the post, so that a thread can live on one shard.
comments = Table(
    "comments",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("id", Int64, primary_key=True),
    Column("foreign_id", Key),
    # 0 at the top.
    Column("parent", Int64, nullable=False),
    Column("path", Text, nullable=False),
    Column("author", Key),
    Column("community", Key),
    Column("body", Text, nullable=False),
    Column("status", Text, nullable=False),
    # Whether it has a node in the tree: it is live, or one of its replies is listed.
    Column("listed", Boolean, nullable=False),
    Column("created_at", Int64, nullable=False),
    Column("edited_at", Int64),
    *_zeroed(*COUNTERS, "version", "best", "score"),
    Index("comments_by_id", "id"),
    Index("comments_by_foreign_id", "foreign_id", **partial("foreign_id IS NOT NULL")),
    Index("comments_by_author", "author", "post", "id"),
    Index("comments_by_community", "community", "status", "id", **partial("community IS NOT NULL")),
    Index("comments_new", "post", "parent", "listed", "id"),
    Index("comments_best", "post", "parent", "listed", "best", "id", "version"),
    Index("comments_top", "post", "parent", "listed", "score", "id", "version"),
    Index("comments_changed", "post", "version", "id"),
)

votes = Table(
    "votes",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    Column("voter", Key, primary_key=True),
    Column("value", Integer, nullable=False),
    # What it was before, which lets one statement both store a vote and tell what it changed.
    Column("previous", Integer, nullable=False, server_default="0"),
    # The head of the log when `value` last changed, so that a retry gets the first answer.
    Column("counted_after", Int64, nullable=False, server_default="0"),
    Index("votes_by_voter", "voter"),
    sqlite_with_rowid=False,
)

# What has yet to be added to items' counters.
count_changes = Table(
    "count_changes",
    metadata,
    Column("post", Int64, nullable=False),
    Column("item", Int64, nullable=False),
    Column("created_at", Int64, nullable=False),
    *_zeroed(*COUNTERS),
    Index("count_changes_by_post", "post"),
)

# What an item's votes were before the change at `seq`. With it, any node can rank as of a position.
past_scores = Table(
    "past_scores",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    Column("seq", Int64, primary_key=True),
    Column("ups", Int64, nullable=False),
    Column("downs", Int64, nullable=False),
    Column("created_at", Int64, nullable=False),
    Index("past_scores_by_age", "created_at"),
    sqlite_with_rowid=False,
)
