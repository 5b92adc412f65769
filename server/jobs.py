"""A node's background work."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from ..store import log
from ..store.database import Database, Unavailable

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 1


async def supervise(name: str, work: Callable[[], Awaitable[None]]) -> None:
    """Runs work that should never end, and starts it again if it fails."""
    while True:
        try:
            await work()
        except Unavailable as error:
            logger.warning("%s waits for the database: %s", name, error.cause)
        except Exception:
            logger.exception("%s failed, and starts again", name)
        await asyncio.sleep(_RESTART_SECONDS)


async def keep_log_pruned(database: Database, clock: Callable[[], float], retention_seconds: float) -> None:
    while True:
        await asyncio.sleep(min(60, retention_seconds / 4))
        before = int((clock() - retention_seconds) * 1e6)
        # Short transactions, so that writers get their turn between them.
        while await database.write(partial(log.prune, before=before)):
            await asyncio.sleep(0.01)
