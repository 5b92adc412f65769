"""The full-text index."""

from sqlalchemy import DDL, Column, Index, Table, Text, event

from .columns import Int64, Key, metadata, zeroed

# What is indexed of each live post. Its terms are digests of words, never the words.
search_documents = Table(
    "search_documents",
    metadata,
    Column("post", Int64, primary_key=True, autoincrement=False),
    # Its row in `search_index`.
    Column("key", Int64, nullable=False),
    # A digest of the state of the post from which it was made.
    Column("stamp", Text, nullable=False),
    # The length of the next two together.
    Column("size", Int64, nullable=False),
    Column("terms", Text, nullable=False),
    # JSON: the terms of each answer, by its id.
    Column("answers", Text, nullable=False),
    Index("search_documents_by_key", "key", unique=True),
)

# About how many documents hold each term, judged from a sample of them.
search_terms = Table(
    "search_terms",
    metadata,
    Column("term", Key, primary_key=True),
    Column("documents", Int64, nullable=False),
    sqlite_with_rowid=False,
)

# One row. `swept` is the last post that a sweep of all posts has checked, or null if none is due.
search_progress = Table("search_progress", metadata, *zeroed("steps", "numbered"), Column("swept", Int64))

# `search_index` is of another kind on each database: see store/fulltext.py.
for _dialect, _statement in [
    (
        "sqlite",
        "CREATE VIRTUAL TABLE search_index"
        " USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)",
    ),
    ("postgresql", "CREATE TABLE search_index (key bigint PRIMARY KEY, terms tsvector NOT NULL)"),
    # Every search reads all of the list of pending entries, so it is kept short.
    (
        "postgresql",
        "CREATE INDEX search_index_terms ON search_index USING gin (terms) WITH (gin_pending_list_limit=512)",
    ),
]:
    event.listen(search_documents, "after_create", DDL(_statement).execute_if(dialect=_dialect))
event.listen(search_documents, "before_drop", DDL("DROP TABLE search_index"))
