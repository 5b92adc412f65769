"""What a node keeps in memory for pages, and how it is kept current.

Before it is used, the log is asked what has changed. Concurrent requests share that one small read,
and in return a page shows every write that was answered before it was asked for, on any node.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Row, bindparam, case, select

from ..content import comment_rows, retagging
from ..content.post_rows import listings_of
from ..protocol.names import EVERYONE, counts_source, key_of, thread_source
from ..protocol.position import Position
from ..store import log
from ..store.batcher import Batcher
from ..store.cache import Cache, Key, Value
from ..store.database import Database, Unavailable
from ..store.tables import events, posts
from . import entries

_MIB = 1 << 20
# Keeps what is served during an outage nearly current, and notices a restore.
_POLL_SECONDS = 0.5
_UNREAD_SECONDS = 2
# Past this many changes, it is quicker to start again.
_MAX_CHANGES = 20_000
_MAX_STAMPS = 10_000

_of_counts = events.c.type == "counts"
_CHANGES = (
    select(events.c.type, events.c.sources, events.c.item, events.c.author, events.c.community)
    .add_columns(case((_of_counts | (events.c.type == "items.erased"), events.c.data)))
    .add_columns(
        case((_of_counts, select(posts.c.tags).where(posts.c.id == events.c.item).scalar_subquery()))
    )
    .where(events.c.seq > bindparam("after"), events.c.seq <= bindparam("through"))
    .where(events.c.type != "message", events.c.type != "note", events.c.type != "notification.created")
    .limit(_MAX_CHANGES)
)


class _News(NamedTuple):
    head: Position
    changes: Sequence[Row[*tuple[Any, ...]]]
    restored: bool


class Memory:
    def __init__(self, database: Database, position: Position, on_restore: Callable[[], None]) -> None:
        # Nothing held is older than this.
        self.position = position
        # Counts loads from SQL, each of which may bring something newer than `position`.
        self.loads = 0
        self.posts = Cache("posts", self._item_loader(entries.load_posts), entries.size_of_post, 64 * _MIB)
        self.authors = Cache("authors", self._loader(entries.load_authors), entries.size_of_author, 16 * _MIB)
        self.tops = Cache(
            "sources", self._loader(entries.load_tops), lambda top: 400 + 40 * len(top.ids), 32 * _MIB
        )
        self.latest = Cache("latest posts", self._loader(entries.load_latest), lambda _: 250, 32 * _MIB)
        self.followed = Cache(
            "followed", self._loader(entries.load_followed), entries.size_of_sources, 64 * _MIB
        )
        self.viewers = Cache(
            "viewers", self._loader(entries.load_page_viewers), entries.size_of_viewer, 16 * _MIB
        )
        self.homes = Cache("homes", self._loader(entries.load_homes), entries.size_of_home, 32 * _MIB)
        self.comments = Cache(
            "comments", self._item_loader(entries.load_comments), entries.size_of_comment, 64 * _MIB
        )
        self.communities = Cache(
            "communities", self._loader(entries.load_communities), entries.size_of_community, 16 * _MIB
        )
        self.latest_comments = Cache(
            "latest comments", self._loader(comment_rows.latest_by), lambda _: 300, 16 * _MIB
        )
        self._stamps: OrderedDict[str, object] = OrderedDict()
        self._database = database
        self._on_restore = on_restore
        self._unchecked: set[int] = set()
        self._heard_at = self._read_at = time.monotonic()
        self._updates: Batcher[None, bool] = Batcher("update memory", self._update, 100_000)

    def stamp(self, source: str) -> object:
        """The same object until what the source lists, or its order, changes."""
        if source not in self._stamps:
            self._stamps[source] = object()
            if len(self._stamps) > _MAX_STAMPS:
                self._stamps.popitem(last=False)
        return self._stamps[source]

    def heard_of(self, head: Position) -> None:
        if head.seq > self.position.seq:
            self._heard_at = time.monotonic()

    def update(self) -> asyncio.Future[bool]:
        """Catches up with all that was committed before this call. False if the database is down, in which
        case what is held may still be served, since nobody can be writing."""
        return self._updates.submit(None)

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(Unavailable):
                await self.update()

    async def _update(self, calls: list[None]) -> list[bool]:
        # A database that is only busy is waited for, since others are writing. A frozen one fails the read.
        if not (current := await self._read()):
            # An item that was loaded since the last read may have come after a block that is not known here.
            while self._unchecked:
                self._drop_item(self._unchecked.pop())
            # The last commits before any outage go unread. Later ones mean that only this node is cut off.
            if self._heard_at > self._read_at + _UNREAD_SECONDS:
                raise Unavailable("there are commits that this node cannot read")
        return [current] * len(calls)

    async def _read(self) -> bool:
        checking = set(self._unchecked)
        try:
            self.position, changes, restored = await self._database.read(_news, self.position)
        except Unavailable:
            return False
        self._read_at = time.monotonic()
        self._unchecked -= checking
        if restored:
            self._on_restore()
        if restored or len(changes) == _MAX_CHANGES or any(row[0] == "bulk.changed" for row in changes):
            for cache in vars(self).values():
                if isinstance(cache, Cache):
                    cache.clear()
            self._stamps.clear()
        else:
            for kind, sources, *rest in changes:
                self._forget(kind, orjson.loads(sources), *rest)
        return True

    def _forget(
        self,
        kind: str,
        sources: list[str],
        item: int | None,
        author: str | None,
        community: str | None,
        counts: bytes | None,
        tags: str | None,
    ) -> None:
        for each in [int(each["id"]) for each in orjson.loads(counts)] if counts else [item] if item else []:
            self._drop_item(each)
        if counts and item and author:
            listed_in = listings_of(author, community, tags or "[]")
            for source in listed_in if sources == [counts_source(item)] else [thread_source(item)]:
                self._stamps.pop(source, None)
        if kind == "celebrity.changed" or EVERYONE in sources:
            self.homes.clear()
        if EVERYONE in sources:
            self.followed.clear()

        for source in sources if kind.endswith((".created", ".deleted")) else retagging.moved(sources):
            self.tops.drop(source)
            self.latest.drop(source)
            self._stamps.pop(source, None)
        for source in sources:
            if kind == "comment.created" and author and source.startswith("thread:"):
                self.latest_comments.drop((author, int(key_of(source))))
            elif kind == "user.updated":
                self.authors.drop(key_of(source))
            elif kind == "community.changed":
                self.communities.drop(key_of(source))
            elif kind == "relations.changed":
                self.viewers.drop(key_of(source))
                self.homes.drop(key_of(source))
                self.followed.drop(key_of(source))

    def _drop_item(self, item: int) -> None:
        self.posts.drop(item)
        self.comments.drop(item)

    def _item_loader(
        self, query: Callable[[Connection, list[int]], Mapping[int, Value]]
    ) -> Callable[[list[int]], Awaitable[Mapping[int, Value]]]:
        async def load(ids: list[int]) -> Mapping[int, Value]:
            found = await self._loader(query)(ids)
            self._unchecked.update(ids)
            return found

        return load

    def _loader(
        self, query: Callable[[Connection, list[Key]], Mapping[Key, Value]]
    ) -> Callable[[list[Key]], Awaitable[Mapping[Key, Value]]]:
        async def load(keys: list[Key]) -> Mapping[Key, Value]:
            values = await self._database.read(query, keys)
            self.loads += 1
            return values

        return load


def _news(connection: Connection, position: Position) -> _News:
    if (head := log.read_head(connection)) == position:
        return _News(head, (), False)
    changes = connection.execute(_CHANGES, {"after": position.seq, "through": head.seq}).all()
    return _News(head, changes, position not in log.held(connection, [position]))
