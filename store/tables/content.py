"""Posts, comments and their votes."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Text

from .columns import Int64, Key, metadata, partial, zeroed

# An item's `version` is the position of the log at which these last changed.
COUNTERS = "ups", "downs", "comments", "views"

posts = Table(
    "posts",
    metadata,
    Column("id", Int64, primary_key=True, autoincrement=False),
    Column("foreign_id", Key),
    Column("author", Key, nullable=False),
    Column("kind", Text, nullable=False),
    Column("title", Text),
    Column("body", Text, nullable=False),
    Column("url", Text),
    Column("media", Text, nullable=False),
    Column("tags", Text, nullable=False),
    Column("data", Text, nullable=False),
    Column("created_at", Int64, nullable=False),
    Column("edited_at", Int64),
    Column("community", Key),
    Column("status", Text, nullable=False, server_default="live"),
    *zeroed(*COUNTERS, "version"),
    # The comment that its author has accepted as the answer.
    Column("accepted", Int64),
    Column("labels", Text, nullable=False, server_default="[]"),
    # An author's live posts are found by their listing.
    Index("posts_unlisted", "author", "id", **partial("status != 'live'")),
    Index("posts_held", "id", **partial("status = 'held'")),
    Index("posts_by_foreign_id", "foreign_id", unique=True, **partial("foreign_id IS NOT NULL")),
)

# The live posts of each source, in each order.
post_sources = Table(
    "post_sources",
    metadata,
    Column("source", Key, primary_key=True),
    Column("post", Int64, primary_key=True),
    *zeroed("hot", "score", "version"),
    Index("post_sources_hot", "source", "hot", "post", "version"),
    Index("post_sources_top", "source", "score", "post", "version"),
    # Without the post, PostgreSQL would rather read all of a source from one of the two above.
    Index("post_sources_changed", "source", "version", "post"),
    sqlite_with_rowid=False,
)

# From here down every unique key holds the post, so that a thread can live on one shard.
comments = Table(
    "comments",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("id", Int64, primary_key=True),
    Column("foreign_id", Key),
    # 0 at the top.
    Column("parent", Int64, nullable=False),
    Column("path", Text, nullable=False),
    Column("author", Key),
    Column("community", Key),
    Column("body", Text, nullable=False),
    Column("status", Text, nullable=False),
    # Whether it has a node in the tree: it is live, or one of its replies is listed.
    Column("listed", Boolean, nullable=False),
    Column("created_at", Int64, nullable=False),
    Column("edited_at", Int64),
    *zeroed(*COUNTERS, "version", "best", "score"),
    Column("labels", Text, nullable=False, server_default="[]"),
    *zeroed("trending"),
    # The weight of its votes, of which `trending` is the rank: see content/trends.py.
    Column("trend", Text, nullable=False, server_default=""),
    Index("comments_by_id", "id"),
    Index("comments_held", "id", **partial("status = 'held'")),
    Index("comments_held_by_author", "author", "id", **partial("status = 'held'")),
    Index("comments_by_foreign_id", "foreign_id", **partial("foreign_id IS NOT NULL")),
    Index("comments_by_author", "author", "post", "id"),
    # With the post and the author, so that hidden comments are passed over without reading their rows.
    Index(
        "comments_by_community",
        "community",
        "status",
        "id",
        "post",
        "author",
        **partial("community IS NOT NULL"),
    ),
    Index("comments_new", "post", "parent", "listed", "id"),
    Index("comments_best", "post", "parent", "listed", "best", "id", "version"),
    Index("comments_top", "post", "parent", "listed", "score", "id", "version"),
    Index("comments_trending", "post", "parent", "listed", "trending", "id", "version"),
    Index("comments_changed", "post", "version", "id"),
)

votes = Table(
    "votes",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    Column("voter", Key, primary_key=True),
    Column("value", Integer, nullable=False),
    # What it was before, which lets one statement both store a vote and tell what it changed.
    Column("previous", Integer, nullable=False, server_default="0"),
    # The head of the log when `value` last changed, so that a retry gets the first answer.
    Column("counted_after", Int64, nullable=False, server_default="0"),
    # Of the voter's first vote on the item, so that taking it back and casting it again makes it no fresher.
    *zeroed("created_at"),
    Index("votes_by_voter", "voter", "created_at"),
    sqlite_with_rowid=False,
)

# What has yet to be added to items' counters.
count_changes = Table(
    "count_changes",
    metadata,
    Column("post", Int64, nullable=False),
    Column("item", Int64, nullable=False),
    Column("created_at", Int64, nullable=False),
    *zeroed(*COUNTERS, "points"),
    Column("trend", Text, nullable=False, server_default=""),
    Index("count_changes_by_post", "post"),
)

# What an item's votes were before the change at `seq`. With it, any node can rank as of a position.
past_scores = Table(
    "past_scores",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    Column("seq", Int64, primary_key=True),
    Column("ups", Int64, nullable=False),
    Column("downs", Int64, nullable=False),
    Column("created_at", Int64, nullable=False),
    *zeroed("trending"),
    Index("past_scores_by_age", "created_at"),
    sqlite_with_rowid=False,
)

# Deleted items of which something has yet to be swept away: see content/traces.py.
remains = Table(
    "remains",
    metadata,
    Column("post", Int64, primary_key=True),
    Column("item", Int64, primary_key=True),
    sqlite_with_rowid=False,
)
