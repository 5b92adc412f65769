"""The schedule: every job that runs once per cluster. `feedline job NAME` runs one by hand."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..channels import watchers
from ..content import past_scores, ring_search, traces
from ..content.media.library import Library
from ..content.recount import Plausible, Recount
from ..fanout import indexing
from ..fanout.bell import Bell
from ..fanout.gate import PublishGate
from ..fanout.purges import Purges
from ..fanout.pushes import Pushes
from ..fanout.webhooks import Webhook
from ..store import leases, log
from ..store.database import Database
from ..store.writer import Writer
from .media import library_of
from .scheduler import Job
from .settings import Settings

_DAY_SECONDS = 24 * 3600


class Upkeep(NamedTuple):
    jobs: dict[str, Job]
    # Jobs tend these, and a node has other uses for them.
    bell: Bell
    library: Library


def upkeep_of(database: Database, writer: Writer, settings: Settings, clock: Callable[[], float]) -> Upkeep:
    retention = settings.retention_seconds
    plausible = Plausible(settings.max_daily_views, settings.max_daily_views_of_post)
    bell = Bell(database, writer, clock, settings.bell_window_seconds)
    library = library_of(database, writer, settings, clock)
    jobs = [
        Job("retention", min(60, retention / 4), partial(_apply_retention, database, clock, retention)),
        Job("deletions", 10, partial(traces.finish_all, database, writer)),
        Job("media", 10, library.tidy),
        Job("search", 0.5, partial(indexing.catch_up, database)),
        Job("bell", 600, partial(bell.tend, settings.notification_days)),
        Job(
            "views",
            _DAY_SECONDS,
            Recount(database, writer, clock, plausible, settings.view_retention_days).run,
        ),
        Job("rings", _DAY_SECONDS, partial(ring_search.search, database, writer, clock)),
    ]
    if settings.push_url:
        push_hook = Webhook(settings.push_url, settings.webhook_secret)
        jobs.append(Job("pushes", 0.25, Pushes(database, push_hook, clock).send_due))
    if settings.purge_url:
        purge_hook = Webhook(settings.purge_url, settings.webhook_secret)
        jobs.append(Job("purges", 0.5, Purges(database, purge_hook).send_due))
    if settings.gate_url:
        gate = PublishGate(database, writer, Webhook(settings.gate_url, settings.webhook_secret), clock)
        jobs.append(Job("gate", 0.1, gate.ask_about_due))
    return Upkeep({job.name: job for job in jobs}, bell, library)


async def _apply_retention(database: Database, clock: Callable[[], float], retention_seconds: float) -> None:
    for prune, kept_seconds in (log.prune, retention_seconds), (past_scores.prune, past_scores.KEPT_SECONDS):
        # Short transactions, so that writers get their turn between them.
        while await database.write(partial(prune, before=int((clock() - kept_seconds) * 1e6))):
            await asyncio.sleep(0.01)
    await database.write(leases.drop_expired)
    await database.write(watchers.sweep)
