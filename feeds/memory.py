"""What a node keeps in memory for pages, and how it is kept current.

Before it is used, the log is asked what has changed. Concurrent requests share that one small read,
and in return a page shows every write that was answered before it was asked for, on any node.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import orjson
from sqlalchemy import Connection, Row, bindparam, select

from ..content import graph, listings, post_rows, users
from ..content.listings import TOP, Newest
from ..content.visibility import Viewer, load_viewer
from ..protocol.models import Author, Post
from ..protocol.names import key_of
from ..protocol.position import Position
from ..store import log
from ..store.batcher import Batcher
from ..store.cache import Cache, Key, Value
from ..store.database import Database, Unavailable
from ..store.tables import events

_MIB = 1 << 20
# The first five pages of a source.
_TOP_LENGTH = 101
# Keeps what is served during an outage nearly current, and notices a restore.
_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 2
# Past this many changes, it is quicker to start again.
_MAX_CHANGES = 20_000

_CHANGES = (
    select(events.c.type, events.c.sources, events.c.item)
    .where(events.c.seq > bindparam("after"), events.c.seq <= bindparam("through"))
    .where(events.c.type != "message", events.c.type != "note")
    .limit(_MAX_CHANGES)
)


class Home(NamedTuple):
    viewer: Viewer
    pulled: list[str]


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
        self.posts = Cache("posts", self._load_posts, _size_of_post, 64 * _MIB)
        self.authors = Cache("authors", self._loader(_authors), lambda _: 600, 16 * _MIB)
        self.tops = Cache("sources", self._loader(_tops), lambda top: 400 + 40 * len(top.ids), 32 * _MIB)
        self.viewers = Cache("viewers", self._loader(_viewers), _size_of_viewer, 16 * _MIB)
        self.homes = Cache("homes", self._loader(_homes), _size_of_home, 32 * _MIB)
        self._database = database
        self._on_restore = on_restore
        self._unchecked: set[int] = set()
        self._heard_at = self._read_at = time.monotonic()
        self._reading: asyncio.Task[bool] | None = None
        self._updates: Batcher[None, bool] = Batcher("update memory", self._update, 100_000)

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
        # A read that outlasts our patience is left to finish, and nobody else waits for it.
        current = False
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read(), name="read changes")
            await asyncio.wait([self._reading], timeout=_PATIENCE_SECONDS)
            current = self._reading.done() and self._reading.result()
        if not current:
            # A post that was loaded since the last read may have come after a block that is not known here.
            while self._unchecked:
                self.posts.drop(self._unchecked.pop())
            # The last commits before any outage go unread. Later ones mean that only this node is cut off.
            if self._heard_at > self._read_at + _PATIENCE_SECONDS:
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
        if restored or len(changes) == _MAX_CHANGES:
            for cache in self.posts, self.authors, self.tops, self.viewers, self.homes:
                cache.clear()
        else:
            for kind, sources, item in changes:
                self._forget(kind, orjson.loads(sources), item)
        return True

    def _forget(self, kind: str, sources: list[str], item: int | None) -> None:
        if item is not None:
            self.posts.drop(item)
        if kind == "celebrity.changed":
            self.homes.clear()
        for source in sources:
            if kind in ("post.created", "post.deleted"):
                self.tops.drop(source)
            elif kind == "user.updated":
                self.authors.drop(key_of(source))
            elif kind == "relations.changed":
                self.viewers.drop(key_of(source))
                self.homes.drop(key_of(source))

    async def _load_posts(self, ids: list[int]) -> Mapping[int, Post | Literal[False]]:
        posts = await self._loader(_posts)(ids)
        self._unchecked.update(ids)
        return posts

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


def _posts(connection: Connection, ids: list[int]) -> dict[int, Post | Literal[False]]:
    """False for one that does not exist. Authors are filled in when a post is shown."""
    found = {row.id: row.shown(Author(row.author)) for row in post_rows.load(connection, ids)}
    return {post: found.get(post, False) for post in ids}


def _authors(connection: Connection, ids: list[str]) -> dict[str, Author]:
    return {user.id: users.as_author(user) for user in users.load(connection, ids).values()}


def _tops(connection: Connection, sources: list[str]) -> dict[str, Newest]:
    return {
        source: Newest.of(listings.of_source(connection, TOP, _TOP_LENGTH, source=source), _TOP_LENGTH)
        for source in sources
    }


def _viewers(connection: Connection, ids: list[str]) -> dict[str, Viewer]:
    return {user: load_viewer(connection, user) for user in ids}


def _homes(connection: Connection, ids: list[str]) -> dict[str, Home]:
    return {
        user: Home(load_viewer(connection, user, in_home=True), graph.pulled_sources(connection, user))
        for user in ids
    }


def _size_of_post(post: Post | Literal[False]) -> int:
    return 1_000 + 2 * len(post.body) + len(post.data) + 500 * len(post.media) if post else 200


def _size_of_viewer(viewer: Viewer) -> int:
    return 300 + 300 * len(viewer.hidden)


def _size_of_home(home: Home) -> int:
    return _size_of_viewer(home.viewer) + 80 * len(home.pulled)
