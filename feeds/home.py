"""The tops of the listings that make up a home: the cached timeline, and the other sources' newest."""

import asyncio
from contextlib import suppress

from ..channels.tail import Tail
from ..content.listings import Newest
from ..fanout.timelines import Timelines
from ..store.redis.client import RedisDown
from .memory import Memory
from .reading import Reading

# The relay is usually a millisecond or two behind. If it is much more, it is quicker to do without.
_RELAY_SECONDS = 0.05
# For posts that are hidden, or are the newest of several sources.
_SPARE_SOURCES = 10


async def leading_tops(memory: Memory, sources: list[str], limit: int) -> list[Newest]:
    """Of the sources that posted last, which are usually enough for a page of `limit`."""
    floor = 0
    if len(sources) > (count := limit + _SPARE_SOURCES):
        latest = await memory.latest.get_many(sources)
        floor = sorted(latest.values())[-count - 1]
        sources = [source for source, post in latest.items() if post > floor]
    # The rest have nothing above the floor.
    return [Newest((), floor), *(await memory.tops.get_many(sources)).values()]


class CachedHomes:
    def __init__(self, memory: Memory, timelines: Timelines, tail: Tail) -> None:
        """`tail` is that of homes: what it has heard from Redis has reached the timelines too."""
        self._memory = memory
        self._timelines = timelines
        self._tail = tail

    async def tops(self, reading: Reading, user: str, limit: int) -> list[Newest]:
        """Empty if the timeline cannot be relied on."""
        # A demotion that the list of celebrities knows of must have reached the timeline too, or the
        # author's posts would be in neither. So the list comes first, and then how new it may be.
        _, pulled = await self._memory.homes.get(user)
        await reading.viewer()
        needed = self._memory.position

        with suppress(TimeoutError, RedisDown):
            if reading.current:
                if self._tail.path != "redis":
                    return []
                if self._tail.hub.position < needed:
                    async with asyncio.timeout(_RELAY_SECONDS):
                        await self._tail.hub.reach(needed.seq)
            timeline = await self._timelines.read(user)
            if timeline is None:
                return []
            if timeline.through and timeline.through < needed:
                if reading.current:
                    return []
                # With no database to top it up from, the page says how far it is complete.
                reading.position = min(reading.position, timeline.through)

            return [timeline.newest, *await leading_tops(self._memory, pulled, limit)]
        return []
