"""What the tables share."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Integer,
    MetaData,
    Text,
    text,
)

# Only a key declared INTEGER is SQLite's own row id, which is 64 bits wide.
Int64 = BigInteger().with_variant(Integer(), "sqlite")
# Compared byte by byte, as SQLite does, so that both databases sort alike.
Key = Text().with_variant(Text(collation="C"), "postgresql")

# The `until` of a relation that still holds.
OPEN = 2**63 - 1

metadata = MetaData()


def partial(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


def zeroed(*names: str) -> list[Column[int]]:
    return [Column(name, Int64, nullable=False, server_default="0") for name in names]
