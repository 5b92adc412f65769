"""People, communities and the relations among them."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Text

from .columns import OPEN, Int64, Key, metadata, partial, zeroed

# A row appears at the first write about a user; until then the user has a blank profile.
users = Table(
    "users",
    metadata,
    Column("id", Key, primary_key=True),
    Column("name", Text),
    Column("avatar", Text),
    Column("bio", Text),
    Column("followers", Int64, nullable=False, server_default="0"),
    Column("following", Int64, nullable=False, server_default="0"),
    *zeroed("reputation"),
    sqlite_with_rowid=False,
)

celebrities = Table("celebrities", metadata, Column("source", Key, primary_key=True), sqlite_with_rowid=False)

# Follows, blocks, mutes and memberships. Each holds for the events between `since` and `until`. An ended
# one is kept for as long as those events are, so routing and replay can ask what held at any position.
relations = Table(
    "relations",
    metadata,
    Column("owner", Key, primary_key=True),
    Column("kind", Key, primary_key=True),
    Column("until", Int64, primary_key=True),
    Column("source", Key, primary_key=True),
    Column("since", Int64, nullable=False),
    # A hash of the owner, by which followers are shared out among relays.
    Column("bucket", Integer, nullable=False),
    Column("notify", Text, nullable=False),
    Column("created_at", Int64, nullable=False),
    # Its order in lists: `since`, unless it was imported.
    *zeroed("place"),
    Index("relations_by_owner", "owner", "kind", "place", "source", "until"),
    Index("relations_by_source", "source", "kind", "place", "owner", "until", "bucket", "since"),
    Index("relations_ended", "until", **partial(f"until < {OPEN}")),
    sqlite_with_rowid=False,
)

communities = Table(
    "communities",
    metadata,
    Column("source", Key, primary_key=True),
    Column("title", Text),
    Column("rules", Text),
    Column("private", Boolean, nullable=False),
    *zeroed("followers"),
)
