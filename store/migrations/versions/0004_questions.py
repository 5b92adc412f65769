"""Accepted answers, edit history and the publish gate."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("posts", sa.Column("accepted", Int64))
    for table in "posts", "comments":
        op.add_column(table, sa.Column("labels", sa.Text, nullable=False, server_default="[]"))
    for name, table, columns, condition in [
        ("posts_held", "posts", ["id"], "status = 'held'"),
        ("posts_unlisted", "posts", ["author", "id"], "status != 'live'"),
        ("comments_held", "comments", ["id"], "status = 'held'"),
        ("comments_held_by_author", "comments", ["author", "id"], "status = 'held'"),
    ]:
        op.create_index(
            name, table, columns, sqlite_where=sa.text(condition), postgresql_where=sa.text(condition)
        )

    op.create_table(
        "revisions",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("item", Int64, primary_key=True),
        sa.Column("number", Int64, primary_key=True),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("published", sa.Boolean, nullable=False),
        sa.Column("created_at", Int64, nullable=False),
    )
    op.create_table(
        "holds",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("item", Int64, primary_key=True),
        sa.Column("ticket", Int64, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("due_at", Int64, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("holds_by_time", "holds", ["due_at"])
