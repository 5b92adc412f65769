"""Keeps the bell ringing. Every node offers to, and each step is taken by whichever gets there first."""

import asyncio
from collections.abc import Callable
from functools import partial

from ..content import announcements, audiences, bell, notifications
from ..content.announcements import FOLLOWERS_A_STEP, Announcement, Step
from ..store.database import Database
from ..store.writer import Writer

_POLL_SECONDS = 0.1
# Between steps, so that requests and deliveries get their turn.
_REST_SECONDS = 0.01
# Each of them may have a month of votes to look through.
_PERSONALIZED_A_READ = 50


class Bell:
    def __init__(
        self, database: Database, writer: Writer, clock: Callable[[], float], window_seconds: float
    ) -> None:
        self._database = database
        self._writer = writer
        self._clock = clock
        self._window_seconds = window_seconds

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_REST_SECONDS if await self._ring() else _POLL_SECONDS)

    async def tend(self, kept_days: int) -> None:
        """Drops old notifications, and makes those that are due in case no node is running."""
        before = self._now() - kept_days * 24 * 3600 * 10**6
        while await self._database.write(partial(notifications.prune, before=before)):
            await asyncio.sleep(_REST_SECONDS)
        while await self._ring():
            await asyncio.sleep(_REST_SECONDS)

    async def _ring(self) -> bool:
        """False if nothing was due. News is taken before every step, so it waits for no large audience."""
        if has_news := await self._database.read(bell.has_news):
            await self._writer.submit(bell.take_news, self._window_seconds)
        steps: list[Step] = []
        looked_at = 0
        for announcement, author in await self._database.read(announcements.due, self._now()):
            step, count = await self._next_step(announcement, author)
            steps.append(step)
            if (looked_at := looked_at + count) >= FOLLOWERS_A_STEP:
                break
        if steps:
            await self._writer.submit(announcements.take_steps, steps)
        return has_news or bool(steps)

    async def _next_step(self, announcement: Announcement, author: str | None) -> tuple[Step, int]:
        """Also tells how many followers it looked at. No writer waits for this search."""
        if author is None:
            return Step(announcement, [], None, 0), 0
        read, audience = self._database.read, (announcement.source, announcement.published)
        found = await read(audiences.followers, *audience, announcement.told_through, FOLLOWERS_A_STEP + 1)
        followers = found[:FOLLOWERS_A_STEP]

        people = [name for name, notify in followers if notify == "all"]
        choosy = [name for name, notify in followers if notify == "personalized"]
        for start in range(0, len(choosy), _PERSONALIZED_A_READ):
            people += await read(
                audiences.engaged, choosy[start : start + _PERSONALIZED_A_READ], author, self._now()
            )
            await asyncio.sleep(0)

        stopped_at = followers[-1][0] if found[FOLLOWERS_A_STEP:] else None
        remaining = announcement.remaining - len(followers)
        if stopped_at and not announcement.told_through:
            remaining = await read(audiences.count, *audience, stopped_at)
        return Step(announcement, people, stopped_at, remaining), len(followers)

    def _now(self) -> int:
        return int(self._clock() * 1e6)
