"""Keeps the search index in step with the posts.

The log says only which posts to look at. When it cannot, as after an import, a sweep looks at all of them.
Nothing here locks the head of the log, and each step is short, since on SQLite it runs on the event loop.
"""

import asyncio
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import orjson
from prometheus_client import Counter
from sqlalchemy import Connection, select

from ..content import items
from ..content.search import documents, index
from ..protocol.names import EVERYONE
from ..protocol.position import Position
from ..store import log, readers
from ..store.database import Database
from ..store.tables import events

INDEXED = Counter("feedline_search_indexed_posts", "Posts that were indexed for search, or dropped from it.")

_NAME = "search"
_EVENTS_A_STEP = 500
_SWEPT_A_STEP = 500
# Each holds up SQLite's writers for about 10 ms.
_CHARS_A_WRITE = 40_000
_POSTS_A_WRITE = 100
# An import's batches come closer together than this, so the sweep waits until it is over.
_QUIET_SECONDS = 0.5
_BEFORE_ALL_POSTS = -1


class _News(NamedTuple):
    posts: set[int]
    # Whether posts that it does not name may have changed too.
    sweeping: bool
    through: Position
    more: bool


class _Overtaken(Exception):
    """This run has lost its lease, and another has written since."""


async def catch_up(database: Database) -> None:
    """Returns once all that came before it is indexed. It is safe to kill and to repeat."""
    try:
        await _Run(database, await database.read(index.progress)).finish()
    except _Overtaken:
        return


class _Run:
    def __init__(self, database: Database, progress: index.Progress) -> None:
        self._database = database
        self._progress = progress

    async def finish(self) -> None:
        while True:
            after = await self._database.read(readers.position_of, _NAME)
            news = await self._database.read(_news, after)
            await self._refresh(news.posts)
            if news.through != after:
                swept = _BEFORE_ALL_POSTS if news.sweeping else self._progress.swept
                await self._write(partial(readers.advance, name=_NAME, position=news.through), swept=swept)

            if news.sweeping and after and not news.more:
                await asyncio.sleep(_QUIET_SECONDS)
            elif self._progress.swept is not None and not news.sweeping:
                await self._sweep(self._progress.swept)
            elif self._progress.swept is None and not news.more:
                return

    async def _sweep(self, after: int) -> None:
        posts = await self._database.read(documents.after, after, _SWEPT_A_STEP)
        await self._refresh(posts)
        await self._write(lambda _: None, swept=posts[-1] if len(posts) == _SWEPT_A_STEP else None)

    async def _refresh(self, posts: Collection[int]) -> None:
        sizes = await self._database.read(documents.outdated, posts) if posts else {}
        for batch in documents.batches(sizes, _CHARS_A_WRITE, _POSTS_A_WRITE):
            made: list[documents.Document] = []
            for text in await self._database.read(documents.texts, batch):
                await asyncio.sleep(0)
                made.append(documents.document_of(text))
            number = self._progress.numbered
            work = partial(index.replace, posts=batch, documents=made, number=number)
            await self._write(work, numbered=number + len(made))
            INDEXED.inc(len(batch))

    async def _write(self, work: Callable[[Connection], None], **changes: int | None) -> None:
        seen, now = self._progress, self._progress._replace(steps=self._progress.steps + 1, **changes)

        def in_turn(connection: Connection) -> bool:
            if ours := index.move(connection, seen, now):
                work(connection)
            return ours

        if not await self._database.write(in_turn):
            raise _Overtaken
        self._progress = now


def _news(connection: Connection, after: Position | None) -> _News:
    e = events.c
    query = select(e.seq, e.tag, e.type, e.item, e.sources).order_by(e.seq).limit(_EVENTS_A_STEP)
    rows = connection.execute(query.where(e.seq >= after.seq)).all() if after else ()
    if not rows or Position(*rows[0][:2]) != after:
        return _News(set(), True, log.read_head(connection), False)

    named = {row.item for row in rows[1:] if row.item is not None}
    # An item that is not there any more may have been a post.
    known = items.load(connection, named)
    posts = {known[item].post if item in known else item for item in named}
    # A community that turns private or public changes who may find each of its posts.
    sweeping = any(row.type == "bulk.changed" or EVERYONE in orjson.loads(row.sources) for row in rows[1:])
    return _News(posts, sweeping, Position(*rows[-1][:2]), len(rows) == _EVENTS_A_STEP)
