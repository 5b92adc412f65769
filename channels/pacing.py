"""Shares the loop between a long round of delivery and the requests whose events make up the next."""

import asyncio
import time

_FLOOD_EVENTS = 50
_SLICE_SECONDS, _FLOOD_SLICE_SECONDS = 0.01, 0.15
# A request takes several turns of the loop, and should not wait out a slice for each.
_TURNS, _FLOOD_TURNS = 2, 4
# Of a round's length. At a node's limit, taking events in costs about as much as sending them.
_REST = 0.8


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
        if self._flood and (length := time.monotonic() - self._began_at) > _SLICE_SECONDS:
            await asyncio.sleep(min(_REST * length, _FLOOD_SLICE_SECONDS))
