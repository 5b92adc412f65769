"""The embedded database.

Statements run on the event loop. They take microseconds, and in a thread each row would wait for
the GIL behind a busy flush. Only the two real waits, for the write lock and for the disk, are
handed to a thread.
"""

import asyncio
import fcntl
import sqlite3
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import Concatenate

from sqlalchemy import URL, Connection, create_engine
from sqlalchemy.exc import OperationalError

from ..protocol.errors import SetupError
from .database import ERASED, P, T, Unavailable

_PRAGMAS = (
    "journal_mode = WAL",
    # NORMAL can lose acknowledged commits when the power fails.
    "synchronous = FULL",
    # On macOS a plain fsync leaves the data in the drive's cache.
    "fullfsync = ON",
    # Deleted text is overwritten, not left in free pages.
    "secure_delete = ON",
    "cache_size = -32000",
    "journal_size_limit = 67108864",
)
# The first with RETURNING.
_OLDEST_VERSION = 3, 35
# Deletions within this time share one checkpoint.
_SCRUB_SECONDS = 0.5


class Sqlite:
    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            raise SetupError(f"this Python has SQLite {sqlite3.sqlite_version}: Feedline needs 3.35 or later")
        path.touch(mode=0o600)
        self._path = path
        self._scrubbing: asyncio.Task[None] | None = None
        # Parameters hold users' text, which does not belong in an error log.
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), isolation_level="AUTOCOMMIT", hide_parameters=True
        )
        self._one_write_at_a_time = asyncio.Lock()
        # Before 3.51.3, two connections that write or checkpoint at once can corrupt a WAL database.
        # This lock keeps a server and an import apart for the whole commit, checkpoint included.
        self._turn = path.with_name(path.name + ".write-lock").open("a")
        fcntl.flock(self._turn, fcntl.LOCK_EX)
        try:
            self._writer, self._reader = self._connect(), self._connect()
        finally:
            fcntl.flock(self._turn, fcntl.LOCK_UN)

    def _connect(self) -> Connection:
        connection = self._engine.connect()
        for pragma in _PRAGMAS:
            connection.exec_driver_sql(f"PRAGMA {pragma}")
        return connection

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with _failures_as_unavailable():
            return query(self._reader, *args, **kwargs)

    async def write(self, work: Callable[[Connection], T]) -> T:
        # A thread cannot be cancelled, so a write that has begun is left to finish.
        return await asyncio.shield(self._write(work))

    async def _write(self, work: Callable[[Connection], T]) -> T:
        async with self._our_turn():
            driver = self._writer.connection
            try:
                with _failures_as_unavailable():
                    self._writer.exec_driver_sql("BEGIN IMMEDIATE")
                    result = work(self._writer)
                    await asyncio.to_thread(driver.commit)
            finally:
                driver.rollback()
            if self._writer.info.pop(ERASED, False) and not self._scrubbing:
                self._scrubbing = asyncio.create_task(self._scrub(), name="scrub")
            return result

    async def _scrub(self) -> None:
        """Old pages stay in the WAL until it is reused, which on a quiet server can take weeks."""
        while self._scrubbing:
            await asyncio.sleep(_SCRUB_SECONDS)
            async with self._our_turn():
                if await asyncio.to_thread(_empty_wal, self._path):
                    self._scrubbing = None

    @asynccontextmanager
    async def _our_turn(self) -> AsyncGenerator[None]:
        async with self._one_write_at_a_time:
            try:
                fcntl.flock(self._turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                await asyncio.to_thread(fcntl.flock, self._turn, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._turn, fcntl.LOCK_UN)

    async def close(self) -> None:
        async with self._one_write_at_a_time:
            # The last connection to close empties the WAL itself.
            if self._scrubbing:
                self._scrubbing.cancel()
            self._reader.close()
            self._writer.close()
            self._engine.dispose()
            self._turn.close()


def _empty_wal(path: Path) -> bool:
    """Gives up at once if a reader, such as a backup, is in the way: writers are waiting."""
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path, timeout=0)) as connection:
        connection.execute("PRAGMA fullfsync = ON")
        busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy
    return False


@contextmanager
def _failures_as_unavailable() -> Generator[None]:
    try:
        yield
    except (OperationalError, sqlite3.OperationalError) as error:
        cause = getattr(error, "orig", error)
        # Python gives the same class to a fault of the statement itself, which no retry will cure.
        if getattr(cause, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR:
            raise
        raise Unavailable(cause) from error
