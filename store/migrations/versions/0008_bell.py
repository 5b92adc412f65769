"""Notifications."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "notifications",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("item", Int64, primary_key=True),
        sa.Column("kind", Key, primary_key=True),
        sa.Column("recipient", Key, primary_key=True),
        sa.Column("seq", Int64, nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("read", sa.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("notifications_by_recipient", "notifications", ["recipient", "seq", "read"])
    op.create_index("notifications_by_event", "notifications", ["seq", "recipient"])

    op.create_table(
        "announcements",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("source", Key, primary_key=True),
        sa.Column("published", Int64, nullable=False),
        sa.Column("told_through", Key, nullable=False),
        sa.Column("remaining", Int64, nullable=False),
        sa.Column("due_at", Int64, nullable=False),
        sa.Column("ends_at", Int64, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("announcements_by_time", "announcements", ["due_at", "post"])

    with_bell = sa.text("notify != 'none'")
    op.create_index(
        "relations_with_bell",
        "relations",
        ["source", "owner", "since", "until", "notify"],
        sqlite_where=with_bell,
        postgresql_where=with_bell,
    )
    op.drop_index("votes_by_voter", "votes")
    op.create_index("votes_by_voter", "votes", ["voter", "created_at"])
