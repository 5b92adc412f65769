import subprocess
import sys

import pytest

# In a process of its own, since the settings are the whole interpreter's.
PROGRAM = """
import asyncio, gc, sys, weakref
from feedline.server import collector

class Cycle:
    def __init__(self):
        self.itself = self

async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)

async def pass_young_collections():
    for _ in range(5):
        young = weakref.ref(Cycle())
        await until(lambda: young() is None)

async def main():
    collector._YOUNG_SECONDS = collector._WEIGH_SECONDS = 0.01
    collector._FILLING_BLOCKS = sys.getallocatedblocks() + 50_000
    collector._FILLING_BYTES = collector.resident_bytes() + 50_000_000
    collector.keep_pauses_short()

    held = Cycle()
    await pass_young_collections()
    old, held = weakref.ref(held), None
    await pass_young_collections()
    assert old() is not None, "a steady heap was walked"

    growth = GROWTH
    await until(lambda: old() is None)

asyncio.run(main())
"""


@pytest.mark.parametrize("growth", ["[[] for _ in range(100_000)]", "b'x' * 100_000_000"])
def test_young_cycles_go_soon_and_old_ones_when_the_heap_grows(growth):
    subprocess.run([sys.executable, "-c", PROGRAM.replace("GROWTH", growth)], check=True, timeout=60)
