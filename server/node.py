"""Wires a node together, and takes it apart again."""

import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial

from ..channels.hub import Hub
from ..channels.inbox import Inbox
from ..channels.lanes import Lane, Lanes
from ..channels.redis_link import RedisLink
from ..channels.streams import Streams
from ..channels.tail import Tail
from ..channels.watchers import Watchers
from ..fanout.bell import Bell
from ..fanout.counts import keep_counted
from ..fanout.pings import Pings
from ..fanout.probe import Probe
from ..fanout.relay import Relay
from ..fanout.timelines import Timelines
from ..feeds.cursors import Cursors
from ..feeds.history import History
from ..feeds.home import CachedHomes
from ..feeds.memory import Memory
from ..feeds.notifications import Notifications
from ..feeds.pages import Pages
from ..feeds.people import People
from ..feeds.search import Search
from ..feeds.standing import Standing
from ..feeds.threads import Threads
from ..protocol.position import Position
from ..sessions.access.origins import Origins
from ..sessions.registry import Registry
from ..sessions.session import Host
from ..store import log
from ..store import settings as stored
from ..store.database import Database
from ..store.opening import open_database
from ..store.redis.client import Redis
from ..store.redis.url import RedisUrl
from ..store.writer import Writer
from . import data_dir
from .access import open_guard, start_guard
from .api.call import Services
from .background import Background
from .jobs import jobs_of
from .media import Images, library_of
from .membership import Membership
from .ops.console import Console
from .ops.intake import Intake
from .scheduler import keep_schedule
from .settings import Settings


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncGenerator[Database]:
    database = await open_database(data_dir.prepared(settings.database_place))
    try:
        await _store_threshold(database, settings)
        yield database
    finally:
        await database.close()


async def _store_threshold(database: Database, settings: Settings) -> None:
    if (threshold := settings.celebrity_threshold) is not None:
        await database.write(partial(stored.set_celebrity_threshold, followers=threshold))


@asynccontextmanager
async def open_node(
    settings: Settings, *, clock: Callable[[], float] = time.time, more_secrets: Sequence[str] = ()
) -> AsyncGenerator[Services]:
    secrets = data_dir.accepted_secrets(settings)
    redis = Redis(RedisUrl.parse(settings.redis)) if settings.redis else None

    # Calls upward, from parts that are made before those whom they call.

    def on_commit(head: Position | None) -> None:
        """A commit on any node; or with None, a change in who relays or listens."""
        if head:
            memory.heard_of(head)
            for part in *tails, *relays:
                part.wake()
        else:
            membership.wake()
            for relay in relays:
                relay.mark_soon()

    def on_own_commit(head: Position) -> None:
        on_commit(head)
        if link:
            link.announce(head)

    def on_emptied(route: str) -> None:
        if link:
            link.emptied(route)

    def on_restore() -> None:
        for tail in tails:
            tail.doubt()

    def on_lost() -> None:
        registry.close_all("the database was restored")
        if link:
            link.restart()

    def hold(held: Sequence[Lane]) -> None:
        for relay in relays:
            relay.hold(held)

    async with AsyncExitStack() as stack:
        stack.enter_context(data_dir.sole_server(data_dir.prepared(settings.database_place)))
        # A node that is refused must not have changed the threshold of those that run.
        database = await stack.enter_async_context(open_store(replace(settings, celebrity_threshold=None)))
        if redis:
            stack.push_async_callback(redis.close)
        writer = Writer(database, clock, on_own_commit)
        images = Images(library_of(database, writer, settings, clock), settings)
        jobs = jobs_of(database, writer, settings, clock)
        cluster_id = await database.read(stored.cluster_id)
        lanes = Lanes(cluster_id, settings.lanes)
        membership = Membership(database, settings, secrets, cluster_id, redis, lanes)
        await membership.join()
        await _store_threshold(database, settings)

        head = await database.read(log.read_head)
        memory = Memory(database, head, on_restore)
        new_tail = partial(Tail, database, on_lost=on_lost)
        if redis:
            inboxes = Inbox(lanes.shared), Inbox(lanes.all)
            shared = new_tail(Hub(head, on_emptied), inboxes[0], with_followers=False)
            homes = new_tail(Hub(head, on_emptied), inboxes[1], with_followers=True)
            tails = [shared, homes]
            link = RedisLink(redis, database, lanes, list(zip(tails, inboxes, strict=True)), on_commit)
            relays = [Relay(database, redis, lanes, for_followers=kind) for kind in (False, True)]
            cached_homes = CachedHomes(memory, Timelines(database, redis, lanes), homes)
        else:
            shared = homes = new_tail(Hub(head, on_emptied), None, with_followers=True)
            tails, link, relays, cached_homes = [shared], None, list[Relay](), None

        streams = Streams(database, shared, homes, link)
        guard = await open_guard(settings, [*secrets, *more_secrets], database, writer, streams, membership)
        intake = Intake(settings)
        registry = Registry(
            Host(streams, writer, guard, settings.heartbeat_seconds, settings.patience_seconds), intake.admit
        )
        cursors = Cursors(await database.read(stored.cursor_key), clock)
        pages = Pages(database, memory, cursors, cached_homes, clock)
        threads = Threads(database, memory, cursors, clock)
        pings = Pings(writer, secrets[0], settings.view_window_seconds, settings.video_view_seconds)
        probe = Probe(writer, streams, settings.probe_seconds)
        console = Console(
            settings, database, membership, registry, intake, [tail.hub for tail in tails], probe
        )

        background = Background()
        try:
            if link:
                background.start("the link to Redis", link.run)
            for tail in tails:
                background.start("delivery", tail.run)
            for relay in relays:
                background.start("the relay", relay.run)
            background.start("membership", partial(membership.run, link, hold))
            background.start("the page cache", memory.keep_current)
            background.start("counting", partial(keep_counted, database, writer, clock))
            background.start("view pings", pings.run)
            background.start("counting watchers", Watchers(database, shared.hub, membership.id).run)
            background.start("heartbeats", registry.keep_time)
            background.start("the probe", probe.run)
            console.start(background)
            start_guard(guard, background)
            if settings.role != "sessions":
                background.start("the bell", Bell(database, writer, clock, settings.bell_window_seconds).run)
            for job in jobs if settings.role != "sessions" else ():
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
                images,
                History(database, threads, cursors),
                People(database, cursors),
                Notifications(database, cursors),
                Standing(database, cursors),
                registry,
                probe,
                console,
            )
        finally:
            registry.close_all("the server is stopping")
            await pings.close()
            await writer.idle()
            await background.stop()
            await membership.leave(link)
