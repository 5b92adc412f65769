"""Deletions and retractions in steps, the order of relations, and passing over hidden comments."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "remains",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("item", Int64, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "retractions",
        sa.Column("item", Int64, primary_key=True),
        sa.Column("of_title", sa.Boolean, primary_key=True),
        sa.Column("through", Int64, nullable=False),
        sa.Column("next_comment", Int64, nullable=False),
        sa.Column("after", Int64, nullable=False),
        sqlite_with_rowid=False,
    )

    for index in "relations_by_owner", "relations_by_source", "comments_by_community":
        op.drop_index(index)
    op.add_column("relations", sa.Column("place", Int64, nullable=False, server_default="0"))
    op.execute("UPDATE relations SET place = since, since = CASE WHEN since < 0 THEN 0 ELSE since END")
    op.create_index("relations_by_owner", "relations", ["owner", "kind", "place", "source", "until"])
    op.create_index(
        "relations_by_source", "relations", ["source", "kind", "place", "owner", "until", "bucket", "since"]
    )
    in_community = sa.text("community IS NOT NULL")
    op.create_index(
        "comments_by_community",
        "comments",
        ["community", "status", "id", "post", "author"],
        sqlite_where=in_community,
        postgresql_where=in_community,
    )
