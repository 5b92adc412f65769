"""Each schedule here stands for a node."""

import asyncio
import itertools
import time
from functools import partial

import pytest
from feedline.server.background import Background
from feedline.server.scheduler import Job, keep_schedule
from feedline.server.settings import Settings
from feedline.store.opening import open_database

from ..support.site import until

LEASE_SECONDS = 0.6


@pytest.fixture(params=["sqlite", "postgres"])
def deployment(request):
    return request.param


@pytest.fixture
async def schedule(backing, tmp_path, stack):
    database = await open_database(Settings(data_dir=tmp_path, **backing).database_place)
    stack.push_async_callback(database.close)

    def start(every_seconds, run):
        node = Background()
        stack.push_async_callback(node.stop)
        node.start("job", partial(keep_schedule, database, Job("test", every_seconds, run), LEASE_SECONDS))
        return node

    return start


async def test_a_job_runs_once_a_period_however_many_nodes_there_are(schedule):
    times = []

    async def run():
        times.append(time.monotonic())

    for _ in range(4):
        schedule(0.1, run)
    await until(lambda: len(times) >= 4)
    assert all(later - earlier > 0.095 for earlier, later in itertools.pairwise(times))


async def test_a_long_job_keeps_its_lease_and_another_node_takes_over_when_its_own_ends(schedule):
    begun = []

    async def run(number):
        begun.append(number)
        await asyncio.Event().wait()

    nodes = [schedule(60, partial(run, number)) for number in range(2)]
    (first,) = await until(lambda: begun)
    await asyncio.sleep(1.5 * LEASE_SECONDS)
    assert begun == [first]
    await nodes[first].stop()
    await until(lambda: begun == [first, 1 - first])


async def test_a_job_that_fails_is_tried_again_before_its_period_is_up(schedule, caplog):
    tries = []

    async def run():
        tries.append(None)
        if len(tries) == 1:
            raise ValueError("the first try")

    schedule(60, run)
    await until(lambda: len(tries) == 2)
    assert "the first try" in caplog.text
