"""Revocations and suspensions."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "standings",
        sa.Column("id", Key, primary_key=True),
        sa.Column("revoked_at", Int64),
        sa.Column("suspended", sa.Boolean, nullable=False),
        sa.Column("seq", Int64, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("standings_by_seq", "standings", ["seq"])
