"""A whole archive, checked and sorted in a scratch database, so that the order of its lines does not matter,
memory stays flat, and a fault shows before any write."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

import msgspec
import orjson

from ...protocol.errors import Refusal
from ...store.transaction import SERIAL_BITS
from ..items import FOREIGN_PREFIX, id_of
from ..post_rows import PostRow
from .kind import BadLine, Batch, Kind, Record, Staged
from .kinds import KINDS

# Every other write waits for a batch, so one should take no more than about a tenth of a second.
_BATCH_RECORDS, _BATCH_BYTES = 2_000, 2 << 20
# An id may lie this far past its item's time, having been moved off ids that were taken.
_ID_DRIFT_MILLISECONDS = 1_000

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE records (
    line INTEGER PRIMARY KEY, kind, key, row, community, owner_kind, owner, source_id, created_at, parent
);
-- The id of each post and comment. One that only the database has is given a line below zero.
CREATE TABLE ids (line INTEGER PRIMARY KEY, id);
-- Each name by which a record refers to an item, the first such record, and the item's line.
CREATE TABLE names (kind, name, asker, line, PRIMARY KEY (kind, name)) WITHOUT ROWID;
-- Without a type, the index of parents could not be searched for a line.
CREATE TABLE links (line INTEGER PRIMARY KEY, owner, parent INTEGER);
CREATE TABLE depths (line INTEGER PRIMARY KEY, depth);
CREATE TABLE listings (source, line);
"""
# An id wins over a foreign id, which `ext:` asks for outright.
_FIND_NAMES = f"""
INSERT INTO names
SELECT kind, name, asker, coalesce(
    (SELECT line FROM records r WHERE r.source_id = name AND r.kind = wanted.kind),
    (SELECT line FROM records r WHERE r.kind = wanted.kind AND r.key = name),
    (SELECT line FROM records r WHERE r.kind = wanted.kind AND r.key = substr(name, {len(FOREIGN_PREFIX) + 1})
        AND name GLOB '{FOREIGN_PREFIX}*')
) FROM (
    SELECT kind, name, min(line) AS asker FROM (
        SELECT owner_kind AS kind, owner AS name, line FROM records WHERE owner IS NOT NULL
        UNION ALL SELECT 'comment', parent, line FROM records WHERE parent IS NOT NULL
    ) GROUP BY kind, name
) wanted
"""
_LINK = """
INSERT INTO links
SELECT r.line, o.line, p.line FROM records r
CROSS JOIN names o ON o.kind = r.owner_kind AND o.name = r.owner
LEFT JOIN names p ON p.kind = 'comment' AND p.name = r.parent;
CREATE INDEX links_by_parent ON links (parent) WHERE parent IS NOT NULL;
WITH RECURSIVE below (line, depth) AS (
    SELECT l.line, 1 FROM links l LEFT JOIN links p ON p.line = l.parent
    WHERE l.parent IS NOT NULL AND p.parent IS NULL
    UNION ALL SELECT l.line, depth + 1 FROM below JOIN links l ON l.parent = below.line
)
INSERT INTO depths SELECT * FROM below;
"""
# Thread by thread, and parents before replies. That also keeps a batch to few pages of each index.
_IN_TURN = """
SELECT r.line, r.row, l.owner, l.parent FROM records r NOT INDEXED
LEFT JOIN links l ON l.line = r.line LEFT JOIN depths d ON d.line = r.line
LEFT JOIN ids own ON own.line = r.line LEFT JOIN ids owner ON owner.line = l.owner
WHERE r.kind = ? ORDER BY owner.id, d.depth, coalesce(own.id, r.key)
"""

_encode = msgspec.msgpack.Encoder().encode
_decoder = cache(msgspec.msgpack.Decoder)


