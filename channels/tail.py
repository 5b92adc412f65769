"""Feeds the hub from the log."""

import asyncio
import contextlib
import logging
from collections.abc import Callable

from ..store import log
from ..store.database import Database, Unavailable
from .hub import Hub
from .routing import route

logger = logging.getLogger(__name__)

# This node's own commits wake the tail at once. Those of other processes are found by looking.
_POLL_SECONDS = 0.1


class Tail:
    def __init__(self, database: Database, hub: Hub, on_restore: Callable[[], None]) -> None:
        self._database = database
        self._hub = hub
        self._on_restore = on_restore
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        while True:
            self._woken.clear()
            with contextlib.suppress(Unavailable):
                await self._step()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._woken.wait()
            # With SQLite nothing above need have let the loop run.
            await asyncio.sleep(0)

    async def _step(self) -> None:
        chunk = await self._database.read(log.read_after, self._hub.position)
        if chunk is None:
            logger.warning("the log no longer holds position %s: starting afresh", self._hub.position)
            head = await self._database.read(log.read_head)
            self._on_restore()
            await self._hub.deliver([], head)
        elif chunk.events:
            deliveries = [delivery async for delivery in route(self._database, chunk.events)]
            await self._hub.deliver(deliveries, chunk.events[-1].position)
            if chunk.cut:
                self.wake()
