"""The followers to push events to, read in pages."""

import zlib
from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, select, tuple_

from ..store.database import Database
from ..store.dialects import among
from ..store.tables import relations

# At the default threshold, one author's followers take one query.
_PAGE_ROWS = 10_000

# The source followed, since when, by whom, until when, the follower's bucket, and the follow's place.
Row = tuple[str, int, str, int, int, int]


class Share(NamedTuple):
    """Those whose bucket leaves one of these remainders. Each relay reads only its own lanes' followers."""

    divisor: int
    remainders: list[int]


EVERYONE = Share(1, [0])

_c = relations.c
_DURING = (
    select(_c.source, _c.since, _c.owner, _c.until, _c.bucket, _c.place)
    .where(_c.kind == "follow", _c.since < bindparam("last"), _c.until > bindparam("first"))
    # Put the other way round, PostgreSQL expects few rows, and reads and sorts all followers for each page.
    .where(~among("others", _c.bucket % bindparam("divisor")))
    .order_by(_c.source, _c.kind, _c.place, _c.owner)
    .limit(bindparam("limit"))
)
_OF_MANY = _DURING.where(among("sources", _c.source))
_MORE_OF_ONE = _DURING.where(
    _c.source == bindparam("source"),
    tuple_(_c.place, _c.owner) > tuple_(bindparam("place", type_=_c.place.type), bindparam("owner")),
)


def bucket_of(user: str) -> int:
    """Stored with each follow, so this must never change."""
    return zlib.crc32(user.encode()) & 0x7FFF


async def during(
    database: Database, sources: list[str], first: int, last: int, share: Share
) -> AsyncIterator[Sequence[Row]]:
    """Pages of those who followed a source at some position from `first` to `last`, grouped by source."""
    others = [each for each in range(share.divisor) if each not in share.remainders]
    fixed = {"first": first, "last": last, "limit": _PAGE_ROWS, "divisor": share.divisor, "others": others}

    def read(connection: Connection, query: Select[*Row], **place: Any) -> Sequence[Row]:
        with connection.execute(query, fixed | place) as result:
            # SQLAlchemy's own rows would double the cost of a follower.
            assert result.cursor
            return result.cursor.fetchall()

    while sources:
        yield (page := await database.read(read, _OF_MANY, sources=sources))
        sources = [source for source in sources if len(page) == _PAGE_ROWS and source > page[-1][0]]
        while len(page) == _PAGE_ROWS:
            source, _, owner, _, _, place = page[-1]
            yield (page := await database.read(read, _MORE_OF_ONE, source=source, place=place, owner=owner))
