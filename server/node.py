"""Wires a node together, and takes it apart again."""

import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..channels.lanes import Lanes
from ..fanout.counts import keep_counted
from ..fanout.pings import Pings
from ..fanout.probe import Probe
from ..feeds.cursors import Cursors
from ..feeds.history import History
from ..feeds.notifications import Notifications
from ..feeds.pages import Pages
from ..feeds.people import People
from ..feeds.reputations import Reputations
from ..feeds.search import Search
from ..feeds.threads import Threads
from ..sessions.access.origins import Origins
from ..sessions.registry import Registry
from ..sessions.session import Host
from ..store import log
from ..store import settings as stored
from ..store.redis.client import Redis
from ..store.redis.url import RedisUrl
from ..store.writer import Writer
from . import data_dir
from .access import open_guard, start_guard
from .api.call import Services
from .background import Background
from .delivery import Delivery
from .jobs import upkeep_of
from .media import Images
from .membership import Membership
from .ops.console import Console
from .ops.intake import Intake
from .scheduler import keep_schedule
from .settings import Settings
from .stores import open_store, store_threshold


@asynccontextmanager
async def open_node(
    settings: Settings, *, clock: Callable[[], float] = time.time, more_secrets: Sequence[str] = ()
) -> AsyncGenerator[Services]:
    secrets = data_dir.accepted_secrets(settings)
    redis = Redis(RedisUrl.parse(settings.redis)) if settings.redis else None

    async with AsyncExitStack() as stack:
        stack.enter_context(data_dir.sole_server(data_dir.prepared(settings.database_place)))
        # A node that is refused must not have changed the threshold of those that run.
        database = await stack.enter_async_context(open_store(replace(settings, celebrity_threshold=None)))
        if redis:
            stack.push_async_callback(redis.close)
        writer = Writer(database, clock, lambda head: delivery.on_own_commit(head))
        jobs, bell, library = upkeep_of(database, writer, settings, clock)
        cluster_id = await database.read(stored.cluster_id)
        # Redis keeps keys apart by database number, but not channels, and a copy of a database has its id.
        lanes = Lanes(
            f"{cluster_id}/{redis.url.db}" if redis and redis.url.db else cluster_id, settings.lanes
        )
        membership = Membership(database, settings, secrets, cluster_id, redis, lanes)
        await membership.join()
        await store_threshold(database, settings)

        head, sole = await database.read(log.read_head), isinstance(settings.database_place, Path)
        delivery = Delivery(database, redis, lanes, membership, head, sole=sole)
        delivery.on_commit = bell.wake
        memory, streams = delivery.memory, delivery.streams
        guard = await open_guard(settings, [*secrets, *more_secrets], database, writer, streams, membership)
        intake = Intake(settings)
        registry = Registry(
            Host(streams, writer, guard, settings.heartbeat_seconds, settings.patience_seconds), intake.admit
        )
        delivery.on_restored = partial(registry.close_all, "the database was restored")
        cursors = Cursors(await database.read(stored.cursor_key), clock)
        pages = Pages(database, memory, cursors, delivery.cached_homes, clock)
        threads = Threads(database, memory, cursors, clock)
        pings = Pings(writer, secrets[0], settings.view_window_seconds, settings.video_view_seconds)
        probe = Probe(writer, streams, settings.probe_seconds)
        console = Console(settings, database, membership, registry, intake, delivery.hubs, probe)

        background = Background()
        try:
            delivery.start(background)
            background.start("counting", partial(keep_counted, database, writer, clock))
            background.start("view pings", pings.run)
            background.start("heartbeats", registry.keep_time)
            background.start("the probe", probe.run)
            console.start(background)
            start_guard(guard, background)
            if settings.role != "sessions":
                background.start("the bell", bell.run)
                for job in jobs.values():
                    background.start(job.name, partial(keep_schedule, database, job))
            yield Services(
                settings,
                clock,
                database,
                writer,
                guard,
                Origins(settings.allow_origin, settings.public_url),
                pages,
                Search(database, memory, cursors),
                threads,
                pings,
                Images(library, settings),
                History(database, threads, cursors),
                People(database, cursors),
                Notifications(database, cursors),
                Reputations(database, cursors),
                registry,
                probe,
                console,
            )
        finally:
            registry.close_all("the server is stopping")
            await pings.close()
            await writer.idle()
            await background.stop()
            await membership.leave(delivery.link)
