"""Keeps the search index in step with the posts.

The log says only which posts to look at. When it cannot, as after an import, a sweep looks at all of them.
Nothing here locks the head of the log, and each step is short, since on SQLite it runs on the event loop.

Users decide what the log holds, so a step that follows it earns a rest, and the smallest posts go first:
one who keeps editing large posts delays only large posts. No user can start a sweep, so it never rests.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import orjson
from prometheus_client import Counter
from sqlalchemy import Connection, bindparam, select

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
# So following the log takes at most a fifth of a node's time.
_REST_SECONDS_A_SECOND = 4
# A step that would earn more was waiting for the database, not working.
_MAX_REST_SECONDS = 3
_MAX_WAITING = 10_000

_c = events.c
_FROM = (
    select(_c.seq, _c.tag, _c.type, _c.item, _c.sources)
    .where(_c.seq >= bindparam("start"))
    .order_by(_c.seq)
    .limit(_EVENTS_A_STEP)
)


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
        # The sizes of outdated posts. The position is stored only when there are none, so none is lost.
        self._waiting: dict[int, int] = {}

    async def finish(self) -> None:
        after = stored = await self._database.read(readers.position_of, _NAME)
        while True:
            began = time.monotonic()
            news = await self._database.read(_news, after)
            if news.posts:
                self._waiting |= await self._database.read(documents.outdated, news.posts)
            if busy := bool(news.posts or self._waiting):
                await self._index_smallest()
            if news.sweeping:
                await self._write(lambda _: None, swept=_BEFORE_ALL_POSTS)
            if news.through != stored and not self._waiting:
                await self._write(partial(readers.advance, name=_NAME, position=news.through))
                stored = news.through
            if busy:
                await _rest(began)
            while len(self._waiting) > _MAX_WAITING:
                began = time.monotonic()
                await self._index_smallest()
                await _rest(began)

            if news.sweeping and after and not news.more:
                await asyncio.sleep(_QUIET_SECONDS)
            elif self._progress.swept is not None and not news.sweeping:
                await self._sweep(self._progress.swept)
            elif self._progress.swept is None and not (news.more or self._waiting):
                return
            after = news.through

    async def _index_smallest(self) -> None:
        if batch := next(_batches(dict(sorted(self._waiting.items(), key=itemgetter(1)))), None):
            await self._index(batch)

    async def _sweep(self, after: int) -> None:
        posts = await self._database.read(documents.after, after, _SWEPT_A_STEP)
        for batch in _batches(await self._database.read(documents.outdated, posts)):
            await self._index(batch)
        await self._write(lambda _: None, swept=posts[-1] if len(posts) == _SWEPT_A_STEP else None)

    async def _index(self, batch: list[int]) -> None:
        made: list[documents.Document] = []
        for text in await self._database.read(documents.texts, batch):
            await asyncio.sleep(0)
            made.append(documents.document_of(text))
        number = self._progress.numbered
        work = partial(index.replace, posts=batch, documents=made, number=number)
        await self._write(work, numbered=number + len(made))
        INDEXED.inc(len(batch))
        for post in batch:
            self._waiting.pop(post, None)

    async def _write(self, work: Callable[[Connection], None], **changes: int | None) -> None:
        seen, now = self._progress, self._progress._replace(steps=self._progress.steps + 1, **changes)

        def in_turn(connection: Connection) -> bool:
            if ours := index.move(connection, seen, now):
                work(connection)
            return ours

        if not await self._database.write(in_turn):
            raise _Overtaken
        self._progress = now


def _batches(sizes: dict[int, int]) -> Iterator[list[int]]:
    return documents.batches(sizes, _CHARS_A_WRITE, _POSTS_A_WRITE)


async def _rest(began: float) -> None:
    await asyncio.sleep(min(_MAX_REST_SECONDS, _REST_SECONDS_A_SECOND * (time.monotonic() - began)))


def _news(connection: Connection, after: Position | None) -> _News:
    rows = connection.execute(_FROM, {"start": after.seq}).all() if after else ()
    if not rows or Position(*rows[0][:2]) != after:
        return _News(set(), True, log.read_head(connection), False)

    news = [row[2:] for row in rows[1:]]
    named = {item for _, item, _ in news if item is not None}
    # An item that is not there any more may have been a post.
    known = items.load(connection, named) if named else {}
    posts = {known[item].post if item in known else item for item in named}
    # A community that turns private or public changes who may find each of its posts.
    sweeping = any(kind == "bulk.changed" or EVERYONE in orjson.loads(sources) for kind, _, sources in news)
    return _News(posts, sweeping, Position(*rows[-1][:2]), len(rows) == _EVENTS_A_STEP)
