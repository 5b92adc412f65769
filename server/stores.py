"""Opens the database that the settings name, for a node or for a command that needs no node."""

import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from ..protocol.errors import SetupError
from ..store import settings as stored
from ..store.database import Database, Unavailable
from ..store.opening import NAME_THE_STORE, open_database
from ..store.writer import Writer
from . import data_dir
from .settings import Settings


@asynccontextmanager
async def open_store(settings: Settings, *, create: bool = True) -> AsyncGenerator[Database]:
    """Work on existing data must not `create`, or with a mistyped name it would succeed on none."""
    place = settings.database_place
    if not create and isinstance(place, Path):
        _require_file(place)
    database = await open_database(data_dir.prepared(place), create=create)
    try:
        await store_threshold(database, settings)
        yield database
    finally:
        await database.close()


def _require_file(path: Path) -> None:
    try:
        path.stat()
    except OSError as error:
        raise SetupError(f"there is no database at {path} ({error.strerror}): {NAME_THE_STORE}") from None


async def store_threshold(database: Database, settings: Settings) -> None:
    if (threshold := settings.celebrity_threshold) is not None:
        await database.write(partial(stored.set_celebrity_threshold, followers=threshold))


@asynccontextmanager
async def open_for_writing(
    settings: Settings, work: str, *, create: bool = True
) -> AsyncGenerator[tuple[Database, Writer]]:
    """For a command that writes beside any running nodes. `work` names it in the message of a failure."""
    async with open_store(settings, create=create) as database:
        # A running server finds these commits in the log by itself.
        writer = Writer(database, time.time, on_logged=lambda head: None)
        try:
            yield database, writer
        except Unavailable as error:
            cause = str(error.cause).partition("\n")[0]
            raise SetupError(f"the database failed ({cause}): run the {work} again to finish") from error
        finally:
            await writer.idle()
