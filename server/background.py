"""A node's long-running tasks. Each has a name, and is started again if it fails."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from ..store.database import Unavailable

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 0.5


class Background:
    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []

    def start(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        self._tasks.append(asyncio.create_task(_supervise(name, work), name=name))

    async def stop(self) -> None:
        # A library that is cancelled in mid-call may turn that into an error of its own.
        while running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running, timeout=0.1)


async def _supervise(name: str, work: Callable[[], Awaitable[None]]) -> None:
    loop = asyncio.get_running_loop()
    quiet_until = 0.0
    while True:
        try:
            await work()
        except Unavailable as error:
            if loop.time() > quiet_until:
                logger.warning("%s waits for the database: %s", name, error.cause)
                quiet_until = loop.time() + 60
        except Exception:
            logger.exception("%s failed, and starts again", name)
        await asyncio.sleep(_RESTART_SECONDS)
