"""The full-text index."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

INDEX = {
    "sqlite": [
        "CREATE VIRTUAL TABLE search_index"
        " USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)"
    ],
    "postgresql": [
        "CREATE TABLE search_index (key bigint PRIMARY KEY, terms tsvector NOT NULL)",
        "CREATE INDEX search_index_terms ON search_index USING gin (terms) WITH (gin_pending_list_limit=512)",
    ],
}


def upgrade() -> None:
    op.create_table(
        "search_documents",
        sa.Column("post", Int64, primary_key=True, autoincrement=False),
        sa.Column("key", Int64, nullable=False),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("size", Int64, nullable=False),
        sa.Column("terms", sa.Text, nullable=False),
        sa.Column("answers", sa.Text, nullable=False),
    )
    op.create_index("search_documents_by_key", "search_documents", ["key"], unique=True)
    op.create_table(
        "search_terms",
        sa.Column("term", Key, primary_key=True),
        sa.Column("documents", Int64, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "search_progress",
        sa.Column("steps", Int64, nullable=False, server_default="0"),
        sa.Column("numbered", Int64, nullable=False, server_default="0"),
        sa.Column("swept", Int64),
    )
    op.execute("INSERT INTO search_progress DEFAULT VALUES")
    for statement in INDEX[op.get_bind().dialect.name]:
        op.execute(statement)
