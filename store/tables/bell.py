"""Notifications, and the audiences that have yet to be told."""

from sqlalchemy import Boolean, Column, Index, Table

from .columns import Int64, Key, metadata, partial
from .people import relations

# They hold no text. The key is why nobody is told of one thing twice.
notifications = Table(
    "notifications",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    Column("kind", Key, primary_key=True),
    Column("recipient", Key, primary_key=True),
    # The event that streams it, which up to a thousand recipients share. It is also its id.
    Column("seq", Int64, nullable=False),
    Column("created_at", Int64, nullable=False),
    Column("read", Boolean, nullable=False),
    Index("notifications_by_recipient", "recipient", "seq", "read"),
    Index("notifications_by_event", "seq", "recipient"),
    sqlite_with_rowid=False,
)

# A post on its way to the followers of one of its sources.
announcements = Table(
    "announcements",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("source", Key, primary_key=True),
    # The position at which the post first went live. Later followers are not told.
    Column("published", Int64, nullable=False),
    # Followers are told in order of name, and this is the last so far.
    Column("told_through", Key, nullable=False),
    # About how many follow that one.
    Column("remaining", Int64, nullable=False),
    Column("due_at", Int64, nullable=False),
    Column("ends_at", Int64, nullable=False),
    Index("announcements_by_time", "due_at", "post"),
    sqlite_with_rowid=False,
)

# Few followers ask for the bell, and finding them must not mean reading the rest.
WITH_BELL = "notify != 'none'"
Index(
    "relations_with_bell",
    *(relations.c[name] for name in ("source", "owner", "since", "until", "notify")),
    **partial(WITH_BELL),
)
