"""Keeps this node subscribed in Redis to the routes that its clients need, and to no others."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress

import prometheus_client

from ..protocol.position import Position
from ..store import log
from ..store.batcher import Batcher
from ..store.database import Database, Unavailable
from ..store.redis.client import Command, Redis, RedisDown
from ..store.redis.subscriber import Subscriber
from ..store.redis.url import Address
from .inbox import Inbox
from .lanes import COMMITS, MARKS, Lane, Lanes, Mark
from .tail import Tail

logger = logging.getLogger(__name__)

BREAKS = prometheus_client.Counter("feedline_redis_link_breaks", "Times that a subscriber link broke.")
HEARD = prometheus_client.Counter("feedline_redis_messages", "Messages with events heard from Redis.")

_CHECK_SECONDS = 0.5


class RedisLink:
    def __init__(
        self,
        redis: Redis,
        database: Database,
        lanes: Lanes,
        tails: Sequence[tuple[Tail, Inbox]],
        on_commit: Callable[[Position | None], None],
    ) -> None:
        """`on_commit` hears of every node's commits, and with None of a node that came or went."""
        self.is_up = False
        self._redis = redis
        self._database = database
        self._lanes = lanes
        self._tails = tails
        self._on_commit = on_commit
        self._by_prefix = {lane.prefix.encode()[:-2]: lane for lane in lanes.all}
        self._listeners = {lane: [pair for pair in tails if lane in pair[1].lanes] for lane in lanes.all}
        # Empty while the link is down.
        self._subscribers: dict[Lane, Subscriber] = {}
        self._routes: set[str] = set()
        # Routes that a subscription is about to join a hub on.
        self._awaited: Counter[str] = Counter()
        self._maybe_unused: set[str] = set()
        self._heard = 0
        self._confirmations: Batcher[None, None] = Batcher("confirm subscriptions", self._confirm, 100_000)
        self._announcements: Batcher[str, None] = Batcher("announce commits", self._announce, 100_000)

    @asynccontextmanager
    async def listening(self, routes: Sequence[str]) -> AsyncGenerator[None]:
        """Inside, whatever is committed from then on is either heard or known to be missed. The routes
        stay subscribed for as long as a hub has members on them."""
        self._awaited.update(routes)
        try:
            new = [route for route in routes if route not in self._routes]
            self._routes.update(new)
            for subscriber, channels in self._channels(new):
                subscriber.subscribe(channels)
            await self._confirmations.submit(None)
            yield
        finally:
            for route in routes:
                self._awaited[route] -= 1
                if not self._awaited[route]:
                    del self._awaited[route]
            self._maybe_unused.update(routes)

    def restart(self) -> None:
        """Forgets all that was heard, as it may be from before a restore."""
        for subscriber in self._subscribers.values():
            subscriber.abort("the database was restored")

    def emptied(self, route: str) -> None:
        self._maybe_unused.add(route)

    def announce(self, head: Position | None) -> asyncio.Future[None]:
        """Wakes the relays of other nodes. If it is lost, they find the commit by looking."""
        return self._announcements.submit(str(head or ""))

    async def run(self) -> None:
        reported = False
        while True:
            try:
                primaries = await self._connect()
                if reported:
                    logger.warning("Redis is back")
                    reported = False
                await self._watch(primaries)
            except (RedisDown, Unavailable) as error:
                if not reported:
                    logger.warning("delivering from the log, since the link to Redis is down: %s", error)
                    reported = True
            finally:
                self._disconnect()
            self._redis.doubt_primaries()
            self._drop_unused()
            await asyncio.sleep(_CHECK_SECONDS / 2)

    async def _primaries(self) -> dict[Lane, Address]:
        return {lane: await self._redis.primary(lane.tag) for lane in self._lanes.all}

    async def _connect(self) -> dict[Lane, Address]:
        primaries = await self._primaries()
        opened: dict[Address, Subscriber] = {}
        try:
            for address in set(primaries.values()):
                opened[address] = await Subscriber(self._hear, self._went_deaf).connect(
                    self._redis.url, address
                )
                # A frozen server still accepts connections, and every new subscription would wait for it.
                await opened[address].confirm()
                if reason := opened[address].broken:
                    raise RedisDown(f"{address}: {reason}")
        except BaseException:
            for subscriber in opened.values():
                subscriber.abort("another primary is down")
            raise

        self._subscribers = {lane: opened[address] for lane, address in primaries.items()}
        for lane, subscriber in self._subscribers.items():
            subscriber.subscribe([lane.prefix + MARKS, lane.prefix + COMMITS])
        for subscriber, channels in self._channels(self._routes):
            subscriber.subscribe(channels)
        await self._confirmations.submit(None)
        head = await self._database.read(log.read_head)
        self._require_whole()
        self.is_up = True
        for _, inbox in self._tails:
            inbox.hears_after(head.seq)
        # Relays answer with marks, without waiting for their next round of them.
        self.announce(None)
        return primaries

    async def _watch(self, primaries: dict[Lane, Address]) -> None:
        try:
            while True:
                await asyncio.sleep(_CHECK_SECONDS)
                self._drop_unused()
                await self._confirmations.submit(None)
                self._require_whole()
                if await self._primaries() != primaries:
                    return
        except RedisDown:
            BREAKS.inc()
            raise

    def _require_whole(self) -> None:
        if reason := next((each.broken for each in self._subscribers.values() if each.broken), None):
            raise RedisDown(reason)

    def _disconnect(self) -> None:
        subscribers, self._subscribers = self._subscribers, {}
        for subscriber in subscribers.values():
            subscriber.abort("the link is being made again")

    def _went_deaf(self) -> None:
        self.is_up = False
        for tail, inbox in self._tails:
            inbox.went_deaf()
            tail.wake()

    def _hear(self, channel: bytes, payload: bytes) -> None:
        prefix, _, name = channel.partition(b"}:")
        lane, route = self._by_prefix[prefix], name.decode()
        if route == MARKS:
            mark, now = Mark.parse(payload), time.monotonic()
            for tail, inbox in self._listeners[lane]:
                inbox.mark(lane, mark, now)
                tail.wake()
            HEARD.inc(self._heard)
            self._heard = 0
        elif route == COMMITS:
            self._on_commit(Position.parse(payload.decode()) if payload else None)
        else:
            self._heard += 1
            for _, inbox in self._listeners[lane]:
                inbox.add(route, payload)

    def _drop_unused(self) -> None:
        unused = [
            route
            for route in self._maybe_unused & self._routes
            if route not in self._awaited and not any(tail.hub.listens_on(route) for tail, _ in self._tails)
        ]
        self._maybe_unused = set()
        self._routes.difference_update(unused)
        for subscriber, channels in self._channels(unused):
            subscriber.unsubscribe(channels)

    def _channels(self, routes: Iterable[str]) -> list[tuple[Subscriber, list[str]]]:
        channels: dict[Lane, list[str]] = defaultdict(list)
        for route in routes if self._subscribers else ():
            lane = self._lanes.of(route)
            channels[lane].append(lane.prefix + route)
        return [(self._subscribers[lane], own) for lane, own in channels.items()]

    async def _confirm(self, calls: list[None]) -> list[None]:
        await asyncio.gather(*(subscriber.confirm() for subscriber in set(self._subscribers.values())))
        return calls

    async def _announce(self, heads: list[str]) -> list[None]:
        lane = self._lanes.shared[0]
        latest = {bool(head): head for head in heads}.values()
        with suppress(RedisDown):
            await self._redis.execute(
                [Command(lane.tag, ("SPUBLISH", lane.prefix + COMMITS, h)) for h in latest]
            )
        return [None] * len(heads)
