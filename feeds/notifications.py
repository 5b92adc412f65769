"""A user's pages of notifications."""

from sqlalchemy import Connection

from ..content import notification_rows
from ..protocol.models import Paging
from ..protocol.notifications import NotificationPage
from ..store.database import Database
from ..store.log import read_head
from .cursors import Cursors


class Notifications:
    def __init__(self, database: Database, cursors: Cursors) -> None:
        self._database = database
        self._cursors = cursors

    async def page(self, user: str, paging: Paging) -> NotificationPage:
        listing = f"notifications:{user}"
        after: int | None = self._cursors.read(listing, paging.after) if paging.after else None

        def read(connection: Connection) -> NotificationPage:
            # Nothing after the position is listed or counted, so a client can add what the stream brings.
            position = read_head(connection)
            rows = notification_rows.latest(connection, user, after or position.seq + 1, paging.limit + 1)
            listed = rows[: paging.limit]
            return NotificationPage(
                list(notification_rows.show(connection, listed).values()),
                self._cursors.make(listing, listed[-1].seq) if rows[paging.limit :] else None,
                str(position),
                notification_rows.unread(connection, user, position.seq),
            )

        return await self._database.read(read)
