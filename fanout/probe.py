"""A standing probe: an event that is committed, relayed and delivered like any other."""

import asyncio
import random
import time
from contextlib import suppress

from prometheus_client import Histogram

from ..channels.batch import Batch
from ..channels.streams import Streams
from ..channels.tail import Path, Tail
from ..protocol.names import HOME, Channel
from ..store.database import Unavailable
from ..store.log import Event
from ..store.transaction import Transaction
from ..store.writer import Writer

LATENCY = Histogram("feedline_probe_seconds", "From asking to commit a probe to its delivery on this node.")

_ROUTE = "probe"


def _log_probes(transaction: Transaction, requests: list[None]) -> list[Event]:
    return [transaction.log("note", [_ROUTE], b"{}") for _ in requests]


class Probe:
    def __init__(self, writer: Writer, streams: Streams, every_seconds: float) -> None:
        self.due: Batch | None = None
        self._writer = writer
        self._streams = streams
        # Homes wait for every lane, so what reaches their hub has proved them all.
        self._tail: Tail = streams.tail_of(Channel.parse(HOME))
        self._every_seconds = every_seconds
        self._seen_at = -float("inf")
        self._seen_by: Path = "log"

    @property
    def age_seconds(self) -> float:
        return time.monotonic() - self._seen_at

    @property
    def is_fresh(self) -> bool:
        return self.age_seconds < 2 * self._every_seconds + 2

    @property
    def path(self) -> Path:
        """Redis only if the last probe came that way, and it is still in use."""
        return self._seen_by if self._tail.path == "redis" else "log"

    def flush(self) -> None:
        self.due, self._seen_at, self._seen_by = None, time.monotonic(), self._tail.path

    def show(self, state: Batch) -> None:
        """Its route has no state."""

    async def run(self) -> None:
        """Any node's probe serves all, so the cluster sends about one in each period, however large it is."""
        await self._streams.listen(self._tail, [_ROUTE], None)
        self._tail.hub.join(self, [_ROUTE])
        while True:
            due_seconds = self._every_seconds * random.uniform(0.9, 1)
            if self.age_seconds > due_seconds or (self._tail.path, self._seen_by) == ("redis", "log"):
                with suppress(Unavailable), LATENCY.time():
                    await self._tail.hub.reach((await self._writer.submit(_log_probes, None)).seq)
            # A change of path most often follows a probe closely, at start-up.
            await asyncio.sleep(min(max(0.05, self.age_seconds / 4), 0.5) if self.is_fresh else 0.05)
