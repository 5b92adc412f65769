"""How long Python's collector of cycles stops the node."""

import asyncio
import gc
import time
from collections import deque

from prometheus_client import Histogram

PAUSES = Histogram(
    "feedline_gc_pause_seconds",
    "Collections of cyclic garbage, during which nothing else runs.",
    ["generation"],
    buckets=(0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2),
)


async def watch_collector() -> None:
    # A collection may begin while a metric's lock is held, so the callback must not touch one.
    pauses, began = deque[tuple[int, float]](maxlen=1_000), 0.0

    def note(phase: str, details: dict[str, int]) -> None:
        nonlocal began
        if phase == "start":
            began = time.perf_counter()
        else:
            pauses.append((details["generation"], time.perf_counter() - began))

    gc.callbacks.append(note)
    try:
        while True:
            await asyncio.sleep(0.5)
            while pauses:
                generation, seconds = pauses.popleft()
                PAUSES.labels(generation).observe(seconds)
    finally:
        gc.callbacks.remove(note)
