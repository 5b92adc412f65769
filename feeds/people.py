"""Pages of people, communities and tags."""

from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from sqlalchemy import Connection

from ..content import communities, graph, users
from ..content.graph import Listing, Place
from ..content.visibility import require_no_block
from ..protocol.discussion import Community
from ..protocol.models import Page, Paging, Tag, User
from ..protocol.names import community_source, tag_source, user_source
from ..store.database import Database
from .cursors import Cursors
from .scrolling import read_page

T = TypeVar("T")


class People:
    def __init__(self, database: Database, cursors: Cursors) -> None:
        self._database = database
        self._cursors = cursors

    async def follows_of(self, viewer: str | None, user: str, paging: Paging, *, inbound: bool) -> Page[User]:
        await self._database.read(require_no_block, viewer, user)
        listing = Listing("follow", user_source(user) if inbound else user, inbound)
        return await self._page(viewer, listing, paging, users.load)

    async def unfiltered(self, listing: Listing, paging: Paging) -> Page[User]:
        """For a user's own blocks and mutes, and for the backend."""
        return await self._page(None, listing, paging, users.load)

    async def followed_communities(self, user: str, paging: Paging) -> Page[Community]:
        return await self._page(
            user, Listing("follow", user, prefix=community_source("")), paging, communities.load
        )

    async def followed_tags(self, user: str, paging: Paging) -> Page[Tag]:
        listing = Listing("follow", user, prefix=tag_source(""))
        return await self._page(None, listing, paging, lambda _, names: {name: Tag(name) for name in names})

    async def public_communities(self, paging: Paging) -> Page[Community]:
        def read(connection: Connection, after: str | None, limit: int) -> list[tuple[str, Community]]:
            return [(each.name, each) for each in communities.public(connection, after or "", limit)]

        return await read_page(self._database, self._cursors, "communities", paging, read)

    async def _page(
        self,
        viewer: str | None,
        listing: Listing,
        paging: Paging,
        load: Callable[[Connection, Collection[str]], Mapping[str, T]],
    ) -> Page[T]:
        def read(connection: Connection, after: Place | None, limit: int) -> list[tuple[Place, T]]:
            places = graph.listed(connection, viewer, listing, after, limit)
            loaded = load(connection, [other for _, other in places])
            return [(place, loaded[place[1]]) for place in places]

        return await read_page(self._database, self._cursors, repr(tuple(listing)), paging, read)
