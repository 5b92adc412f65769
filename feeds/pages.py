"""Pages of posts, newest first: from the cached tops of their listings, and from SQL below those."""

from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import Connection

from ..content import listings, post_rows
from ..content.listings import TOP, Newest
from ..protocol.models import Page, Paging, Post
from ..protocol.names import HOME, user_source
from ..store.database import Database
from .cursors import Cursors
from .home import CachedHomes
from .memory import Memory
from .reading import Reading

# Gives at most `limit` ids below `before`, highest first.
Query = Callable[[Connection, int, int], list[int]]


class Pages:
    def __init__(
        self, database: Database, memory: Memory, cursors: Cursors, homes: CachedHomes | None
    ) -> None:
        self._database = database
        self._memory = memory
        self._cursors = cursors
        self._homes = homes

    async def post(self, viewer: str | None, reference: str) -> Post:
        if (post := post_rows.id_of(reference)) is None:
            post = (await self._database.read(post_rows.find, None, reference)).id
        reading = await Reading.begin(self._memory, viewer)
        for found in await reading.posts([post]):
            return found
        raise post_rows.missing(reference)

    async def home(self, user: str, paging: Paging) -> Page[Post]:
        reading = await Reading.begin(self._memory, user, in_home=True)
        tops = await self._homes.tops(reading, user) if self._homes else []
        return await self._page(
            reading, f"{HOME}:{user}", paging, tops, partial(listings.of_home, viewer=user)
        )

    async def by_user(self, viewer: str | None, user: str, paging: Paging) -> Page[Post]:
        reading = await Reading.begin(self._memory, viewer)
        (await reading.viewer()).require(user)
        source = user_source(user)
        tops = [await self._memory.tops.get(source)]
        return await self._page(reading, source, paging, tops, partial(listings.of_source, source=source))

    async def _page(
        self, reading: Reading, listing: str, paging: Paging, tops: Sequence[Newest], query: Query
    ) -> Page[Post]:
        before: int = self._cursors.read(listing, paging.after) if paging.after else TOP
        # One more than the page shows tells whether another follows. Some ids turn out to be deleted
        # or hidden, and then the page is filled from further back.
        posts: list[Post] = []
        wanted = paging.limit + 1
        while len(posts) <= paging.limit:
            ids = listings.merge(tops, before, wanted) if tops else None
            if ids is None:
                ids = await self._database.read(query, before, wanted)
            posts += await reading.posts(ids)
            if len(ids) < wanted:
                break
            before = ids[-1]

        items = posts[: paging.limit]
        following = self._cursors.make(listing, int(items[-1].id)) if posts[paging.limit :] else None
        return Page(items, following, str(reading.position))
