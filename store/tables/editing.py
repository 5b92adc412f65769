"""Earlier versions of items, and items that wait for the publish gate."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Text

from .columns import Int64, metadata

# Each version that an edit has replaced. The present one is the item itself.
revisions = Table(
    "revisions",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    Column("number", Int64, primary_key=True),
    # The editable columns, as a JSON object.
    Column("content", Text, nullable=False),
    # Whether it was live when it was replaced. If not, only its author and the backend may read it.
    Column("published", Boolean, nullable=False),
    Column("created_at", Int64, nullable=False),
)

# Text that has yet to be taken out of the log: see content/retractions.py.
retractions = Table(
    "retractions",
    metadata,
    Column("item", Int64, primary_key=True),
    Column("of_title", Boolean, primary_key=True),
    Column("through", Int64, nullable=False),
    Column("next_comment", Int64, nullable=False),
    Column("after", Int64, nullable=False),
    sqlite_with_rowid=False,
)

holds = Table(
    "holds",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    # New with each edit, so that a verdict on earlier text is not applied.
    Column("ticket", Int64, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("due_at", Int64, nullable=False),
    Index("holds_by_time", "due_at"),
    sqlite_with_rowid=False,
)
