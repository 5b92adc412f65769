"""Shares the loop between a long round of delivery and the requests whose events make up the next."""

import asyncio
import time

_MIN_SLICE_SECONDS, _MAX_SLICE_SECONDS = 0.01, 0.1
# A request takes several turns of the loop, and should not wait out a slice for each.
_TURNS_BETWEEN_SLICES = 5
_NAP_SECONDS = 0.004


class Pacer:
    """A round goes in slices, so that nobody waits long for it. But in a flood of writes each pause would be
    as long as a slice, and an event would wait out two such rounds. So then the two take turns: a round runs
    nearly unbroken, and the writes that it held up are let through before the next."""

    def __init__(self) -> None:
        self._slice_seconds = _MIN_SLICE_SECONDS
        self._began_at = self.pause_at = 0.0

    def begin(self) -> None:
        self._began_at = time.monotonic()
        self.pause_at = self._began_at + self._slice_seconds

    async def pause(self) -> None:
        for _ in range(_TURNS_BETWEEN_SLICES):
            await asyncio.sleep(0)
        self.pause_at = time.monotonic() + self._slice_seconds

    async def end(self) -> None:
        ended_at = time.monotonic()
        if (length := ended_at - self._began_at) > _MIN_SLICE_SECONDS:
            await self.pause()
            await _lull(before=ended_at + min(length, _MAX_SLICE_SECONDS) * 1.5)
        backlog_seconds = time.monotonic() - ended_at
        self._slice_seconds = min(max(_MIN_SLICE_SECONDS, 2 * backlog_seconds), _MAX_SLICE_SECONDS)


async def _lull(before: float) -> None:
    """Waits for a nap to end on time, which shows that the loop has nothing left over."""
    while (slept_at := time.monotonic()) < before:
        await asyncio.sleep(_NAP_SECONDS)
        if time.monotonic() - slept_at < 2 * _NAP_SECONDS:
            return
