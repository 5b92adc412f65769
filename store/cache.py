"""A bounded cache in a node's memory, whose entries are dropped when what they hold changes."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Generic, TypeVar

from prometheus_client import Counter

from .batcher import Batcher

Key = TypeVar("Key")
Value = TypeVar("Value")

LOOKUPS = Counter("feedline_cache_lookups", "Lookups in a cache.", ["cache", "result"])


class Lru(OrderedDict[Key, Value]):
    """Of bounded size, with the least lately used first. A value must keep its size while it is here."""

    def __init__(self, size_of: Callable[[Value], int], max_size: int) -> None:
        super().__init__()
        self._size_of = size_of
        self._max_size = max_size
        self._size = 0

    def keep(self, key: Key, value: Value) -> None:
        self.drop(key)
        self[key] = value
        self._size += self._size_of(value)
        while self._size > self._max_size:
            self._size -= self._size_of(self.popitem(last=False)[1])

    def drop(self, key: Key) -> None:
        if key in self:
            self._size -= self._size_of(self.pop(key))

    def clear(self) -> None:
        super().clear()
        self._size = 0


class Cache(Generic[Key, Value]):
    """Misses are loaded in batches, and each once, however many callers want it.

    `load` gives a value, which is not None, for every key.
    """

    def __init__(
        self,
        name: str,
        load: Callable[[list[Key]], Awaitable[Mapping[Key, Value]]],
        size_of: Callable[[Value], int],
        max_bytes: int,
    ) -> None:
        self._load = load
        self._entries: Lru[Key, Value] = Lru(size_of, max_bytes)
        self._loading: dict[Key, asyncio.Future[Value]] = {}
        self._misses: Batcher[Key, Value] = Batcher(f"load {name}", self._load_batch, 1_000)
        self._hit, self._miss = LOOKUPS.labels(name, "hit"), LOOKUPS.labels(name, "miss")

    async def get(self, key: Key) -> Value:
        if (value := self._entries.get(key)) is None:
            return (await self.get_many([key]))[key]
        self._entries.move_to_end(key)
        self._hit.inc()
        return value

    async def get_many(self, keys: Iterable[Key]) -> dict[Key, Value]:
        found: dict[Key, Value] = {}
        missing: dict[Key, asyncio.Future[Value]] = {}
        for key in keys:
            if (value := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
                found[key] = value
            else:
                if key not in self._loading:
                    self._loading[key] = self._misses.submit(key)
                missing[key] = self._loading[key]

        self._hit.inc(len(found))
        if missing:
            self._miss.inc(len(missing))
            # Others may be waiting for the same loads, so this caller's end must not cancel them.
            values = await asyncio.shield(asyncio.gather(*missing.values()))
            found.update(zip(missing, values, strict=True))
        return found

    def drop(self, key: Key) -> None:
        # A load under way may have read the old value, and is not kept or joined.
        self._loading.pop(key, None)
        self._entries.drop(key)

    def clear(self) -> None:
        self._loading.clear()
        self._entries.clear()

    async def _load_batch(self, keys: list[Key]) -> list[Value]:
        awaited = {key: self._loading.get(key) for key in keys}
        values: Mapping[Key, Value] = {}
        try:
            values = await self._load(list(awaited))
        finally:
            for key, load in awaited.items():
                if load is not None and self._loading.get(key) is load:
                    self.drop(key)
                    if key in values:
                        self._entries.keep(key, values[key])
        return [values[key] for key in keys]
