import gc

import pytest

from ...support.metrics import measure
from ...support.site import until


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_collection_is_timed(site):
    def paused_seconds():
        return measure(site.url, "feedline_gc_pause_seconds_sum", generation="2")

    async def has_grown():
        return await paused_seconds() > before

    before = await paused_seconds()
    gc.collect()
    await until(has_grown)
