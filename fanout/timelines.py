"""Cached home timelines: the ids of the newest posts that were pushed to a user.

A timeline is one Redis string of eight-byte fields: its lane's generation, a floor, and ids. It holds
every pushed post above the floor, perhaps twice or out of order, and perhaps deleted since.
"""

import secrets
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..channels.lanes import Lanes
from ..content import listings
from ..content.celebrities import DEMOTED
from ..protocol.names import follower_source
from ..protocol.position import Position
from ..store.batcher import Batcher
from ..store.cache import LOOKUPS
from ..store.database import Database
from ..store.log import Event
from ..store.redis.client import Command, Redis, Script

# relay.lua keeps at least as many.
LENGTH = 500
# Reading a timeline renews it, so people who have left cost neither memory nor inserts.
_IDLE_SECONDS = 30 * 24 * 3600

# Stands in for the floor during a rebuild, with four random bytes. No id begins so.
_CLAIM = b"\xff" * 4

_READ = Script(Path(__file__).with_name("read_timeline.lua"))
_FILL = Script(Path(__file__).with_name("fill_timeline.lua"))
_HIT, _MISS = LOOKUPS.labels("timelines", "hit"), LOOKUPS.labels("timelines", "miss")


class Timeline(NamedTuple):
    # None if it has just been read from SQL, and so is up to date.
    through: Position | None
    newest: listings.Newest


def new_ids(events: Sequence[Event]) -> bytes:
    return _packed([event.item for event in events if event.type == "post.created" and event.item])


def is_voided_by(events: Sequence[Event]) -> bool:
    """A new follow, or a celebrity who is one no longer, has earlier posts that were never pushed."""
    return any(event.type == "relations.changed" or event.data == DEMOTED for event in events)


class Timelines:
    def __init__(self, database: Database, redis: Redis, lanes: Lanes) -> None:
        self._database = database
        self._lanes = lanes
        # Concurrent pages share a pipeline.
        self._commands: Batcher[Command, Any] = Batcher("read timelines", redis.execute, 200)

    async def read(self, user: str) -> Timeline | None:
        """Rebuilds it if it is missing or void. None if its lane has not started. Raises RedisDown."""
        route = follower_source(user)
        lane = self._lanes.of(route)
        key, claim = lane.prefix + route, _CLAIM + secrets.token_bytes(4)
        reply = await self._commands.submit(
            Command.run(_READ, lane.tag, [lane.state, key], _IDLE_SECONDS, claim)
        )
        if not reply:
            return None

        through, stored = Position.parse(reply[0].decode()), reply[1]
        if stored[8:12] != _CLAIM:
            _HIT.inc()
            _, floor, *ids = struct.unpack(f">{len(stored) // 8}q", stored)
            # They are nearly in order, which a set would undo.
            return Timeline(through, listings.Newest(list(dict.fromkeys(sorted(ids))), floor))

        _MISS.inc()
        newest = await self._database.read(listings.pushed_to, user, LENGTH)
        await self._commands.submit(
            Command.run(_FILL, lane.tag, [key], stored[:16], _packed([newest.floor, *newest.ids]))
        )
        return Timeline(None, newest)


def _packed(ids: Sequence[int]) -> bytes:
    return struct.pack(f">{len(ids)}q", *ids)
