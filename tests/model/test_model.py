"""Random histories, checked against a plain model of who should hold what.

For a longer search: MODEL_SEEDS=50 MODEL_STEPS=400 pytest tests/model
A seed fixes the actions. Those of one step race, so a failure may take a few runs to repeat.
"""

import os

import pytest

from . import discussion  # noqa: F401 (registers its actions)
from .actions import SENTINELS, WEIGHTS
from .world import World

SEEDS = int(os.environ.get("MODEL_SEEDS", 2))
STEPS = int(os.environ.get("MODEL_STEPS", 80))
STEPS_BETWEEN_CHECKS = 20


@pytest.mark.parametrize("deployment", ["sqlite", "postgres", "cluster"])
@pytest.mark.timeout(60 + STEPS)
@pytest.mark.parametrize("seed", range(SEEDS))
async def test_every_client_holds_what_the_model_says(start_site, seed):
    # With five people, authors keep crossing this threshold. Clients resume from heartbeats too.
    site = await start_site(celebrity_threshold=2, heartbeat_seconds=0.1)
    world = await World.open(site, seed)

    for step in range(1, STEPS + 1):
        at_once = world.pick([1, 1, 3, 8])
        await world.play(world.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=at_once))
        if step % STEPS_BETWEEN_CHECKS == 0 or step == STEPS:
            await world.play(SENTINELS)
            await world.check()
