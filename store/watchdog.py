"""Tells a database that has frozen from one that is busy, so that callers need not wait out a timeout."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager

from .database import Unavailable

_SLOW_SECONDS = 0.5
# Silence is counted in ticks, so that a pause of this process is not blamed on the database.
_TICK_SECONDS = 0.1
_SILENT_TICKS = 25


class Watchdog:
    """While calls wait and none ends, it knocks. If even that gets no answer, the database is silent."""

    def __init__(self, knock: Callable[[], Awaitable[None]], on_silent: Callable[[], None]) -> None:
        """`knock` returns on any answer, a refusal too. `on_silent` must end the calls under way."""
        self._knock = knock
        self._on_silent = on_silent
        self._silent = False
        self._waiting = 0
        self._answers = 0
        self._task: asyncio.Task[None] | None = None

    def require_answering(self) -> None:
        if self._silent:
            raise Unavailable("it does not answer")

    @contextmanager
    def watching(self) -> Generator[None]:
        self.require_answering()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._watch(), name="watch the database")
        self._waiting += 1
        try:
            yield
            self._answers += 1
        finally:
            self._waiting -= 1

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _watch(self) -> None:
        while self._waiting or self._silent:
            answers = self._answers
            await asyncio.sleep(_SLOW_SECONDS)
            if self._silent or (self._waiting and self._answers == answers):
                self._silent = not await self._is_answering() and self._answers == answers
                if self._silent:
                    self._on_silent()

    async def _is_answering(self) -> bool:
        knock = asyncio.ensure_future(self._knock())
        try:
            # A database that is merely slow to connect to must not stay shut out.
            for _ in range(_SILENT_TICKS * (2 if self._silent else 1)):
                if (await asyncio.wait([knock], timeout=_TICK_SECONDS))[0]:
                    return True
            return False
        finally:
            knock.cancel()
