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
_FORGET = delete(watchers).where(among("channels", _c.channel), _c.node == bindparam("own"))


class Watchers:
    def __init__(self, database: Database, hub: Hub, node: str) -> None:
        self._database = database
        self._hub = hub
        self._node = node
        # The routes on which someone here asks for a count, and the batch that tells its last value.
        self._asked: dict[str, tuple[int, Batch] | None] = {}
        self._watched: set[str] = set()
        self._unnoted: set[str] = set()
        self._noted_at = time.monotonic()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_PERIOD_SECONDS)
            for route in self._hub.take_stirred():
                if route.startswith("watchers:"):
                    self._asked.setdefault(route, None)
                else:
                    self._unnoted.add(route)
            await self._note_own()
            await self._tell()

    async def _note_own(self) -> None:
        if time.monotonic() - self._noted_at > _MAX_GAP_SECONDS:
            self._unnoted |= self._watched
        if counts := {route: len(self._hub.members_of(route)) for route in self._unnoted}:
            await self._database.write(partial(_note, node=self._node, counts=counts))
            self._watched -= counts.keys()
            self._watched |= {route for route, count in counts.items() if count}
            self._unnoted = set()
        self._noted_at = time.monotonic()

    async def _tell(self) -> None:
        self._asked = {route: last for route, last in self._asked.items() if self._hub.listens_on(route)}
        totals = await self._database.read(_totals, list(map(key_of, self._asked))) if self._asked else {}
        for route, last in self._asked.items():
            count = totals.get(key_of(route), 0)
            if last is None or last[0] != count:
                data = orjson.dumps({"id": key_of(route), "count": count})
                last = self._asked[route] = count, Batch((Event(0, 0, "watchers", [route], data=data),))
            for member in list(self._hub.members_of(route)):
                member.show(last[1])


def _note(connection: Connection, node: str, counts: dict[str, int]) -> None:
    connection.execute(_FORGET, {"channels": list(counts), "own": node})
    rows = [(channel, node, count) for channel, count in counts.items() if count]
    connection.execute(
        insert_rows(connection.dialect.name, watchers, "channel", "node", "subscriptions"), {"rows": rows}
    )


def _totals(connection: Connection, channels: Collection[str]) -> dict[str, int]:
    return {channel: int(total) for channel, total in connection.execute(_TOTALS, {"channels": channels})}


def sweep(connection: Connection) -> None:
    """Drops the counts of nodes that have gone."""
    connection.execute(delete(watchers).where(~_is_running))
