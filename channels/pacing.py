"""Shares the loop between a long round of delivery and the requests whose events make up the next."""

import asyncio
import time

_SLICE_SECONDS, _FLOOD_SLICE_SECONDS = 0.01, 0.15
_FLOOD_EVENTS = 100
# A request takes several turns of the loop, and should not wait out a slice for each.
_TURNS, _FLOOD_TURNS = 2, 4
_NAP_SECONDS = 0.004
_MAX_REST_SECONDS = 0.15


class Pace:
    """A round goes in slices, so that nobody waits long for it. But in a flood of writes each pause would be
    as long as a slice, and an event would wait out two such rounds. So then the two take turns: a round runs
    nearly unbroken, and the writes that it held up are let through before the next."""

    def __init__(self, events: int) -> None:
        self._flood = events >= _FLOOD_EVENTS
        self._slice_seconds = _FLOOD_SLICE_SECONDS if self._flood else _SLICE_SECONDS
        self._began_at = time.monotonic()
        self.pause_at = self._began_at + self._slice_seconds

    async def pause(self) -> None:
        for _ in range(_FLOOD_TURNS if self._flood else _TURNS):
            await asyncio.sleep(0)
        self.pause_at = time.monotonic() + self._slice_seconds

    async def rest(self) -> None:
        """After a round in a flood, until a nap ends on time, which shows that no work is left over."""
        ended_at = time.monotonic()
        if not self._flood or (length := ended_at - self._began_at) < _SLICE_SECONDS:
            return
        # The loop has not looked at its clock during the round, and would end a nap at once.
        await self.pause()
        while (slept_at := time.monotonic()) < ended_at + min(1.5 * length, _MAX_REST_SECONDS):
            await asyncio.sleep(_NAP_SECONDS)
            if time.monotonic() - slept_at < 2 * _NAP_SECONDS:
                return
