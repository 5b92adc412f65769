"""How many are watching a thread or an app channel, across nodes.

Each node notes its own counts in the database as they change, and adds up those of the nodes that are
running. Like counts, this is state: it is sent when it changes, and never enters the log.
"""

import asyncio
import time
from collections.abc import Collection
from functools import partial

import orjson
from sqlalchemy import Connection, bindparam, delete, func, literal, select

from ..protocol.names import key_of
from ..store.database import Database
from ..store.dialects import Now, among, insert_rows
from ..store.leases import NODE_PREFIX
from ..store.log import Event
from ..store.tables import leases, watchers
from .batch import Batch
from .hub import Hub

_PERIOD_SECONDS = 0.5
# After a longer gap this node's lease may have lapsed, and its rows been swept away.
_MAX_GAP_SECONDS = 2.5

_c = watchers.c
_is_running = (
    select(leases.c.name)
    .where(leases.c.name == literal(NODE_PREFIX) + _c.node, leases.c.expires_at > Now())
    .exists()
)
_TOTALS = (
    select(_c.channel, func.sum(_c.subscriptions))
    .where(among("channels", _c.channel), _is_running)
    .group_by(_c.channel)
)
_FORGET_ALL = delete(watchers).where(_c.node == bindparam("own"))
_FORGET = _FORGET_ALL.where(among("channels", _c.channel))


class Watchers:
    def __init__(self, database: Database, hub: Hub, node: str) -> None:
        self._database = database
        self._hub = hub
        self._node = node
        # The routes on which someone here asks for a count, and the batch that tells its last value.
        self._asked: dict[str, tuple[int, Batch] | None] = {}
        self._watched: set[str] = set()
        # None if the last note failed, so that what the database holds is not known.
        self._noted_at: float | None = time.monotonic()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_PERIOD_SECONDS)
            changed: set[str] = set()
            for route in self._hub.take_stirred():
                if not route.startswith("watchers:"):
                    changed.add(route)
                elif self._hub.listens_on(route):
                    self._asked.setdefault(route, None)
                else:
                    self._asked.pop(route, None)
            await self._note_own(changed)
            await self._tell()

    async def _note_own(self, changed: set[str]) -> None:
        self._watched -= changed
        self._watched.update(filter(self._hub.listens_on, changed))
        last, self._noted_at = self._noted_at, None
        afresh = last is None or time.monotonic() - last > _MAX_GAP_SECONDS
        if afresh or changed:
            counts = {
                route: len(self._hub.members_of(route)) for route in (self._watched if afresh else changed)
            }
            await self._database.write(partial(_note, node=self._node, counts=counts, afresh=afresh))
        self._noted_at = time.monotonic()

    async def _tell(self) -> None:
        totals = await self._database.read(_totals, list(map(key_of, self._asked))) if self._asked else {}
        for route, last in self._asked.items():
            count = totals.get(key_of(route), 0)
            if last is None or last[0] != count:
                data = orjson.dumps({"id": key_of(route), "count": count})
                last = self._asked[route] = count, Batch((Event(0, 0, "watchers", [route], data=data),))
            for member in list(self._hub.members_of(route)):
                member.show(last[1])


def _note(connection: Connection, node: str, counts: dict[str, int], afresh: bool) -> None:
    connection.execute(_FORGET_ALL if afresh else _FORGET, {"channels": list(counts), "own": node})
    rows = [(channel, node, count) for channel, count in counts.items() if count]
    connection.execute(
        insert_rows(connection.dialect.name, watchers, "channel", "node", "subscriptions"), {"rows": rows}
    )


def _totals(connection: Connection, channels: Collection[str]) -> dict[str, int]:
    return {channel: int(total) for channel, total in connection.execute(_TOTALS, {"channels": channels})}


def sweep(connection: Connection) -> None:
    """Drops the counts of nodes that have gone."""
    connection.execute(delete(watchers).where(~_is_running))
