"""Runs each job once per cluster in each period, on whichever node takes its lease."""

import asyncio
import itertools
import random
import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from prometheus_client import Counter

from ..store import leases
from ..store.database import Database

RUNS = Counter("feedline_job_runs", "Runs of scheduled jobs.", ["job", "result"])

# A job whose node dies, or which fails, is begun again this much later. So it must be safe to repeat.
_LEASE_SECONDS = 10
# The note on a lease that stands for the time between two runs.
_WAITING = "waiting"


class Job(NamedTuple):
    name: str
    # From the end of one run to the start of the next.
    every_seconds: float
    run: Callable[[], Awaitable[object]]

    @property
    def lease(self) -> str:
        return f"job:{self.name}"


async def keep_schedule(database: Database, job: Job, lease_seconds: float = _LEASE_SECONDS) -> None:
    while True:
        await _try_to_run(database, job, lease_seconds)
        await asyncio.sleep(
            max(0, await database.read(leases.seconds_left, job.lease)) + random.uniform(0.005, 0.02)
        )


async def run_now(
    database: Database, job: Job, on_busy: Callable[[], object], lease_seconds: float = _LEASE_SECONDS
) -> None:
    """Cuts short the wait between runs, but never runs beside another. The next period starts afterwards."""
    for tries in itertools.count():
        if await _try_to_run(database, job, lease_seconds, early=True):
            return
        if not tries:
            on_busy()
        await asyncio.sleep(0.05)


async def _try_to_run(database: Database, job: Job, lease_seconds: float, *, early: bool = False) -> bool:
    """False if the lease is another's, or was lost on the way."""
    hold = partial(leases.hold, name=job.lease, holder=secrets.token_hex(8))
    if not await database.write(partial(hold, seconds=lease_seconds, or_noted=_WAITING if early else None)):
        return False
    running = asyncio.ensure_future(_runs(job, 0 if early else lease_seconds / 4))
    try:
        while not (await asyncio.wait([running], timeout=lease_seconds / 3))[0]:
            if not await database.write(partial(hold, seconds=lease_seconds)):
                return False
    finally:
        running.cancel()
    running.result()
    # The lease now stands for the wait, so a restart does not bring the next run forward.
    await database.write(partial(hold, seconds=job.every_seconds, note=_WAITING))
    return True


async def _runs(job: Job, turn_seconds: float) -> None:
    """A frequent job runs several times in a turn, or taking its lease would cost more than its work."""
    loop = asyncio.get_running_loop()
    last_start = loop.time() + turn_seconds - job.every_seconds
    while True:
        with RUNS.labels(job.name, "failed").count_exceptions():
            await job.run()
        RUNS.labels(job.name, "done").inc()
        if loop.time() >= last_start:
            return
        await asyncio.sleep(job.every_seconds)
