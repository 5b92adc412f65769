"""Feeds one hub, in order: from Redis while that is known to be complete, and otherwise from the log."""

import contextlib
import logging
import time
from collections.abc import Callable
from typing import Literal

from prometheus_client import Counter

from ..protocol.position import Position
from ..store import log
from ..store.alarm import Alarm
from ..store.database import Database, Unavailable
from ..store.log import Event
from .hub import Hub
from .inbox import Inbox, Release
from .lanes import seq_of
from .notified import to_notified
from .routing import Delivery, is_erased, to_followers, to_sources

logger = logging.getLogger(__name__)

Path = Literal["redis", "log"]

ROUNDS = Counter("feedline_delivery_rounds", "Rounds of delivery, by where their events came from.", ["path"])

# Commits wake the tail at once. One that it is not told of is found by looking.
_POLL_SECONDS = 0.1
# A sole node is told of all but those of commands, such as an import.
_SOLE_POLL_SECONDS = 0.5


class Tail:
    def __init__(
        self,
        database: Database,
        hub: Hub,
        inbox: Inbox | None,
        *,
        with_followers: bool,
        sole: bool,
        on_lost: Callable[[], None],
    ) -> None:
        """`on_lost` is called if the log no longer holds the hub's position, as after a restore."""
        self.hub = hub
        self.path: Path = "log"
        self._database = database
        self._inbox = inbox
        self._with_followers = with_followers
        self._poll_seconds = _SOLE_POLL_SECONDS if sole else _POLL_SECONDS
        self._on_lost = on_lost
        self._alarm = Alarm()
        self._doubted = False

    def wake(self) -> None:
        self._alarm.ring()

    def doubt(self) -> None:
        """Has the next step check its position against the log, which Redis cannot vouch for."""
        self._doubted = True
        self.wake()

    async def run(self) -> None:
        while True:
            with contextlib.suppress(Unavailable):
                await self._step()
            await self._alarm.wait(self._poll_seconds)

    async def _step(self) -> None:
        inbox, after = self._inbox, self.hub.position.seq
        if inbox and not self._doubted and inbox.carries(after, time.monotonic()):
            self.path = "redis"
            if release := inbox.release(after):
                await self._deliver(await self._filled_in(release), release.through)
        else:
            self.path = "log"
            await self._read_log()
        if inbox:
            inbox.forget(self.hub.position.seq)

    async def _read_log(self) -> None:
        chunk = await self._database.read(log.read_after, self.hub.position)
        self._doubted = False
        if chunk is None:
            logger.warning("the log no longer holds position %s: starting afresh", self.hub.position)
            head = await self._database.read(log.read_head)
            self._on_lost()
            await self._deliver([], head)
        elif chunk.events:
            deliveries = to_sources(chunk.events)
            deliveries += [delivery async for delivery in to_notified(self._database, chunk.events)]
            if self._with_followers:
                deliveries += [delivery async for delivery in to_followers(self._database, chunk.events)]
            await self._deliver(deliveries, chunk.events[-1].position)
            if chunk.cut:
                self.wake()

    async def _filled_in(self, release: Release) -> list[Delivery]:
        """Makes each event one object, by however many routes it came, and reads those sent as a seq."""
        carried = [each for events, _ in release.deliveries for each in events]
        whole = {event.seq: event for event in carried if isinstance(event, Event)}
        if missing := {seq_of(each) for each in carried} - whole.keys():
            found = await self._database.read(log.read_events, list(missing))
            whole |= {event.seq: event for event in found if not is_erased(event)}
        return [
            (due, routes)
            for events, routes in release.deliveries
            if (due := tuple(whole[seq] for seq in map(seq_of, events) if seq in whole))
        ]

    async def _deliver(self, deliveries: list[Delivery], through: Position) -> None:
        ROUNDS.labels(self.path).inc()
        await self.hub.deliver(deliveries, through)
