"""Pages of a reputation ledger, and of vote rings."""

from sqlalchemy import Connection

from ..content import reputation, rings
from ..protocol.models import Page, Paging
from ..protocol.questions import ReputationEntry, Ring, RingPaging
from ..store.database import Database
from ..store.tables import OPEN
from ..store.times import to_microseconds
from .cursors import Cursors
from .scrolling import read_page


class Reputations:
    def __init__(self, database: Database, cursors: Cursors) -> None:
        self._database = database
        self._cursors = cursors

    async def ledger(self, user: str, paging: Paging) -> Page[ReputationEntry]:
        def read(connection: Connection, before: int | None, limit: int) -> list[tuple[int, ReputationEntry]]:
            found = reputation.entries(connection, user, before or OPEN, limit)
            return [(to_microseconds(entry.created_at), entry) for entry in found]

        return await read_page(self._database, self._cursors, f"ledger:{user}", paging, read)

    async def rings(self, paging: RingPaging) -> Page[Ring]:
        def read(connection: Connection, before: int | None, limit: int) -> list[tuple[int, Ring]]:
            found = rings.listed(connection, paging.status, before or OPEN, limit)
            return [(to_microseconds(ring.found_at), ring) for ring in found]

        return await read_page(self._database, self._cursors, f"rings:{paging.status}", paging, read)