class Staging:
    """Its methods raise BadLine, and sqlite3.Error if the temporary folder is full."""

    def __init__(self) -> None:
        self._scratch = sqlite3.connect("")
        self._scratch.executescript(_SCHEMA)
        self._run = self._scratch.execute
        # How many records each kind has, by name.
        self.sizes: dict[str, int] = {}
        self.listings = 0

    def close(self) -> None:
        self._scratch.close()

    def take(self, records: Iterable[tuple[int, Record]], now: float) -> None:
        kinds = {kind.record: (kind.name, kind.entry) for kind in KINDS}
        records = iter(records)
        while True:
            rows: list[tuple[Any, ...]] = []
            listings: list[tuple[str, int]] = []
            # Few, since each may be large.
            for line, record in islice(records, 100):
                name, entry_of = kinds[type(record)]
                try:
                    key, row, *rest = entry_of(record, now)
                except Refusal as refusal:
                    raise BadLine(line, refusal.message) from None
                rows.append((line, name, key, _encode(row), *rest))
                if isinstance(row, PostRow):
                    listings += [(source, line) for source in row.listings()]
            if not rows:
                return
            self._scratch.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            self._scratch.executemany("INSERT INTO listings VALUES (?, ?)", listings)

    def arrange(self) -> None:
        """All that can be settled without the database."""
        self._run("CREATE INDEX by_key ON records (kind, key)")
        self._drop_repeats()
        self._run("CREATE INDEX by_source_id ON records (source_id, kind) WHERE source_id IS NOT NULL")
        self._refuse_shared_ids()
        self._scratch.executemany("INSERT INTO ids VALUES (?, ?)", self._planned_ids())
        self._run(_FIND_NAMES)
        self.sizes = dict(self._run("SELECT kind, count(*) FROM records GROUP BY kind"))
        (self.listings,) = self._run("SELECT count(*) FROM listings").fetchone()

    def _drop_repeats(self) -> None:
        self._run(
            "CREATE TABLE repeats AS SELECT r.line, first FROM"
            " (SELECT kind, key, min(line) AS first FROM records GROUP BY kind, key HAVING count(*) > 1) t"
            " CROSS JOIN records r ON r.kind = t.kind AND r.key = t.key AND r.line > first"
        )
        for line, first, kind in self._run(
            "SELECT a.line, b.line, a.kind FROM repeats"
            " CROSS JOIN records a ON a.line = repeats.line CROSS JOIN records b ON b.line = first"
            " WHERE (a.row, a.owner, a.parent, a.source_id) IS NOT (b.row, b.owner, b.parent, b.source_id)"
        ):
            raise BadLine(
                line, f"line {first} has the same {kind}, but says otherwise of it: keep one of them"
            )
        for table in "records", "listings":
            self._run(f"DELETE FROM {table} WHERE line IN (SELECT line FROM repeats)")

    def _refuse_shared_ids(self) -> None:
        for line, other, key in self._run(
            "SELECT c.line, p.line, c.key FROM records c"
            " CROSS JOIN records p ON p.kind = 'post' AND p.key = c.key WHERE c.kind = 'comment' LIMIT 1"
        ):
            raise BadLine(
                line,
                f"this comment and the post on line {other} would both have the foreign_id {key!r}, "
                "and posts and comments share them: give each comment a `foreign_id` such as "
                f"{'comment-' + key!r}. Ids and references can stay as they are",
            )
        for line, other, kind, source_id in self._run(
            "SELECT max(line), min(line), kind, source_id FROM records WHERE source_id IS NOT NULL"
            " GROUP BY source_id, kind HAVING count(*) > 1 LIMIT 1"
        ):
            raise BadLine(line, f"the {kind} on line {other} has the id {source_id!r} too")

    def _planned_ids(self) -> Iterator[tuple[int, int]]:
        """Ids set the order of every listing. One that Feedline made is kept. Others are made from the time,
        and rise with the source's id among equal times. They depend on the records alone, so a second run
        goes on with the same."""
        last = 0
        for line, created_at, source_id, key in self._run(
            "SELECT line, created_at, source_id, key FROM records WHERE created_at IS NOT NULL"
            " ORDER BY created_at, length(coalesce(source_id, key)), coalesce(source_id, key), kind"
        ):
            millisecond, own = created_at // 1_000, id_of(source_id or "")
            if own and millisecond and 0 <= (own >> SERIAL_BITS) - millisecond <= _ID_DRIFT_MILLISECONDS:
                yield line, own
            elif last and last >> SERIAL_BITS >= millisecond:
                yield line, (last := last + 1)
            else:
                # Starting at no fixed place, two files with the same times seldom want the same ids.
                start = 1 + zlib.crc32(key.encode()) % (1 << SERIAL_BITS - 1)
                yield line, (last := millisecond << SERIAL_BITS | start)

    def missing_communities(self) -> Iterator[list[tuple[int, str]]]:
        """Batches of those that are named but not in the file, each with the first line that names it."""
        rows = self._run(
            "SELECT min(line), community FROM records r WHERE community IS NOT NULL GROUP BY community"
            " HAVING NOT EXISTS (SELECT 1 FROM records WHERE kind = 'community' AND key = r.community)"
        )
        return iter(lambda: rows.fetchmany(_BATCH_RECORDS), [])

    def missing_items(self) -> Iterator[list[tuple[int, str, str]]]:
        """The same for posts and comments: the line, the kind and the name."""
        rows = self._run("SELECT asker, kind, name FROM names WHERE line IS NULL ORDER BY asker")
        return iter(lambda: rows.fetchmany(_BATCH_RECORDS), [])

    def found(self, kind: str, name: str, item: int) -> None:
        self._run("UPDATE names SET line = ? WHERE kind = ? AND name = ?", (-item, kind, name))
        self._run("INSERT OR IGNORE INTO ids VALUES (?, ?)", (-item, item))

    def link(self) -> None:
        """Once every name has been found."""
        self._scratch.executescript(_LINK)
        for (line,) in self._run(
            "SELECT line FROM links LEFT JOIN depths USING (line)"
            " WHERE parent IS NOT NULL AND depth IS NULL ORDER BY line LIMIT 1"
        ):
            raise BadLine(line, "following `parent_id` from here leads round in a circle")
        for (line,) in self._run(
            "SELECT l.line FROM links l CROSS JOIN links p ON p.line = l.parent WHERE p.owner != l.owner"
        ):
            raise BadLine(line, "`parent_id` is a comment on another post")

    def batches(self, kind: Kind) -> Iterator[Batch]:
        """Changes to a batch's ids are kept when the next is asked for."""
        decode = _decoder(kind.row).decode
        rows = self._run(_IN_TURN, [kind.name])
        while True:
            entries, size_bytes = list[Staged](), 0
            for line, row, owner, parent in islice(rows, _BATCH_RECORDS):
                entries.append(Staged(line, decode(row), owner, parent))
                if (size_bytes := size_bytes + len(row)) > _BATCH_BYTES:
                    break
            if not entries:
                return

            lines = orjson.dumps(
                [line for each in entries for line in (each.line, each.owner, each.parent) if line]
            )
            ids = dict(
                self._run(
                    "SELECT * FROM ids WHERE line IN (SELECT value FROM json_each(?))", [lines.decode()]
                )
            )
            yield (batch := Batch(entries, dict(ids)))
            moved = [(item, line) for line, item in batch.ids.items() - ids.items()]
            self._scratch.executemany("UPDATE ids SET id = ? WHERE line = ?", moved)

    def listing_batches(self) -> Iterator[list[tuple[str, int]]]:
        rows = self._run("SELECT source, id FROM listings CROSS JOIN ids USING (line) ORDER BY source, id")
        return iter(lambda: rows.fetchmany(_BATCH_RECORDS), [])
