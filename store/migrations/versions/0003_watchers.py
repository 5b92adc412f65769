"""Counts of watchers, and the positions of jobs that follow the log."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "watchers",
        sa.Column("channel", Key, primary_key=True),
        sa.Column("node", Key, primary_key=True),
        sa.Column("subscriptions", Int64, nullable=False),
    )
    op.create_table(
        "log_readers",
        sa.Column("name", Key, primary_key=True),
        sa.Column("seq", Int64, nullable=False),
        sa.Column("tag", Int64, nullable=False),
    )
