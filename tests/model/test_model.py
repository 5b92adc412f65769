"""Random histories, with crashes, checked against a plain model of who should hold what.

For a longer search: MODEL_SEEDS=4 MODEL_STEPS=300 pytest tests/model
A seed fixes the actions. Those of one step race, so a failure may take a few runs to repeat.
planted.py shows that it catches faults of delivery.

Left to their own tests: the signed-out, `can`, limits, retention and `reset`, archives, CDN purges,
ranking but for `top`, and what operators do to nodes and connections.
"""

import itertools
import os

import pytest

from ..support.redis import Redis
from . import images, jobs, upheavals
from .actions import SENTINELS
from .nodes import Gate, Nodes
from .world import World

SEEDS = int(os.environ.get("MODEL_SEEDS", 0))
STEPS = int(os.environ.get("MODEL_STEPS", 300))
STEPS_BETWEEN_CHECKS = 15
DEPLOYMENTS = os.environ.get("TEST_DEPLOYMENTS", "sqlite cluster").split()
# A deployment, a seed and a number of steps. A run with an odd seed has a publish gate.
QUICK = [("sqlite", 0, 30), ("postgres", 4, 15), ("cluster", 2, 60), ("cluster", 1, 30)]
LONG = [(each, seed, STEPS) for seed in range(SEEDS) for each in ("cluster", "sqlite", "postgres")]
RUNS = LONG or [run for run in QUICK if run[0] in DEPLOYMENTS]


@pytest.mark.timeout(300 + 3 * STEPS * bool(SEEDS))
@pytest.mark.parametrize(("deployment", "seed", "steps"), RUNS)
async def test_every_client_holds_what_the_model_says(
    deployment, seed, steps, request, tmp_path, stack, aiohttp_server
):
    gate = Gate() if seed % 2 else None
    nodes = await Nodes.start(
        tmp_path,
        stack,
        database=(deployment != "sqlite" and request.getfixturevalue("postgres").new_database()) or None,
        redis=stack.enter_context(Redis(tmp_path)) if deployment == "cluster" else None,
        gate_url=gate and str((await aiohttp_server(gate.app)).make_url("/")),
    )
    world = await World.open(nodes, gate, seed)
    at_rest = itertools.cycle([upheavals.crash_node, upheavals.erase, upheavals.crash_redis])
    in_the_midst = itertools.cycle([None, upheavals.revoke, upheavals.suspend, jobs.collude])

    await world.play([images.upload] * 2)
    for step in range(1, steps + 1):
        await world.play(world.some_actions(world.pick([1, 3, 8, 16])))
        if step % STEPS_BETWEEN_CHECKS == STEPS_BETWEEN_CHECKS // 2 and (upheaval := next(in_the_midst)):
            await upheaval(world)
        if step % STEPS_BETWEEN_CHECKS == 0 or step == steps:
            await world.play(SENTINELS)
            await jobs.run_daily(world)
            await world.check()
            if step < steps:
                await next(at_rest)(world)
    assert not nodes.faults()
