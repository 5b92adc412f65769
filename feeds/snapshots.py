"""Caches for orders that take work to make: the top of a ranked listing, or the outline of a thread."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, NamedTuple

from prometheus_client import Counter
from sqlalchemy import Connection

from ..protocol.position import Position
from ..store.batcher import Batcher
from ..store.cache import LOOKUPS, Key, Lru, Value
from ..store.database import Database
from .memory import Memory
from .reading import Reading

BUILDS = Counter("feedline_snapshot_builds", "Listings and outlines built from the database.", ["cache"])

_MAX_ENTRIES, _MAX_BYTES = 500, 32 << 20
# An entry may use a tenth of the time on rebuilds, and save up this much. One that has spent most of
# its savings is hot: it is served as it is, and rebuilt in the background as often as it can afford.
_SHARE, _MAX_CREDIT_SECONDS, _HOT_BELOW_SECONDS = 0.1, 0.25, 0.1


class _Built(NamedTuple, Generic[Value]):
    value: Value
    position: Position
    stamp: object


class _Entry(Generic[Value]):
    def __init__(self, rebuilds: Batcher[None, _Built[Value]]) -> None:
        self.rebuilds = rebuilds
        self.built: _Built[Value] | None = None
        self.refreshing: asyncio.Future[Any] | None = None
        self._credit, self._credit_at = _MAX_CREDIT_SECONDS, time.monotonic()

    def credit(self, spent_seconds: float = 0) -> float:
        now = time.monotonic()
        saved = min(_MAX_CREDIT_SECONDS, self._credit + _SHARE * (now - self._credit_at))
        # One slow build, as from a cold disk, does not make an entry hot.
        self._credit, self._credit_at = saved - min(spent_seconds, _HOT_BELOW_SECONDS), now
        return self._credit


class Snapshots(Generic[Key, Value]):
    """However many ask at once, an entry is built once."""

    def __init__(
        self,
        name: str,
        database: Database,
        memory: Memory,
        build: Callable[[Connection, Key], Value],
        size_of: Callable[[Value], int],
    ) -> None:
        self._database = database
        self._memory = memory
        self._build = build
        least = _MAX_BYTES // _MAX_ENTRIES
        self._entries: Lru[Key, _Entry[Value]] = Lru(
            lambda entry: max(least, size_of(entry.built.value)) if entry.built else least, _MAX_BYTES
        )
        self._builds = BUILDS.labels(name)
        self._hit, self._miss = LOOKUPS.labels(name, "hit"), LOOKUPS.labels(name, "miss")

    async def get(self, reading: Reading, key: Key, source: str, *, fresh: bool = False) -> Value:
        """It goes out of date when `source` changes. If it is served so, the reading's position says that."""
        entry = self._entry(key, source)
        built = entry.built
        if built and built.stamp is self._memory.stamp(source):
            self._hit.inc()
            return built.value

        if built and not (reading.current and (fresh or entry.credit() >= _HOT_BELOW_SECONDS)):
            self._hit.inc()
            if (
                reading.current
                and entry.credit() > 0
                and (entry.refreshing is None or entry.refreshing.done())
            ):
                entry.refreshing = asyncio.gather(entry.rebuilds.submit(None), return_exceptions=True)
        else:
            self._miss.inc()
            built = await entry.rebuilds.submit(None)
        reading.position = min(reading.position, built.position)
        return built.value

    def _entry(self, key: Key, source: str) -> _Entry[Value]:
        if entry := self._entries.get(key):
            self._entries.move_to_end(key)
            return entry
        entry = _Entry[Value](Batcher("build a snapshot", partial(self._rebuild, key, source), 100_000))
        self._entries.keep(key, entry)
        return entry

    async def _rebuild(self, key: Key, source: str, calls: list[None]) -> list[_Built[Value]]:
        entry = self._entry(key, source)
        position, stamp = self._memory.position, self._memory.stamp(source)
        if entry.built is None or entry.built.stamp is not stamp:
            began = time.monotonic()
            built = _Built(await self._database.read(self._build, key), position, stamp)
            entry.credit(time.monotonic() - began)
            self._builds.inc()
            self._entries.drop(key)
            entry.built = built
            self._entries.keep(key, entry)
        return [entry.built] * len(calls)
