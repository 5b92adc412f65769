"""Uploaded images."""

from sqlalchemy import Boolean, Column, Index, LargeBinary, Table

from .columns import Int64, Key, metadata, partial

# A row comes before its file and goes after it, so no file is ever lost track of.
uploads = Table(
    "uploads",
    metadata,
    Column("name", Key, primary_key=True),
    # None once it is deleted.
    Column("owner", Key),
    Column("size_bytes", Int64, nullable=False),
    Column("in_database", Boolean, nullable=False),
    # None while something uses it. 0 once it is deleted, and only its file has yet to go.
    Column("expires_at", Int64),
    Index("uploads_by_owner", "owner", "expires_at"),
    Index("uploads_by_expiry", "expires_at", **partial("expires_at IS NOT NULL")),
    Index("uploads_in_database", "in_database", "name"),
)

# The user is a post or a comment, with an empty `profile`; or a profile, with 0 for `post` and `item`.
upload_uses = Table(
    "upload_uses",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    Column("profile", Key, primary_key=True),
    Column("upload", Key, primary_key=True),
    # The item's own, whatever its post's; but held while only its hidden versions name the image.
    # A profile is live.
    Column("status", Key, nullable=False),
    # While it is live, its community, or empty. Otherwise its author.
    Column("audience", Key, nullable=False),
    Index("upload_uses_by_upload", "upload", "status", "audience", "post"),
    sqlite_with_rowid=False,
)

# The files that are `in_database`, in parts so that they can be streamed.
upload_parts = Table(
    "upload_parts",
    metadata,
    Column("upload", Key, primary_key=True),
    Column("number", Int64, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
