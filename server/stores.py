"""Opens the database that the settings name, for a node or for a command that needs no node."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from functools import partial

from ..store import settings as stored
from ..store.database import Database
from ..store.opening import open_database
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
