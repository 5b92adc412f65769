"""Finds vote rings: a few accounts that owe most of their upvotes to each other.

Fans are no ring. A popular author owes little to any one of them, and votes that are not returned
close no circle.
"""

import asyncio
import logging
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, tuple_

from ..store import tables
from ..store.database import Database
from ..store.writer import Writer
from . import rings, votes
from .rings import Finding

logger = logging.getLogger(__name__)

_MAX_MEMBERS = 20
# A backer gave an author at least this many upvotes, and at least one in `_MAX_MEMBERS` of all theirs.
_BACKER_VOTES = 3
# A member has at least this many from the backers in the ring, and they are at least half of all theirs.
_MEMBER_VOTES = 10

_ROWS_A_STEP = 1_000
_KEY = tuple(tables.votes.primary_key)
_IN_ORDER = votes.WITH_AUTHORS.order_by(*_KEY).limit(_ROWS_A_STEP)

# The tally is kept in a scratch file, since it may be nearly as long as the votes themselves.
_SCRATCH = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE given (author, voter, votes, PRIMARY KEY (author, voter)) WITHOUT ROWID;
CREATE TABLE received (author PRIMARY KEY, votes) WITHOUT ROWID;
"""
_ADD = "ON CONFLICT DO UPDATE SET votes = votes + excluded.votes"


class Support(NamedTuple):
    """The upvotes that an author has from others: in all, and from each backer."""

    votes: int
    backers: dict[str, int]

    def rests_on(self, group: Collection[str]) -> bool:
        inside = sum(count for voter, count in self.backers.items() if voter in group)
        return inside >= _MEMBER_VOTES and 2 * inside >= self.votes


async def search(database: Database, writer: Writer, clock: Callable[[], float]) -> None:
    """Reads every vote in short steps, and writes nothing until it is through."""
    began = int(clock() * 1e6)
    with closing(sqlite3.connect("")) as scratch:
        scratch.executescript(_SCRATCH)
        await _tally(database, scratch)
        suspects = await _suspects(scratch)

    for members in await asyncio.to_thread(rings_among, suspects):
        inside = (count for m in members for voter, count in suspects[m].backers.items() if voter in members)
        finding = Finding(sorted(members), sum(inside))
        if await writer.submit(rings.report, (finding, began)):
            details = {"ring": finding.id, "members": len(members), "votes": finding.votes}
            logger.warning("found a vote ring: see `feedline rings list`", extra=details)
    await database.write(partial(rings.drop_unseen, since=began))


def _step(
    connection: Connection, after: tuple[int, int, str]
) -> tuple[list[tuple[str, str]], tuple[int, int, str] | None]:
    """The author and the voter of each upvote for another, and where to go on."""
    rows = connection.execute(_IN_ORDER.where(tuple_(*_KEY) > after)).all()
    pairs = [
        (author, voter) for _, _, voter, value, author in rows if value > 0 and author not in (voter, None)
    ]
    return pairs, (rows[-1].post, rows[-1].item, rows[-1].voter) if rows else None


async def _tally(database: Database, scratch: sqlite3.Connection) -> None:
    after = (-1, -1, "")
    while after:
        pairs, after = await database.read(_step, after)
        scratch.executemany(f"INSERT INTO given VALUES (?, ?, 1) {_ADD}", pairs)
        received = Counter(author for author, _ in pairs)
        scratch.executemany(f"INSERT INTO received VALUES (?, ?) {_ADD}", received.items())
        # Both scratch and embedded databases work on the event loop, and requests must get their turn.
        await asyncio.sleep(0.001)


async def _suspects(scratch: sqlite3.Connection) -> dict[str, Support]:
    """Those who would be in a ring if all their backers were."""
    rows = scratch.execute(
        "SELECT author, r.votes, voter, g.votes FROM received r CROSS JOIN given g USING (author)"
        " ORDER BY r.author"
    )
    suspects: dict[str, Support] = {}
    last, support = "", Support(0, {})
    while step := rows.fetchmany(_ROWS_A_STEP):
        for author, total, voter, count in step:
            if count >= _BACKER_VOTES and count * _MAX_MEMBERS >= total:
                if author != last:
                    last, support = author, Support(total, {})
                support.backers[voter] = count
                if support.rests_on(support.backers):
                    suspects[author] = support
        await asyncio.sleep(0)
    return suspects


def rings_among(suspects: Mapping[str, Support]) -> list[set[str]]:
    """Drops those who do not rest on their group, and splits what is left, until neither changes it."""
    found: list[set[str]] = []
    groups = [set(suspects)]
    while groups:
        group = groups.pop()
        resting = {member for member in group if suspects[member].rests_on(group)}
        for circle in _circles({member: suspects[member].backers.keys() & resting for member in resting}):
            if circle != group:
                groups.append(circle)
            elif len(circle) <= _MAX_MEMBERS:
                found.append(circle)
    return found


def _circles(backers: Mapping[str, set[str]]) -> Iterator[set[str]]:
    """The strongly connected components, by Kosaraju's two walks."""
    backed: dict[str, set[str]] = defaultdict(set)
    for author, voters in backers.items():
        for voter in voters:
            backed[voter].add(author)
    placed = set[str]()
    for start in reversed(_walk(backers, backers, set())):
        if circle := _walk([start], backed, placed):
            yield set(circle)


def _walk(starts: Iterable[str], links: Mapping[str, set[str]], seen: set[str]) -> list[str]:
    """Depth first, and without recursion. Lists each node that was not yet seen, as it is left."""
    left: list[str] = []
    path = [("", iter(starts))]
    while path:
        if (node := next((each for each in path[-1][1] if each not in seen), None)) is None:
            left.append(path.pop()[0])
        else:
            seen.add(node)
            path.append((node, iter(links[node])))
    return left[:-1]
