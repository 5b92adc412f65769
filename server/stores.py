"""Opens the database that the settings name, for a node or for a command that needs no node."""

import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from functools import partial

from ..protocol.errors import SetupError
from ..store import settings as stored
from ..store.database import Database, Unavailable
from ..store.opening import open_database
from ..store.writer import Writer
from . import data_dir
from .settings import Settings


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncGenerator[Database]:
    database = await open_database(data_dir.prepared(settings.database_place))
    try:
        await store_threshold(database, settings)
        yield database
    finally:
        await database.close()


async def store_threshold(database: Database, settings: Settings) -> None:
    if (threshold := settings.celebrity_threshold) is not None:
        await database.write(partial(stored.set_celebrity_threshold, followers=threshold))


@asynccontextmanager
async def open_for_writing(settings: Settings, work: str) -> AsyncGenerator[tuple[Database, Writer]]:
    """For a command that writes beside any running nodes. `work` names it in the message of a failure."""
    async with open_store(settings) as database:
        # A running server finds these commits in the log by itself.
        writer = Writer(database, time.time, on_logged=lambda head: None)
        try:
            yield database, writer
        except Unavailable as error:
            cause = str(error.cause).partition("\n")[0]
            raise SetupError(f"the database failed ({cause}): run the {work} again to finish") from error
        finally:
            await writer.idle()
