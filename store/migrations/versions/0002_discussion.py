"""Communities, comments, votes and ranks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
COUNTERS = "ups", "downs", "comments", "views"


def where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def zeroed(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, Int64, nullable=False, server_default="0") for name in names]


def upgrade() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "events": [
            sa.Column("host", sa.Text),
            sa.Column("community", sa.Text),
            sa.Column("private", sa.Boolean, nullable=False, server_default=sa.false()),
        ],
        "posts": [
            sa.Column("community", Key),
            sa.Column("status", sa.Text, nullable=False, server_default="live"),
            *zeroed(*COUNTERS, "version"),
        ],
        "post_sources": zeroed("hot", "score", "version"),
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    # The hot rank of a post without votes, from the millisecond in its id.
    op.execute("UPDATE post_sources SET hot = (post >> 21) * 200 / 9")
    op.create_index("post_sources_hot", "post_sources", ["source", "hot", "post", "version"])
    op.create_index("post_sources_top", "post_sources", ["source", "score", "post", "version"])
    op.create_index("post_sources_changed", "post_sources", ["source", "version", "post"])

    op.create_table(
        "communities",
        sa.Column("source", Key, primary_key=True),
        sa.Column("title", sa.Text),
        sa.Column("rules", sa.Text),
        sa.Column("private", sa.Boolean, nullable=False),
        *zeroed("followers"),
    )
    op.create_table(
        "comments",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("id", Int64, primary_key=True),
        sa.Column("foreign_id", Key),
        sa.Column("parent", Int64, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("author", Key),
        sa.Column("community", Key),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("listed", sa.Boolean, nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("edited_at", Int64),
        *zeroed(*COUNTERS, "version", "best", "score"),
    )
    op.create_index("comments_by_id", "comments", ["id"])
    op.create_index("comments_by_foreign_id", "comments", ["foreign_id"], **where("foreign_id IS NOT NULL"))
    op.create_index("comments_by_author", "comments", ["author", "post", "id"])
    op.create_index(
        "comments_by_community", "comments", ["community", "status", "id"], **where("community IS NOT NULL")
    )
    op.create_index("comments_new", "comments", ["post", "parent", "listed", "id"])
    op.create_index("comments_best", "comments", ["post", "parent", "listed", "best", "id", "version"])
    op.create_index("comments_top", "comments", ["post", "parent", "listed", "score", "id", "version"])
    op.create_index("comments_changed", "comments", ["post", "version", "id"])

    op.create_table(
        "votes",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("item", Int64, primary_key=True),
        sa.Column("voter", Key, primary_key=True),
        sa.Column("value", sa.Integer, nullable=False),
        sa.Column("previous", sa.Integer, nullable=False, server_default="0"),
        *zeroed("counted_after"),
        sqlite_with_rowid=False,
    )
    op.create_index("votes_by_voter", "votes", ["voter"])
    op.create_table(
        "count_changes",
        sa.Column("post", Int64, nullable=False),
        sa.Column("item", Int64, nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        *zeroed(*COUNTERS),
    )
    op.create_index("count_changes_by_post", "count_changes", ["post"])
    op.create_table(
        "past_scores",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("item", Int64, primary_key=True),
        sa.Column("seq", Int64, primary_key=True),
        sa.Column("ups", Int64, nullable=False),
        sa.Column("downs", Int64, nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("past_scores_by_age", "past_scores", ["created_at"])
