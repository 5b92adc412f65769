"""Reputation, and what was found of vote rings."""

from sqlalchemy import Column, Index, Table, Text

from .columns import Int64, Key, metadata

# A user's `reputation` is the sum of their entries.
ledger = Table(
    "ledger",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    # By the log's clock, so no two entries share one.
    Column("created_at", Int64, primary_key=True),
    Column("author", Key, nullable=False),
    Column("reason", Text, nullable=False),
    Column("points", Int64, nullable=False),
    Index("ledger_by_author", "author", "created_at"),
    sqlite_with_rowid=False,
)

rings = Table(
    "rings",
    metadata,
    # A digest of its members, so that a later search knows it again.
    Column("id", Key, primary_key=True),
    Column("status", Text, nullable=False),
    Column("votes", Int64, nullable=False),
    Column("found_at", Int64, nullable=False),
    # When a search last saw it, or an operator ruled on it.
    Column("updated_at", Int64, nullable=False),
    sqlite_with_rowid=False,
)

ring_members = Table(
    "ring_members",
    metadata,
    Column("ring", Key, primary_key=True),
    Column("member", Key, primary_key=True),
    Index("ring_members_by_member", "member"),
    sqlite_with_rowid=False,
)
