"""Records of views."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "view_records",
        sa.Column("day", Int64, primary_key=True),
        sa.Column("post", Int64, primary_key=True),
        sa.Column("viewer", Key, primary_key=True),
        sa.Column("created_at", Int64, primary_key=True),
        sa.Column("dropped", Int64, nullable=False, server_default="0"),
        sqlite_with_rowid=False,
    )
    op.create_index("view_records_by_viewer", "view_records", ["day", "viewer", "dropped", "post"])
    op.create_table(
        "view_days",
        sa.Column("post", Int64, primary_key=True),
        sa.Column("day", Int64, primary_key=True),
        sa.Column("views", Int64, nullable=False, server_default="0"),
        sa.Column("viewers", Int64, nullable=False, server_default="0"),
        sa.Column("dropped", Int64, nullable=False, server_default="0"),
        sa.Column("final", sa.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table("closed_days", sa.Column("day", Int64, primary_key=True, autoincrement=False))
