"""Votes that decay, reputation, and what was found of vote rings."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for table, name in [
        ("votes", "created_at"),
        ("comments", "trending"),
        ("past_scores", "trending"),
        ("count_changes", "points"),
        ("users", "reputation"),
    ]:
        op.add_column(table, sa.Column(name, Int64, nullable=False, server_default="0"))
    for table in "comments", "count_changes":
        op.add_column(table, sa.Column("trend", sa.Text, nullable=False, server_default=""))
    op.create_index(
        "comments_trending", "comments", ["post", "parent", "listed", "trending", "id", "version"]
    )

    op.create_table(
        "ledger",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("item", Int64, primary_key=True),
        sa.Column("created_at", Int64, primary_key=True),
        sa.Column("author", Key, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("points", Int64, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("ledger_by_author", "ledger", ["author", "created_at"])

    op.create_table(
        "rings",
        sa.Column("id", Key, primary_key=True),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("votes", Int64, nullable=False),
        sa.Column("found_at", Int64, nullable=False),
        sa.Column("updated_at", Int64, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ring_members",
        sa.Column("ring", Key, primary_key=True),
        sa.Column("member", Key, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("ring_members_by_member", "ring_members", ["member"])
