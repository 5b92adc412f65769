"""Whether this node takes another socket. One that cannot serve more keeps serving those that it has."""

import asyncio
import random
import resource
import time

from prometheus_client import Counter, Histogram

from ...protocol.errors import Refusal
from ..settings import Settings
from .models import State

REFUSALS = Counter("feedline_refusals", "Sockets and event streams turned away.", ["cause"])
LOOP_LAG = Histogram("feedline_loop_lag_seconds", "How late the event loop ran a timer.")

_TICK_SECONDS = 0.1
# A storm of reconnects, a burst or a freeze makes a few ticks late, and is no overload.
_LATE_TICKS = 10
# Kept for the database, Redis and HTTP requests.
_SPARE_FILES = 256

_CAUSES = {
    "draining": "is draining",
    "max_connections": "holds as many connections as --max-connections allows",
    "open_files": "is near its limit of open files",
    "loop_lag": "is overloaded",
}


class TurnedAway(Refusal):
    def __init__(self, cause: str) -> None:
        super().__init__("unavailable", f"this node {_CAUSES[cause]}: connect again shortly")
        # Spread out, so that those refused together do not come back together.
        self.retry_seconds = random.randint(1, 5)


def open_file_limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


class Intake:
    def __init__(self, settings: Settings) -> None:
        self.draining = False
        self._settings = settings
        self._late_ticks = 0
        self._worst_lag_seconds = 0.0
        self._overloaded_until = 0.0

    @property
    def state(self) -> State:
        if self.draining:
            return "draining"
        return "overloaded" if time.monotonic() < self._overloaded_until else "serving"

    def admit(self, descriptor: int, connections: int) -> None:
        if cause := self._objection(descriptor, connections):
            REFUSALS.labels(cause).inc()
            refusal = TurnedAway(cause)
            if not self.draining:
                self._overloaded_until = time.monotonic() + refusal.retry_seconds
            raise refusal

    def _objection(self, descriptor: int, connections: int) -> str | None:
        if self.draining:
            return "draining"
        if (most := self._settings.max_connections) and connections >= most:
            return "max_connections"
        # The kernel hands out the lowest free descriptor, so its number counts all that is open.
        limit = open_file_limit()
        if descriptor >= limit - min(_SPARE_FILES, limit // 4):
            return "open_files"
        return "loop_lag" if self._late_ticks >= _LATE_TICKS else None

    def take_worst_lag_seconds(self) -> float:
        worst, self._worst_lag_seconds = self._worst_lag_seconds, 0.0
        return worst

    async def watch_loop(self) -> None:
        while True:
            due_at = time.monotonic() + _TICK_SECONDS
            await asyncio.sleep(_TICK_SECONDS)
            lag = max(0.0, time.monotonic() - due_at)
            LOOP_LAG.observe(lag)
            self._worst_lag_seconds = max(self._worst_lag_seconds, lag)
            self._late_ticks = self._late_ticks + 1 if lag > self._settings.max_lag_seconds else 0
