"""The log, and what nodes agree on."""

from sqlalchemy import Boolean, Column, Index, LargeBinary, Table, Text, false

from .columns import Int64, Key, metadata, partial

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
    Index("events_by_item", "item", "seq", **partial("item IS NOT NULL")),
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
