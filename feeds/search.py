"""Pages of the posts that match a query, and that their caller may see."""

import asyncio
from collections.abc import Sequence

from ..content.ranks import START, Place
from ..content.search import finding, index
from ..content.search.finding import Start, Window
from ..content.search.queries import Query, Weighed
from ..protocol.models import Page, Post
from ..protocol.search import DuplicatesQuery, SearchQuery
from ..store.database import Database
from .cursors import Cursors
from .memory import Memory
from .reading import Reading


class Search:
    def __init__(self, database: Database, memory: Memory, cursors: Cursors) -> None:
        self._database = database
        self._memory = memory
        self._cursors = cursors

    async def posts(self, viewer: str | None, wanted: SearchQuery) -> Page[Post]:
        return await self._page(viewer, Query.of_text(wanted.q), wanted.after, wanted.limit)

    async def duplicates(self, viewer: str | None, wanted: DuplicatesQuery) -> Page[Post]:
        return await self._page(viewer, Query.of_title(wanted.title), wanted.after, wanted.limit)

    async def _page(self, viewer: str | None, query: Query, cursor: str | None, limit: int) -> Page[Post]:
        name = " ".join(["search:", *query.terms, *query.incidental])
        start, (rank, post) = self._cursors.read(name, cursor) if cursor else (finding.FIRST, START)
        reading = await Reading.begin(self._memory, viewer)
        found = await self._find(reading, query, start, (rank, post), limit + 1) if query.terms else []
        following = self._cursors.make(name, found[limit - 1][1:]) if found[limit:] else None
        return Page([post for post, *_ in found[:limit]], following, str(reading.position))

    async def _find(
        self, reading: Reading, query: Query, start: Start | None, after: Place, limit: int
    ) -> list[tuple[Post, Start, Place]]:
        """At least `limit`, if there are so many."""
        weighed = Weighed(query, await self._database.read(index.counts, query.counted()))
        found: list[tuple[Post, Start, Place]] = []
        while start and len(found) < limit:
            window = await self._database.read(finding.window, weighed, await reading.viewer(), start)
            places = [place for place in window.places if place < after]
            while places and len(found) < limit:
                step, places = {place[1]: place for place in places[:limit]}, places[limit:]
                shown = await self._show(reading, weighed, window, list(step))
                found += [(post, start, step[int(post.id)]) for post in shown]
                # A read of SQLite gives no other task a turn.
                await asyncio.sleep(0)
            start, after = window.following, START
        return found

    async def _show(
        self, reading: Reading, weighed: Weighed, window: Window, ids: Sequence[int]
    ) -> list[Post]:
        """A post that matched with the help of answers must still do so with those the caller may see."""
        terms = {post: set(window.incomplete[post]) for post in ids if post in window.incomplete}
        answers = await self._database.read(finding.answers, weighed, list(terms)) if terms else []
        posts = await reading.posts(ids)
        viewer = await reading.viewer()
        for answer in answers:
            if answer.item.is_open_to(viewer):
                terms[answer.item.post] |= answer.terms
        return [post for post in posts if int(post.id) not in terms or weighed.is_met_by(terms[int(post.id)])]
