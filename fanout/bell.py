"""Keeps the bell ringing. Every node offers to, and each step is taken by whichever gets there first."""

import asyncio
from collections.abc import Callable
from functools import partial

from ..content import announcements, audiences, bell, notifications
from ..content.announcements import Step
from ..store.alarm import Alarm
from ..store.database import Database
from ..store.writer import Writer

# Commits wake it. This finds steps that have come due, and commits that it was not told of.
_POLL_SECONDS = 0.5
# A post is delivered first, and those that follow close behind share its step.
_GATHER_SECONDS = 0.1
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
        self._alarm = Alarm()

    def wake(self) -> None:
        self._alarm.ring()

    async def run(self) -> None:
        while True:
            while await self._ring():
                await asyncio.sleep(_REST_SECONDS)
            await self._alarm.wait(_POLL_SECONDS)
            await asyncio.sleep(_GATHER_SECONDS)

    async def tend(self, kept_days: int) -> None:
        """Drops old notifications, and makes those that are due in case no node is running."""
        before = self._now() - kept_days * 24 * 3600 * 10**6
        while await self._database.write(partial(notifications.prune, before=before)):
            await asyncio.sleep(_REST_SECONDS)
        await self._database.write(partial(announcements.prune, before=before))
        while await self._ring():
            await asyncio.sleep(_REST_SECONDS)

    async def _ring(self) -> bool:
        """False if nothing was due. News is taken before every step, so it waits for no large audience."""
        if has_news := await self._database.read(bell.has_news):
            await self._writer.submit(bell.take_news, self._window_seconds)
        if steps := await self._database.read(announcements.next_steps, self._now()):
            for step in steps:
                await self._add_engaged(step)
            await self._writer.submit(announcements.take_steps, steps)
        return has_news or bool(steps)

    async def _add_engaged(self, step: Step) -> None:
        for start in range(0, len(step.personalized), _PERSONALIZED_A_READ):
            some = step.personalized[start : start + _PERSONALIZED_A_READ]
            step.people.extend(await self._database.read(audiences.engaged, some, step.author, self._now()))
            await asyncio.sleep(0)

    def _now(self) -> int:
        return int(self._clock() * 1e6)
