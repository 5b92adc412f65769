"""Runs each job once per cluster in each period, on whichever node takes its lease."""

import asyncio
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


class Job(NamedTuple):
    name: str
    # From the end of one run to the start of the next.
    every_seconds: float
    run: Callable[[], Awaitable[object]]


async def keep_schedule(database: Database, job: Job, lease_seconds: float = _LEASE_SECONDS) -> None:
    name = f"job:{job.name}"
    while True:
        hold = partial(leases.hold, name=name, holder=secrets.token_hex(8))
        if await database.write(partial(hold, seconds=lease_seconds)):
            running = asyncio.ensure_future(job.run())
            try:
                while not (await asyncio.wait([running], timeout=lease_seconds / 3))[0]:
                    if not await database.write(partial(hold, seconds=lease_seconds)):
                        break
                else:
                    RUNS.labels(job.name, "failed" if running.exception() else "done").inc()
                    running.result()
                    # The lease now stands for the wait, so a restart does not bring the next run forward.
                    await database.write(partial(hold, seconds=job.every_seconds))
            finally:
                running.cancel()
        await asyncio.sleep(
            max(0, await database.read(leases.seconds_left, name)) + random.uniform(0.005, 0.02)
        )
