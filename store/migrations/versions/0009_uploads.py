"""Uploaded images."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "uploads",
        sa.Column("name", Key, primary_key=True),
        sa.Column("owner", Key),
        sa.Column("size_bytes", Int64, nullable=False),
        sa.Column("in_database", sa.Boolean, nullable=False),
        sa.Column("expires_at", Int64),
    )
    op.create_index("uploads_by_owner", "uploads", ["owner", "expires_at"])
    expiring = sa.text("expires_at IS NOT NULL")
    op.create_index(
        "uploads_by_expiry", "uploads", ["expires_at"], sqlite_where=expiring, postgresql_where=expiring
    )
    op.create_index("uploads_in_database", "uploads", ["in_database", "name"])
    op.create_table(
        "upload_uses",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("item", Int64, primary_key=True),
        sa.Column("profile", Key, primary_key=True),
        sa.Column("upload", Key, primary_key=True),
        sa.Column("status", Key, nullable=False),
        sa.Column("audience", Key, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("upload_uses_by_upload", "upload_uses", ["upload", "status", "audience", "post"])
    op.create_table(
        "upload_parts",
        sa.Column("upload", Key, primary_key=True),
        sa.Column("number", Int64, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
