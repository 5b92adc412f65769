"""The log, users, relations and posts."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def upgrade() -> None:
    head = op.create_table(
        "head",
        sa.Column("seq", Int64, nullable=False),
        sa.Column("tag", Int64, nullable=False),
        sa.Column("clock", Int64, nullable=False),
        sa.Column("serial", Int64, nullable=False),
        sa.Column("celebrity_threshold", Int64, nullable=False),
        sa.Column("cursor_key", sa.LargeBinary, nullable=False),
    )
    events = op.create_table(
        "events",
        sa.Column("seq", Int64, primary_key=True, autoincrement=False),
        sa.Column("tag", Int64, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("sources", sa.LargeBinary, nullable=False),
        sa.Column("author", sa.Text),
        sa.Column("pushed", sa.Boolean, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.Column("item", Int64),
        sa.Column("request_key", Key),
        sa.Column("request_digest", sa.Text),
        sa.Column("created_at", Int64, nullable=False),
    )
    op.create_index("events_by_item", "events", ["item", "seq"], **where("item IS NOT NULL"))
    op.create_index(
        "events_by_request", "events", ["request_key"], unique=True, **where("request_key IS NOT NULL")
    )
    op.create_table(
        "event_sources",
        sa.Column("source", Key, primary_key=True),
        sa.Column("seq", Int64, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "leases",
        sa.Column("name", Key, primary_key=True),
        sa.Column("holder", Key, nullable=False),
        sa.Column("expires_at", Int64, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
    )
    op.create_table(
        "users",
        sa.Column("id", Key, primary_key=True),
        sa.Column("name", sa.Text),
        sa.Column("avatar", sa.Text),
        sa.Column("bio", sa.Text),
        sa.Column("followers", Int64, nullable=False, server_default="0"),
        sa.Column("following", Int64, nullable=False, server_default="0"),
        sqlite_with_rowid=False,
    )
    op.create_table("celebrities", sa.Column("source", Key, primary_key=True), sqlite_with_rowid=False)
    op.create_table(
        "relations",
        sa.Column("owner", Key, primary_key=True),
        sa.Column("kind", Key, primary_key=True),
        sa.Column("until", Int64, primary_key=True),
        sa.Column("source", Key, primary_key=True),
        sa.Column("since", Int64, nullable=False),
        sa.Column("bucket", sa.Integer, nullable=False),
        sa.Column("notify", sa.Text, nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("relations_by_owner", "relations", ["owner", "kind", "since", "source", "until"])
    op.create_index(
        "relations_by_source", "relations", ["source", "kind", "since", "owner", "until", "bucket"]
    )
    op.create_index("relations_ended", "relations", ["until"], **where(f"until < {2**63 - 1}"))
    op.create_table(
        "posts",
        sa.Column("id", Int64, primary_key=True, autoincrement=False),
        sa.Column("foreign_id", Key),
        sa.Column("author", Key, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("title", sa.Text),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("url", sa.Text),
        sa.Column("media", sa.Text, nullable=False),
        sa.Column("tags", sa.Text, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("edited_at", Int64),
    )
    op.create_index(
        "posts_by_foreign_id", "posts", ["foreign_id"], unique=True, **where("foreign_id IS NOT NULL")
    )
    op.create_table(
        "post_sources",
        sa.Column("source", Key, primary_key=True),
        sa.Column("post", Int64, primary_key=True),
        sqlite_with_rowid=False,
    )

    # The log opens with a blank event, so that even an empty database has a position.
    origin = {"seq": 0, "tag": secrets.randbits(32)}
    blank = {"type": "note", "sources": b"[]", "pushed": False, "data": b"", "created_at": 0}
    op.bulk_insert(events, [origin | blank])
    settings = {"celebrity_threshold": 10_000, "cursor_key": secrets.token_bytes(32)}
    op.bulk_insert(head, [origin | settings | {"clock": 0, "serial": 0}])
