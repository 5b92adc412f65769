"""Pages of people, communities and tags."""

from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from sqlalchemy import Connection

from ..content import communities, graph, users
from ..content.graph import Listing
from ..content.visibility import load_viewer
from ..protocol.discussion import Community
from ..protocol.models import Page, Paging, Tag, User
from ..protocol.names import community_source, tag_source, user_source
from ..store.database import Database
from ..store.log import read_head
from .cursors import Cursors

T = TypeVar("T")


class People:
    def __init__(self, database: Database, cursors: Cursors) -> None:
        self._database = database
        self._cursors = cursors

    async def follows_of(self, viewer: str | None, user: str, paging: Paging, *, inbound: bool) -> Page[User]:
        (await self._database.read(load_viewer, viewer)).require(user)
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
        after: str = self._cursors.read("communities", paging.after) if paging.after else ""
        position = await self._database.read(read_head)
        found = await self._database.read(communities.public, after, paging.limit + 1)
        shown = found[: paging.limit]
        return Page(
            shown,
            self._cursors.make("communities", shown[-1].name) if found[paging.limit :] else None,
            str(position),
        )

    async def _page(
        self,
        viewer: str | None,
        listing: Listing,
        paging: Paging,
        load: Callable[[Connection, Collection[str]], Mapping[str, T]],
    ) -> Page[T]:
        name = repr(tuple(listing))
        after: graph.Place | None = self._cursors.read(name, paging.after) if paging.after else None

        def read(connection: Connection) -> Page[T]:
            position = read_head(connection)
            places = graph.listed(connection, viewer, listing, after, paging.limit + 1)
            shown = [other for _, other in places[: paging.limit]]
            following = self._cursors.make(name, places[paging.limit - 1]) if places[paging.limit :] else None
            loaded = load(connection, shown)
            return Page([loaded[other] for other in shown], following, str(position))

        return await self._database.read(read)
