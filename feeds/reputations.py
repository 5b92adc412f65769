"""Pages of a reputation ledger, and of vote rings."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from ..content import reputation, rings
from ..protocol.models import Page, Paging
from ..protocol.questions import ReputationEntry, Ring, RingPaging
from ..store.database import Database
from ..store.log import read_head
from ..store.tables import OPEN
from ..store.times import to_microseconds
from .cursors import Cursors

T = TypeVar("T")


class Reputations:
    def __init__(self, database: Database, cursors: Cursors) -> None:
        self._database = database
        self._cursors = cursors

    async def ledger(self, user: str, paging: Paging) -> Page[ReputationEntry]:
        return await self._page(
            f"ledger:{user}",
            paging,
            lambda connection, before, limit: reputation.entries(connection, user, before, limit),
            lambda entry: to_microseconds(entry.created_at),
        )

    async def rings(self, paging: RingPaging) -> Page[Ring]:
        return await self._page(
            f"rings:{paging.status}",
            paging,
            lambda connection, before, limit: rings.listed(connection, paging.status, before, limit),
            lambda ring: to_microseconds(ring.found_at),
        )

    async def _page(
        self,
        name: str,
        paging: Paging,
        read: Callable[[Connection, int, int], list[T]],
        time_of: Callable[[T], int],
    ) -> Page[T]:
        before: int = self._cursors.read(name, paging.after) if paging.after else OPEN
        position = await self._database.read(read_head)
        found = await self._database.read(read, before, paging.limit + 1)
        shown = found[: paging.limit]
        following = self._cursors.make(name, time_of(shown[-1])) if found[paging.limit :] else None
        return Page(shown, following, str(position))
