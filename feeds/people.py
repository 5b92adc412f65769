"""Pages of followers, and of those whom someone follows, blocks or mutes."""

from sqlalchemy import Connection

from ..content import graph, users
from ..content.relations import Kind
from ..protocol.models import Page, Paging, User
from ..store.database import Database
from ..store.log import read_head
from .cursors import Cursors


class People:
    def __init__(self, database: Database, cursors: Cursors) -> None:
        self._database = database
        self._cursors = cursors

    async def page(
        self, viewer: str | None, user: str, kind: Kind, paging: Paging, *, inbound: bool = False
    ) -> Page[User]:
        listing = f"{kind}:{inbound}:{user}"
        after: graph.Place | None = self._cursors.read(listing, paging.after) if paging.after else None

        def read(connection: Connection) -> Page[User]:
            position = read_head(connection)
            places = graph.listed(connection, viewer, user, kind, inbound, after, paging.limit + 1)
            shown = places[: paging.limit]
            following = self._cursors.make(listing, shown[-1]) if places[paging.limit :] else None
            people = users.load(connection, [name for _, name in shown])
            return Page(list(people.values()), following, str(position))

        return await self._database.read(read)
