"""Revocations and suspensions."""

from sqlalchemy import Boolean, Column, Index, Table

from .columns import Int64, Key, metadata

# A row is never dropped, not even with its user: a token may last for any time.
standings = Table(
    "standings",
    metadata,
    Column("id", Key, primary_key=True),
    # Null if the user's tokens were never revoked.
    Column("revoked_at", Int64),
    Column("suspended", Boolean, nullable=False),
    # Of the event that last changed it.
    Column("seq", Int64, nullable=False),
    Index("standings_by_seq", "seq"),
    sqlite_with_rowid=False,
)
