"""One batch of events on its way down some lanes, in calls of bounded size and then a mark."""

import asyncio
import secrets
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgpack
from prometheus_client import Counter

from ..channels.lanes import Lane, Lanes, pack, pack_for_followers
from ..channels.routing import Delivery
from ..protocol.position import Position
from ..store.redis.client import Command, Redis, Script
from . import timelines

SENT = Counter("feedline_relay_messages", "Messages that this node's relays sent to a route.")

_RELAY = Script(Path(__file__).with_name("relay.lua"))
# Redis serves nobody else during a call, and these take a millisecond or two.
_ROUTES_A_CALL = 1_000
_BYTES_A_CALL = 1 << 20
_CALLS_A_PIPELINE = 4


class Part(NamedTuple):
    payload: bytes
    # To append to the timeline of each name.
    ids: bytes
    # A follower's channel and timeline have the same name.
    names: list[str]


class Call(NamedTuple):
    prefix: str
    after: str
    parts: list[Part]
    counter: str
    earlier_calls: int
    # False until the last call, which marks.
    through: str | bool
    voids: list[str]
    # The lane's new generation, or False to keep the one that it has.
    generation: str | bool


@dataclass
class _Load:
    parts: list[Part] = field(default_factory=list[Part])
    routes: int = 0
    size_bytes: int = 0
    calls: int = 0
    voids: list[str] = field(default_factory=list[str])


class Shipment:
    def __init__(self, redis: Redis, lanes: Lanes, own: Sequence[Lane], after: Position) -> None:
        self._redis = redis
        self._lanes = lanes
        self._after = after
        self._to_followers = own[0] in lanes.followers
        self._loads = {lane: _Load() for lane in own}
        self._full: list[Command] = []
        self._sending: deque[asyncio.Task[object]] = deque()
        self._id = secrets.token_hex(8)
        self._generation: str | bool = False

    def void_all_timelines(self) -> None:
        # Eight bytes, as every generation is.
        self._generation = secrets.token_urlsafe(6)

    async def add(self, delivery: Delivery) -> None:
        """Its routes must share a lane. If that is another holder's, they are left to it."""
        events, routes = delivery
        lane = self._lanes.of(routes[0])
        if (load := self._loads.get(lane)) is None:
            return

        prefix = lane.prefix
        names = [prefix + route for route in routes]
        payload = pack_for_followers(events) if self._to_followers else pack(events)
        ids = timelines.new_ids(events) if self._to_followers else b""
        if self._to_followers and timelines.is_voided_by(events):
            load.voids += names
        for start in range(0, len(names), _ROUTES_A_CALL):
            part = Part(payload, ids, names[start : start + _ROUTES_A_CALL])
            load.parts.append(part)
            load.routes += len(part.names)
            load.size_bytes += len(payload)
            if load.routes >= _ROUTES_A_CALL or load.size_bytes >= _BYTES_A_CALL:
                self._full.append(self._call(lane, None))
        if len(self._full) >= _CALLS_A_PIPELINE:
            # Redis works on these while the next followers are read, and has more waiting when it is done.
            await self._sent(but=1)
            sending = asyncio.create_task(self._redis.execute(self._full), name="ship part of a batch")
            # If the batch is given up, nobody is left to hear of a failure. A late call changes nothing.
            sending.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._sending.append(sending)
            self._full = []

    async def _sent(self, but: int = 0) -> None:
        while len(self._sending) > but:
            await self._sending.popleft()

    async def finish(self, through: Position) -> dict[Lane, bytes | None]:
        """Marks each lane. Returns where each stands, which is `through` only if all of it arrived."""
        await self._sent()
        replies = await self._redis.execute(self._full + [self._call(lane, through) for lane in self._loads])
        return dict(zip(self._loads, replies[len(self._full) :], strict=True))

    def _call(self, lane: Lane, through: Position | None) -> Command:
        load = self._loads[lane]
        counter, voids = f"{lane.prefix}batch:{self._id}", load.voids if through else []
        call = Call(
            lane.prefix,
            str(self._after),
            load.parts,
            counter,
            load.calls,
            bool(through) and str(through),
            voids,
            self._generation,
        )
        if load.routes:
            SENT.inc(load.routes)
        load.parts, load.routes, load.size_bytes, load.calls = [], 0, 0, load.calls + 1
        # The msgpack inside Redis is older than the binary type.
        return Command.run(_RELAY, lane.tag, [lane.state], msgpack.packb(call, use_bin_type=False))
