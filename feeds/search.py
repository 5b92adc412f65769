"""Pages of the posts that match a query, and that their caller may see."""

import asyncio
from collections.abc import Callable
from itertools import chain
from typing import Concatenate

from sqlalchemy import Connection

from ..content.ranks import START, Place
from ..content.search import finding, index
from ..content.search.finding import Match, Start
from ..content.search.queries import Query, Weighed
from ..protocol.models import Page, Post
from ..protocol.search import DuplicatesQuery, SearchQuery
from ..store.database import Database, P, T
from .cursors import Cursors
from .memory import Memory
from .reading import Reading

# A page of the usual size, and a few that may turn out to be hidden.
_SHOWN_AT_ONCE = 25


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
            matches, following = await self._window(reading, weighed, start)
            matches = [match for match in matches if match.place < after]
            while matches and len(found) < limit:
                step, matches = {m.place[1]: m for m in matches[:_SHOWN_AT_ONCE]}, matches[_SHOWN_AT_ONCE:]
                shown = await self._show(reading, weighed, step)
                found += [(post, start, step[int(post.id)].place) for post in shown]
            start, after = following, START
        return found

    async def _window(
        self, reading: Reading, weighed: Weighed, start: Start
    ) -> tuple[list[Match], Start | None]:
        """Its matches, the best first, and where the next starts."""
        window = await self._read(finding.window, weighed, await reading.viewer(), start)
        ranked = [await self._read(finding.matches, weighed, keys) for keys in window.batches]
        return sorted(chain(*ranked), key=lambda match: match.place, reverse=True), window.following

    async def _show(self, reading: Reading, weighed: Weighed, matches: dict[int, Match]) -> list[Post]:
        """A post that matched with the help of answers must still do so with those the caller may see."""
        terms = {post: match.incomplete for post, match in matches.items() if match.incomplete is not None}
        answers = await self._read(finding.answers, weighed, list(terms)) if terms else []
        posts = await reading.posts(list(matches))
        viewer = await reading.viewer()
        for answer in answers:
            if answer.item.is_open_to(viewer):
                terms[answer.item.post] |= answer.terms
        return [post for post in posts if int(post.id) not in terms or weighed.is_met_by(terms[int(post.id)])]

    async def _read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        # A read of SQLite gives no other task a turn.
        await asyncio.sleep(0)
        return await self._database.read(query, *args, **kwargs)
