"""Reads the log and routes it into Redis, once for the whole cluster, on the lanes that this node holds.

Where a lane stands is kept in Redis beside what it has written there, so the two are lost or rolled
back together, and any holder goes on from the right place.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from prometheus_client import Counter, Gauge
from sqlalchemy import Connection, bindparam, select

from ..channels.lanes import Lane, Lanes
from ..channels.notified import to_notified
from ..channels.routing import to_followers, to_sources
from ..content.followers import Share
from ..protocol.position import Position
from ..store import log
from ..store.alarm import Alarm
from ..store.database import Database, Unavailable
from ..store.log import Chunk, Scan
from ..store.redis.client import Command, Redis, RedisDown, Script
from ..store.tables import events, head
from .shipment import Shipment

logger = logging.getLogger(__name__)

HELD = Gauge("feedline_lanes_held", "Lanes that this node relays.", ["kind"], multiprocess_mode="livesum")
LAG = Gauge(
    "feedline_relay_lag_events", "How far its lanes are behind.", ["kind"], multiprocess_mode="livemax"
)
RESTARTS = Counter(
    "feedline_lane_restarts", "Lanes started afresh, because Redis had lost them or was far behind."
)

_RESTART = Script(Path(__file__).with_name("restart_lane.lua"))
_MARK_SECONDS = 0.5
_RETRY_SECONDS = 0.25
_FAILURES_TO_REPORT = 8
# Nodes have long since read these from the log, and rebuilding timelines is cheaper than redoing them.
_MAX_LAG_EVENTS = 100_000

_seq, _start = events.c.seq, bindparam("start", type_=events.c.seq.type)
_end = select(head.c.seq).scalar_subquery()
_in_range = select(_seq).where(_seq >= _start, _seq <= bindparam("ceiling"))
_ends = (_seq == _start) | (_seq == _end) | (_seq == bindparam("ceiling"))
_FOR_SOURCES = Scan(_in_range, 2_000, 2 << 20)
# Few enough that marks keep coming, even if each event has thousands of followers.
_FOR_FOLLOWERS = Scan(
    _in_range.where(_ends | events.c.pushed | events.c.type.in_(["relations.changed", "bulk.changed"])),
    100,
    2 << 20,
)


class Relay:
    def __init__(self, database: Database, redis: Redis, lanes: Lanes, *, for_followers: bool) -> None:
        self._database = database
        self._redis = redis
        self._lanes = lanes
        self._for_followers = for_followers
        self._kind = "followers" if for_followers else "shared"
        self._held: Sequence[Lane] = ()
        self._standing: dict[Lane, Position] = {}
        self._marks_due_at = 0.0
        # Since a lane last moved. A Redis that is out of memory still answers everything else.
        self._failures = 0
        self._alarm = Alarm()

    def hold(self, lanes: Sequence[Lane]) -> None:
        """Takes those of its own kind. Every lane is then marked at once, for whoever has just come."""
        own = self._lanes.followers if self._for_followers else self._lanes.shared
        self._held = [lane for lane in own if lane in lanes]
        HELD.labels(self._kind).set(len(self._held))
        if not self._held:
            LAG.labels(self._kind).set(0)
        self.wake()

    def mark_soon(self) -> None:
        self._marks_due_at = 0
        self.wake()

    def wake(self) -> None:
        self._alarm.ring()

    async def run(self) -> None:
        while True:
            try:
                if self._held:
                    await self._step(self._held)
            except (RedisDown, Unavailable) as error:
                self._failures += 1
                if self._failures == _FAILURES_TO_REPORT:
                    logger.warning("the relay of %s lanes keeps failing: %s", self._kind, error)
                self._standing = {}
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            await self._alarm.wait(max(0, self._marks_due_at - time.monotonic()) if self._held else 60)

    async def _step(self, held: Sequence[Lane]) -> None:
        if self._standing.keys() != set(held):
            self._standing = {}
            replies = await self._redis.execute(
                [Command(lane.tag, ("HGET", lane.state, "through")) for lane in held]
            )
            await self._note(dict(zip(held, replies, strict=True)))
            return self.mark_soon()

        # The lanes furthest behind go first, and only as far as the next, so that all come to move as one.
        after, *ahead = sorted(set(self._standing.values()))
        lanes = [lane for lane in held if self._standing[lane] == after]
        chunk, lag = await self._database.read(self._read, after, ahead[0].seq if ahead else 2**62)
        LAG.labels(self._kind).set(lag)
        if chunk is None or lag > _MAX_LAG_EVENTS:
            await self._restart(dict.fromkeys(lanes, str(after)))
        elif ahead and not chunk.events:
            # It stands at a position that the log does not have, so the database was restored.
            await self._restart({lane: str(at) for lane, at in self._standing.items() if at == ahead[0]})
        elif chunk.events or time.monotonic() >= self._marks_due_at:
            through = await self._ship(lanes, after, chunk)
            if not chunk.cut and set(self._standing.values()) == {through}:
                return
        else:
            return
        self.mark_soon()

    def _read(self, connection: Connection, after: Position, ceiling: int) -> tuple[Chunk | None, int]:
        scan = _FOR_FOLLOWERS if self._for_followers else _FOR_SOURCES
        chunk = log.following(after, scan(connection, start=after.seq, ceiling=ceiling))
        return chunk, log.read_head(connection).seq - after.seq if chunk and chunk.cut else 0

    async def _ship(self, lanes: list[Lane], after: Position, chunk: Chunk) -> Position:
        shipment = Shipment(self._redis, self._lanes, lanes, after)
        if self._for_followers:
            if any(event.type == "bulk.changed" for event in chunk.events):
                shipment.void_all_timelines()
            share = Share(len(self._lanes.followers), [lane.number for lane in lanes])
            async for delivery in to_followers(self._database, chunk.events, share):
                await shipment.add(delivery)
        else:
            for delivery in to_sources(chunk.events):
                await shipment.add(delivery)
            async for due, routes in to_notified(self._database, chunk.events):
                for own in self._lanes.split(routes):
                    await shipment.add((due, own))

        through = chunk.events[-1].position if chunk.events else after
        await self._note(await shipment.finish(through))
        if chunk.events:
            self._failures = 0
        self._marks_due_at = time.monotonic() + _MARK_SECONDS
        return through

    async def _note(self, replies: dict[Lane, bytes | None]) -> None:
        self._standing |= {lane: Position.parse(reply.decode()) for lane, reply in replies.items() if reply}
        if lost := [lane for lane, reply in replies.items() if not reply]:
            await self._restart(dict.fromkeys(lost, ""))
            self.mark_soon()

    async def _restart(self, seen: dict[Lane, str]) -> None:
        """Nodes see the gap in the marks, and read it from the log."""
        RESTARTS.inc(len(seen))
        position = str(await self._database.read(log.read_head))
        commands = [
            Command.run(_RESTART, lane.tag, [lane.state], standing, position, secrets.token_bytes(8))
            for lane, standing in seen.items()
        ]
        await self._note(dict(zip(seen, await self._redis.execute(commands), strict=True)))
