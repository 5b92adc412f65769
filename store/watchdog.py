"""Tells a database that has frozen from one that is busy, so that callers need not wait out a timeout."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager

from .database import Unavailable

_BETWEEN_KNOCKS_SECONDS = 0.5
# Silence is counted in ticks, so that a pause of this process is not blamed on the database.
_TICK_SECONDS = 0.1
_SILENT_TICKS = 25


class Watchdog:
    """From the first call on, it keeps knocking. While a knock goes unanswered, the database is silent."""

    def __init__(self, knock: Callable[[], Awaitable[None]], on_silent: Callable[[], None]) -> None:
        """`knock` returns on any answer, a refusal too. `on_silent` must end the calls under way."""
        self._knock = knock
        self._on_silent = on_silent
        self._silent = False
        self._task: asyncio.Task[None] | None = None

    def require_answering(self) -> None:
        if self._silent:
            raise Unavailable("it does not answer")

    @contextmanager
    def watching(self) -> Generator[None]:
        self.require_answering()
        if self._task is None:
            self._task = asyncio.create_task(self._watch(), name="watch the database")
        yield
        self._silent = False

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _watch(self) -> None:
        ticks = _SILENT_TICKS
        while True:
            self._silent = not await self._is_answering(ticks)
            if self._silent:
                self._on_silent()
            # The next knock must connect first, and a database that is slow at that must not stay shut out.
            ticks = _SILENT_TICKS * (2 if self._silent else 1)
            await asyncio.sleep(_BETWEEN_KNOCKS_SECONDS)

    async def _is_answering(self, ticks: int) -> bool:
        knock = asyncio.ensure_future(self._knock())
        try:
            for _ in range(ticks):
                if (await asyncio.wait([knock], timeout=_TICK_SECONDS))[0]:
                    return True
            return False
        finally:
            knock.cancel()
            await asyncio.wait([knock])
