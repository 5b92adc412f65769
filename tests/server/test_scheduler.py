"""Each schedule here stands for a node."""

import asyncio
import itertools
import time
from functools import partial

import pytest
from feedline.server.background import Background
from feedline.server.scheduler import Job, keep_schedule, run_now
from feedline.server.settings import Settings
from feedline.store import leases
from feedline.store.opening import open_database

from ..support.nodes import complaint, run_feedline
from ..support.site import until

LEASE_SECONDS = 0.6


@pytest.fixture(params=["sqlite", "postgres"])
def deployment(request):
    return request.param


@pytest.fixture
async def database(backing, tmp_path, stack):
    database = await open_database(Settings(data_dir=tmp_path, **backing).database_place)
    stack.push_async_callback(database.close)
    return database


@pytest.fixture
def schedule(database, stack):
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


async def test_a_run_by_hand_waits_for_a_run_but_not_for_the_period(schedule, database):
    steps, may_end = [], asyncio.Event()

    async def run(who):
        steps.append(f"{who} began")
        await may_end.wait()
        steps.append(f"{who} ended")

    schedule(60, partial(run, "node"))
    await until(lambda: steps)
    await asyncio.wait_for(run_now(database, Job("test", 60, partial(run, "hand")), may_end.set), 20)
    assert steps == ["node began", "node ended", "hand began", "hand ended"]


async def test_the_command_runs_a_job_and_names_those_that_there_are(database, tmp_path, backing_flags):
    await database.write(partial(leases.hold, name="stale", holder="x", seconds=-5))
    job = partial(asyncio.to_thread, run_feedline, "job", "--data-dir", tmp_path, *backing_flags)
    assert await database.read(leases.seconds_left, "stale") < 0
    assert (await job("retention")).stdout == "Ran retention.\n"
    assert await database.read(leases.seconds_left, "stale") == 0
    assert "retention" in complaint(await job("retension"))
