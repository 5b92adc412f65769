"""Opens the database that a URL names, with its schema up to date."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError

from ..protocol.errors import SetupError
from .database import Database, Unavailable
from .migrations import VERSION_TABLE, migrate
from .sqlite import Sqlite

NAME_THE_STORE = "give the server's --data-dir or --database"


async def open_database(
    place: Path | str,
    on_migrated: Callable[[str | None, str | None], None] = lambda before, after: None,
    *,
    create: bool = True,
) -> Database:
    """`place` is a SQLite file or a PostgreSQL URL. Without `create`, it must have Feedline's tables."""
    # A URL may hold a password, so it is not repeated.
    name = place if isinstance(place, Path) else "the PostgreSQL database"
    try:
        database = Sqlite(place) if isinstance(place, Path) else _postgres(place, patient=True)
        try:
            if not (create or await database.read(_has_tables)):
                raise SetupError(f"{name} has no tables of Feedline's: {NAME_THE_STORE}")
            on_migrated(*await database.write(migrate))
        except BaseException:
            await database.close()
            raise
        if isinstance(place, str):
            # A migration of a large table may take any time, but no later statement may.
            await database.close()
            database = _postgres(place, patient=False)
    except Unavailable as error:
        raise SetupError(f"cannot open {name}: {_first_line(error.cause)}") from error
    except DBAPIError as error:
        raise SetupError(f"cannot open {name}: {_first_line(error.orig)}") from error
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"cannot open {name}: {_first_line(error)}") from error
    return database


def _has_tables(connection: Connection) -> bool:
    return inspect(connection).has_table(VERSION_TABLE)


def _postgres(url: str, *, patient: bool) -> Database:
    # Its drivers take a fifth of the time that a command needs to start.
    from .postgres import Postgres

    return Postgres(url, patient=patient)


def _first_line(cause: object) -> str:
    return str(cause).partition("\n")[0] or "it did not answer"
