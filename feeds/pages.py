"""Pages of posts and of people.

A page's position is read before its items. The page then holds all that came before the position,
and perhaps a little more, which its events restate.
"""

from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection

from ..content import graph, listings, post_rows, users
from ..content.relations import Kind
from ..protocol.models import Page, Paging, Post, User
from ..protocol.names import HOME, user_source
from ..store.database import Database
from ..store.log import read_head
from .cursors import Cursors

_NEWEST = 2**63 - 1

# Gives at most `limit` ids below `before`, highest first.
Ids = Callable[[Connection, int, int], list[int]]


class Pages:
    def __init__(self, database: Database, cursors: Cursors) -> None:
        self._database = database
        self._cursors = cursors

    async def home(self, viewer: str, paging: Paging) -> Page[Post]:
        ids = partial(listings.of_home, viewer=viewer)
        return await self._database.read(self._posts, f"{HOME}:{viewer}", paging, ids)

    async def by_user(self, viewer: str | None, user: str, paging: Paging) -> Page[Post]:
        ids = partial(listings.of_user, viewer=viewer, user=user)
        return await self._database.read(self._posts, user_source(user), paging, ids)

    def _posts(self, connection: Connection, listing: str, paging: Paging, ids: Ids) -> Page[Post]:
        before: int = self._cursors.read(listing, paging.after) if paging.after else _NEWEST
        position = read_head(connection)
        # One more than the page shows tells whether another follows. A post may be deleted between
        # the two reads, and then the page is filled from further back.
        posts: list[Post] = []
        while (wanted := paging.limit + 1 - len(posts)) > 0 and (found := ids(connection, before, wanted)):
            posts += post_rows.load(connection, found)
            before = found[-1]
            if len(found) < wanted:
                break

        items = posts[: paging.limit]
        following = self._cursors.make(listing, int(items[-1].id)) if posts[paging.limit :] else None
        return Page(items, following, str(position))

    async def people(
        self, viewer: str | None, user: str, kind: Kind, paging: Paging, *, inbound: bool = False
    ) -> Page[User]:
        listing = f"{kind}:{inbound}:{user}"
        after: graph.Place | None = self._cursors.read(listing, paging.after) if paging.after else None

        def read(connection: Connection) -> Page[User]:
            position = read_head(connection)
            places = graph.listed(connection, viewer, user, kind, inbound, after, paging.limit + 1)
            shown = places[: paging.limit]
            following = self._cursors.make(listing, shown[-1]) if places[paging.limit :] else None
            return Page(
                list(users.load(connection, [name for _, name in shown]).values()), following, str(position)
            )

        return await self._database.read(read)
