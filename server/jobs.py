"""The schedule: every job that runs once per cluster."""

import asyncio
from collections.abc import Callable
from functools import partial

from ..channels import watchers
from ..content import past_scores
from ..fanout.purges import Purges
from ..fanout.webhooks import Webhook
from ..store import leases, log
from ..store.database import Database
from .scheduler import Job
from .settings import Settings


def jobs_of(
    database: Database, settings: Settings, clock: Callable[[], float], purge_hook: Webhook | None
) -> list[Job]:
    retention = settings.retention_seconds
    jobs = [Job("retention", min(60, retention / 4), partial(_apply_retention, database, clock, retention))]
    if purge_hook:
        jobs.append(Job("purges", 0.5, Purges(database, purge_hook).send_due))
    return jobs


async def _apply_retention(database: Database, clock: Callable[[], float], retention_seconds: float) -> None:
    for prune, kept_seconds in (log.prune, retention_seconds), (past_scores.prune, past_scores.KEPT_SECONDS):
        # Short transactions, so that writers get their turn between them.
        while await database.write(partial(prune, before=int((clock() - kept_seconds) * 1e6))):
            await asyncio.sleep(0.01)
    await database.write(leases.drop_expired)
    await database.write(watchers.sweep)
