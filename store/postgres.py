"""The shared database, through asyncpg."""

import asyncio
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Concatenate
from weakref import WeakSet

import asyncpg
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.util import greenlet_spawn

from .database import P, T, Unavailable
from .watchdog import Watchdog

_SETTINGS = {
    "application_name": "feedline",
    # A node that freezes in mid-commit holds the head of the log, and so all writers, for this long.
    "idle_in_transaction_session_timeout": "4s",
    "lock_timeout": "5s",
    # At a stricter level, a writer that has waited for the head of the log would fail on getting it.
    "default_transaction_isolation": "read committed",
    # Our queries are short; compiling one takes longer than running it.
    "jit": "off",
    # Each has an index. A scan that was chosen while a table was small would be kept as the table grew.
    "enable_seqscan": "off",
}
# With `off`, a crash loses commits that were acknowledged. Any other level is the operator's to choose.
_COMMIT_TO_DISK = (
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)
# Connection faults, lost transactions, exhausted resources, lock timeouts, shutdowns, I/O errors.
_PASSING_STATES = ("08", "25", "40", "53", "55", "57", "58")
_LOCK_TIMED_OUT = "55P03"
# A node that freezes half way through sending a statement is not idle, so no timeout ends it.
_EVICT_FROZEN = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE application_name = 'feedline' AND datname = current_database() AND backend_xid IS NOT NULL"
    " AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '4 seconds'"
)
_CONNECT_SECONDS = 5
_STATEMENT_SECONDS = 30


class Postgres:
    def __init__(self, url: str, *, patient: bool = False) -> None:
        """If it is `patient`, a statement may take any time."""
        self._url = url
        self._statement_seconds = None if patient else _STATEMENT_SECONDS
        self._connections: WeakSet[Any] = WeakSet()
        self._spare: Any = None
        self._watchdog = Watchdog(self._knock, self._hang_up)
        self._readers = self._engine(pool_size=8, isolation_level="AUTOCOMMIT", pool_reset_on_return=None)
        self._writers = self._engine(pool_size=4)

    def _engine(self, **options: Any) -> AsyncEngine:
        return create_async_engine(
            "postgresql+asyncpg://",
            async_creator=self._connect,
            max_overflow=0,
            # Taken in turn, none idles for so long that a proxy drops it.
            pool_use_lifo=False,
            pool_timeout=_STATEMENT_SECONDS,
            # Parameters hold users' text, which does not belong in an error log.
            hide_parameters=True,
            **options,
        )

    async def _connect(self) -> Any:
        self._watchdog.require_answering()
        # asyncpg reads the URL itself, so libpq's options, such as sslmode, work.
        try:
            connection: Any = await asyncpg.connect(
                self._url,
                server_settings=_SETTINGS,
                timeout=_CONNECT_SECONDS,
                command_timeout=self._statement_seconds,
            )
            self._connections.add(connection)
            await connection.execute(_COMMIT_TO_DISK)
        except (asyncpg.PostgresError, asyncpg.InterfaceError, ValueError) as error:
            raise Unavailable(error) from error
        if (encoding := connection.get_settings().server_encoding) != "UTF8":
            connection.terminate()
            raise Unavailable(f"its encoding is {encoding}: create it with ENCODING 'UTF8'")
        return connection

    async def _knock(self) -> None:
        """On a connection of its own, which waits for no lock and no pool. It is kept open, so that it shares
        the fate of the others if they die silently, as when a standby takes over."""
        connection, self._spare = self._spare, None
        try:
            with suppress(
                asyncpg.PostgresError,
                asyncpg.InterfaceError,
                asyncpg.InternalClientError,
                OSError,
                ValueError,
            ):
                connection = connection or await asyncpg.connect(self._url, server_settings=_SETTINGS)
                await connection.execute("SELECT")
                connection, self._spare = None, connection
        finally:
            if connection:
                connection.terminate()

    def _hang_up(self) -> None:
        for connection in list(self._connections):
            connection.terminate()

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(
            self._readers.sync_engine.connect, lambda connection: query(connection, *args, **kwargs)
        )

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Tries twice where the first try surely did nothing, and the second may do better."""
        committing = False

        def worked(connection: Connection) -> T:
            nonlocal committing
            result, committing = work(connection), True
            return result

        try:
            return await self._run(self._writers.sync_engine.begin, worked)
        except Unavailable as error:
            if getattr(error.cause, "sqlstate", None) == _LOCK_TIMED_OUT:
                await self.read(lambda connection: connection.execute(_EVICT_FROZEN))
            # A restart of the server must not fail the first write after it.
            elif committing or not getattr(error.__cause__, "connection_invalidated", False):
                raise
        return await self._run(self._writers.sync_engine.begin, work)

    async def _run(
        self, connect: Callable[[], AbstractContextManager[Connection]], work: Callable[[Connection], T]
    ) -> T:
        """In one greenlet. SQLAlchemy's own async connection would start three, and a task."""

        def connected() -> T:
            with connect() as connection:
                return work(connection)

        with self._watchdog.watching(), _failures_as_unavailable():
            return await greenlet_spawn(connected)

    async def close(self) -> None:
        await self._watchdog.stop()
        if self._spare:
            self._spare.terminate()
        await asyncio.gather(self._readers.dispose(), self._writers.dispose())


@contextmanager
def _failures_as_unavailable() -> Generator[None]:
    try:
        yield
    except DBAPIError as error:
        state: str = getattr(error.orig, "sqlstate", None) or ""
        if error.connection_invalidated or state.startswith(_PASSING_STATES):
            raise Unavailable(error.orig) from error
        raise
    except (OSError, PoolTimeout, asyncpg.InternalClientError) as error:
        raise Unavailable(error) from error
