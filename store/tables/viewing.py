"""Records of views. A day is a count of UTC days since 1970."""

from sqlalchemy import Boolean, Column, Index, Table

from .columns import Int64, Key, metadata, zeroed

# One for each view that was counted. With the day first, writes touch only today's part of each index.
view_records = Table(
    "view_records",
    metadata,
    Column("day", Int64, primary_key=True),
    Column("post", Int64, primary_key=True),
    Column("viewer", Key, primary_key=True),
    Column("created_at", Int64, primary_key=True),
    # 1 once a recount has taken it out of the post's counter.
    *zeroed("dropped"),
    Index("view_records_by_viewer", "day", "viewer", "dropped", "post"),
    sqlite_with_rowid=False,
)

# What the recount publishes. It outlasts the records.
view_days = Table(
    "view_days",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("day", Int64, primary_key=True),
    *zeroed("views", "viewers", "dropped"),
    Column("final", Boolean, nullable=False),
    sqlite_with_rowid=False,
)

# The days whose last recount is done.
closed_days = Table("closed_days", metadata, Column("day", Int64, primary_key=True, autoincrement=False))
