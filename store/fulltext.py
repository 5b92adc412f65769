"""Each database's own full-text index, as a plain set of terms under each key.

Terms are ASCII letters and digits, so neither database has anything to split, fold or escape. Neither is
asked to rank, which would read every match: they give the lowest keys that match.
"""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

# A key, and its terms with spaces between them.
Entry = tuple[int, str]

# PostgreSQL's index gives matches in no order, so all must be fetched. If more than one row in this many
# matches, it is quicker to try the rows in order.
_WALK_ROWS_A_MATCH = 30

_MATCH = "SELECT rowid FROM search_index WHERE search_index MATCH ? AND rowid > ? ORDER BY rowid LIMIT ?"
_WALK = """SELECT key FROM (SELECT * FROM search_index WHERE key > $2 ORDER BY key LIMIT $4) AS first
    WHERE terms @@ (SELECT $1::text::tsquery) ORDER BY key LIMIT $3"""
# The sums keep the planner from walking.
_LOOK_UP = """SELECT key FROM search_index
    WHERE terms @@ (SELECT $1::text::tsquery) AND key + 0 > $2 ORDER BY key + 0 LIMIT $3"""


def all_of(conditions: Iterable[str]) -> str:
    """A condition is a term, or what one of these three functions gives."""
    return f"({' AND '.join(conditions)})"


def any_of(conditions: Iterable[str]) -> str:
    return f"({' OR '.join(conditions)})"


def without(condition: str, unwanted: Sequence[str]) -> str:
    return f"({condition} NOT {any_of(unwanted)})" if unwanted else condition


def matching(connection: Connection, condition: str, share: float, after: int, limit: int) -> list[int]:
    """The lowest keys above `after`. `share` guesses what part of all rows match, and bears only on speed."""
    run = connection.exec_driver_sql
    if connection.dialect.name == "sqlite":
        return list(run(_MATCH, (condition, after, limit)).scalars().all())

    query = condition.replace(" AND ", " & ").replace(" OR ", " | ").replace(" NOT ", " & !")
    if share * _WALK_ROWS_A_MATCH > 1:
        keys = run(_WALK, (query, after, limit, 2 * limit * _WALK_ROWS_A_MATCH)).scalars().all()
        if len(keys) == limit:
            return list(keys)
    return list(run(_LOOK_UP, (query, after, limit)).scalars().all())


def replace(connection: Connection, old: Sequence[Entry], new: Sequence[Entry]) -> None:
    """`old` must be just as it was added: SQLite keeps no copy."""
    run = connection.exec_driver_sql
    if connection.dialect.name == "sqlite":
        # FTS5 writes a segment whenever a key is lower than the last.
        if old:
            run("INSERT INTO search_index (search_index, rowid, terms) VALUES ('delete', ?, ?)", sorted(old))
        if new:
            run("INSERT INTO search_index (rowid, terms) VALUES (?, ?)", sorted(new))
        return

    if old:
        run("DELETE FROM search_index WHERE key = ANY($1::bigint[])", (tuple(key for key, _ in old),))
    if new:
        rows = "SELECT key, terms::tsvector FROM unnest($1::bigint[], $2::text[]) AS new (key, terms)"
        run(f"INSERT INTO search_index {rows}", tuple(zip(*new, strict=True)))
