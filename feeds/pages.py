"""Flat pages of posts and comments: from the cached tops of their listings, and from SQL below those."""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from sqlalchemy import Connection

from ..content import comment_rows, holds, listings, ranked
from ..content.listings import Newest
from ..content.ranked import Ranking
from ..content.ranks import START, Place
from ..content.skips import Skips
from ..protocol.discussion import Comment
from ..protocol.models import HomePaging, Page, Paging, Post, PostPaging
from ..protocol.names import HOME, comments_source, is_community_source, is_user_source, key_of
from ..store import tables
from ..store.database import Database
from ..store.transaction import SERIAL_BITS
from .cursors import Cursors
from .home import CachedHomes, leading_tops
from .memory import Memory
from .reading import Reading
from .renditions import Rendered, Renditions
from .scrolling import Item, fill
from .snapshots import Snapshots

_TOP_LENGTH = 1_001
_PERIOD_SECONDS = {"day": 24 * 3600, "week": 7 * 24 * 3600}

# Gives at most `limit` ids below `before`, highest first.
Query = Callable[[Connection, int, int], list[int]]


class Pages:
    def __init__(
        self,
        database: Database,
        memory: Memory,
        cursors: Cursors,
        homes: CachedHomes | None,
        clock: Callable[[], float],
    ) -> None:
        self._database = database
        self._memory = memory
        self._cursors = cursors
        self._homes = homes
        self._clock = clock
        self._ranked_tops = Snapshots(
            "listings", database, memory, _ranked_top, lambda top: 130 * len(top[1])
        )
        self._renditions = Renditions(clock)

    async def home(self, user: str, paging: HomePaging) -> Page[Post]:
        reading = await Reading.begin(self._memory, user, in_home=True)
        name = f"{HOME}:{user}"
        if paging.sort == "hot":
            return await self._ranked(
                reading, f"hot:{name}", paging, Ranking(user, True, "hot", 0, reading.position.seq), []
            )
        tops = await self._homes.tops(reading, user, paging.limit) if self._homes else []
        tops = tops or await leading_tops(self._memory, await self._memory.followed.get(user), paging.limit)
        query = partial(listings.of_home, viewer=user, skips=reading.skips)
        return await self._newest(reading, name, paging, tops, query, reading.posts)

    async def listing(self, viewer: str | None, source: str, paging: PostPaging) -> Rendered[Page[Post]]:
        """Of a user, a community or a tag."""

        async def build(reading: Reading) -> Page[Post]:
            if is_user_source(source):
                (await reading.viewer()).require(key_of(source))
            elif is_community_source(source):
                await reading.require_community(key_of(source))
            return await self._of_source(reading, source, paging)

        reading = await Reading.begin(self._memory, viewer)
        return await self._renditions.get(reading, (source, paging), build)

    async def comments_in(self, viewer: str | None, name: str, paging: Paging) -> Rendered[Page[Comment]]:
        source = comments_source(name)

        async def build(reading: Reading) -> Page[Comment]:
            await reading.require_community(name)
            query = partial(comment_rows.in_community, community=name, skips=reading.skips)
            return await self._newest(reading, source, paging, [], query, reading.comments)

        reading = await Reading.begin(self._memory, viewer)
        return await self._renditions.get(reading, (source, paging), build)

    async def held_posts(self, viewer: str, paging: Paging) -> Page[Post]:
        """The viewer's own; or for the backend, everyone's."""
        reading = await Reading.begin(self._memory, viewer)
        query = partial(holds.held, table=tables.posts, author=viewer or None)
        return await self._newest(
            reading, "held posts", paging, [], query, partial(reading.posts, by_id=True)
        )

    async def held_comments(self, viewer: str, paging: Paging) -> Page[Comment]:
        reading = await Reading.begin(self._memory, viewer)
        query = partial(holds.held, table=tables.comments, author=viewer or None)
        return await self._newest(
            reading, "held comments", paging, [], query, partial(reading.comments, by_id=True)
        )

    async def _of_source(self, reading: Reading, source: str, paging: PostPaging) -> Page[Post]:
        if paging.sort == "new":
            tops = [await self._memory.tops.get(source)]
            query = partial(listings.of_source, source=source, skips=reading.skips)
            return await self._newest(reading, source, paging, tops, query, reading.posts)

        floor = 0
        if paging.sort == "top" and (seconds := _PERIOD_SECONDS.get(paging.period)):
            # To the minute, so that requests share a snapshot.
            floor = int(self._clock() - seconds) // 60 * 60_000 << SERIAL_BITS
        wanted = Ranking(source, False, "hot" if paging.sort == "hot" else "score", floor, as_of=0)
        ranking, top = await self._ranked_tops.get(reading, wanted, source)
        return await self._ranked(reading, f"{paging.sort}:{paging.period}:{source}", paging, ranking, top)

    async def _newest(
        self,
        reading: Reading,
        name: str,
        paging: Paging,
        tops: Sequence[Newest],
        query: Query,
        show: Callable[[Sequence[int]], Awaitable[list[Item]]],
    ) -> Page[Item]:
        async def places(after: Place, limit: int) -> list[Place]:
            ids = listings.merge(tops, after[1], limit) if tops else None
            return [
                (0, each)
                for each in (await self._database.read(query, after[1], limit) if ids is None else ids)
            ]

        after = (0, self._cursors.read(name, paging.after)) if paging.after else START
        found, last = await fill(places, show, after, paging.limit)
        return Page(found, last and self._cursors.make(name, last[1]), str(reading.position))

    async def _ranked(
        self, reading: Reading, name: str, paging: Paging, now: Ranking, top: list[Place]
    ) -> Page[Post]:
        """`top` is the start of the order `now`. A cursor names the order of its own first page."""
        ranking, after, day = now, START, None
        if paging.after:
            day, (floor, as_of, rank, post) = self._cursors.read_dated(name, paging.after)
            ranking, after = now._replace(floor=floor, as_of=as_of), (rank, post)

        async def places(after: Place, limit: int) -> list[Place]:
            if ranking == now and not ranking.in_home:
                start = bisect_right(top, _rising(after), key=_rising)
                if start + limit <= len(top) or len(top) < _TOP_LENGTH:
                    return top[start : start + limit]
            return await self._database.read(ranked.places, ranking, after, limit, reading.skips)

        found, last = await fill(places, reading.posts, after, paging.limit)
        following = last and self._cursors.make_dated(name, day, (ranking.floor, ranking.as_of, *last))
        return Page(found, following, str(reading.position))


def _rising(place: Place) -> Place:
    return -place[0], -place[1]


def _ranked_top(connection: Connection, wanted: Ranking) -> tuple[Ranking, list[Place]]:
    ranking = wanted._replace(as_of=ranked.last_change(connection, wanted.subject))
    return ranking, ranked.places(connection, ranking, START, _TOP_LENGTH, Skips())
