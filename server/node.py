"""Wires a node together, and takes it apart again."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from ..channels.hub import Hub
from ..channels.streams import Streams
from ..channels.tail import Tail
from ..feeds.cursors import Cursors
from ..feeds.pages import Pages
from ..sessions.access.tokens import Tokens
from ..sessions.registry import Registry
from ..sessions.session import Host
from ..store import log
from ..store import settings as stored
from ..store.database import Database
from ..store.opening import open_database
from ..store.writer import Writer
from . import data_dir, jobs
from .api.call import Services
from .settings import Settings


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncGenerator[Database]:
    database = await open_database(data_dir.prepared(settings.database_place))
    try:
        if settings.celebrity_threshold is not None:
            await database.write(
                partial(stored.set_celebrity_threshold, followers=settings.celebrity_threshold)
            )
        yield database
    finally:
        await database.close()


@asynccontextmanager
async def open_node(
    settings: Settings, *, clock: Callable[[], float] = time.time, more_secrets: Sequence[str] = ()
) -> AsyncGenerator[Services]:
    tokens = Tokens([data_dir.secret_of(settings), *more_secrets], public=settings.public)
    async with AsyncExitStack() as stack:
        stack.enter_context(data_dir.sole_server(data_dir.prepared(settings.database_place)))
        database = await stack.enter_async_context(open_store(settings))

        hub = Hub(await database.read(log.read_head))
        tail = Tail(database, hub, on_restore=lambda: registry.close_all("the database was restored"))
        writer = Writer(database, clock, on_logged=tail.wake)
        stack.push_async_callback(writer.idle)
        streams = Streams(database, hub, on_behind=tail.wake)
        registry = Registry(Host(streams, tokens, settings.heartbeat_seconds, settings.patience_seconds))
        pages = Pages(database, Cursors(await database.read(stored.cursor_key)))

        background: dict[str, Callable[[], Awaitable[None]]] = {
            "delivery": tail.run,
            "heartbeats": registry.keep_time,
            "retention": partial(jobs.keep_log_pruned, database, clock, settings.retention_seconds),
        }
        for name, work in background.items():
            stack.push_async_callback(_stop, asyncio.create_task(jobs.supervise(name, work), name=name))
        stack.callback(registry.close_all, "the server is stopping")
        yield Services(settings, clock, database, writer, tokens, pages, registry)


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
