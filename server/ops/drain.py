"""Sends a node's clients elsewhere, slowly enough that the other nodes hardly notice."""

import asyncio
import logging
import time

from prometheus_client import Gauge

from ...protocol.errors import CloseCode
from ...sessions.registry import Registry
from ..settings import Settings
from .intake import Intake

logger = logging.getLogger(__name__)

DRAINING = Gauge("feedline_draining", "1 while this node drains.", multiprocess_mode="livemax")

# Any node takes this many in its stride, so a few sockets are not drawn out over the whole period.
_MIN_CLOSES_A_SECOND = 200
_STEP_SECONDS = 0.02
# A process that ends at once resets its connections, and the last clients would miss the close code.
_FAREWELL_SECONDS = 1


class Drain:
    def __init__(self, registry: Registry, intake: Intake, settings: Settings) -> None:
        self._registry = registry
        self._intake = intake
        self._settings = settings
        self._closing: asyncio.Task[None] | None = None
        self._for_good = False

    def begin(self) -> asyncio.Task[None]:
        if self._closing is None:
            logger.info("draining", extra={"connections": len(self._registry)})
            self._set(draining=True)
            self._closing = asyncio.create_task(self._close_all(), name="drain")
        return self._closing

    def before_stopping(self) -> asyncio.Task[None]:
        self._for_good = True
        return self.begin()

    def call_off(self) -> None:
        if self._closing and not self._for_good:
            logger.info("serving again")
            self._closing.cancel()
            self._closing = None
            self._set(draining=False)

    def _set(self, *, draining: bool) -> None:
        self._intake.draining = draining
        DRAINING.set(draining)

    async def _close_all(self) -> None:
        await asyncio.sleep(self._settings.drain_delay_seconds)
        links = [session.link for session in self._registry.sessions]
        gap_seconds = min(1 / _MIN_CLOSES_A_SECOND, self._settings.drain_seconds / max(1, len(links)))
        due_at = time.monotonic()
        for link in links:
            if link.open:
                due_at += gap_seconds
                if (early_seconds := due_at - time.monotonic()) > _STEP_SECONDS:
                    await asyncio.sleep(early_seconds)
                link.close(CloseCode.RECONNECT, "this node is draining")

        deadline = time.monotonic() + _FAREWELL_SECONDS
        while time.monotonic() < deadline and not all(link.transport.is_closing() for link in links):
            await asyncio.sleep(_STEP_SECONDS)
        logger.info("drained")
