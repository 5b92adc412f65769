"""Clients for the benchmarks."""

import asyncio
import sys
import time
from collections import Counter, defaultdict

_REQUESTS_AT_ONCE = 64
_DELIVERY_SECONDS = 30


async def for_each(work, items):
    """A bounded number at a time."""
    turns = asyncio.Semaphore(_REQUESTS_AT_ONCE)

    async def one(item):
        async with turns:
            return await work(item)

    return dict(zip(items, await asyncio.gather(*map(one, items)), strict=True))


class Audience:
    """Sockets that are all due the same posts."""

    def __init__(self):
        self._sockets, self._tasks = [], []
        self._arrivals = Counter()
        self._landed = defaultdict(asyncio.get_running_loop().create_future)

    async def add(self, client, channel):
        subscription, ids = client.subscribe(channel), []
        self._sockets.append(ids)
        self._tasks.append(asyncio.create_task(self._listen(subscription, ids)))
        await asyncio.wait_for(subscription.connected.wait(), _DELIVERY_SECONDS)

    async def _listen(self, subscription, ids):
        async for event in subscription:
            if event.type == "counts":
                continue
            ids.append(post := event.data["id"] if event.type.endswith(".created") else event.type)
            self._arrivals[post] += 1
            if self._arrivals[post] == len(self._sockets):
                self._landed[post].set_result(time.perf_counter())

    async def landed(self, post):
        """When the last socket got it."""
        return await asyncio.wait_for(self._landed[post], _DELIVERY_SECONDS)

    def check(self, posts):
        """Ends the run unless each socket got exactly these, in order."""
        for task in self._tasks:
            task.cancel()
        if any(ids != sorted(posts, key=int) for ids in self._sockets):
            sys.exit("FAILED: a socket did not get exactly its posts, in order")
