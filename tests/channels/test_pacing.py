"""A long round of delivery and the rest of the loop's work both get on. The clock is the test's own."""

import asyncio
from itertools import groupby
from types import SimpleNamespace

import pytest
from feedline.channels.hub import Hub
from feedline.protocol.position import Position
from feedline.store.log import Event


@pytest.fixture
def work(monkeypatch):
    """Notes each piece of work in `work.done`, and moves the clock on by what it costs."""

    def work(name, milliseconds):
        work.done.append(name)
        work.now += milliseconds / 1e3

    work.done, work.now = [], 0
    for module in "hub", "pacing":
        clock = SimpleNamespace(monotonic=lambda: work.now, time=lambda: work.now)
        monkeypatch.setattr(f"feedline.channels.{module}.time", clock)
    return work


class Member:
    due = None

    def __init__(self, work):
        self.work = work

    def flush(self):
        self.due = None
        self.work("flush", 0.2)


async def turns_in_a_round(work, members, events):
    """Beside requests that never stop coming."""
    hub = Hub(Position(0, 0), lambda route: None)
    for _ in range(members):
        hub.join(Member(work), ["app:room"])

    async def serve():
        while True:
            work("request", 10)
            await asyncio.sleep(0)

    serving = asyncio.create_task(serve())
    due = tuple(Event(seq, 0, "message", ["app:room"]) for seq in range(1, events + 1))
    await hub.deliver([(due, ["app:room"])], due[-1].position)
    serving.cancel()
    return [(name, len(list(run))) for name, run in groupby(work.done)]


async def test_a_long_round_keeps_pausing_for_requests(work):
    assert await turns_in_a_round(work, 192, 1) == [("flush", 64), ("request", 2)] * 2 + [("flush", 64)]


async def test_in_a_flood_a_round_runs_unbroken_and_then_gives_way_for_a_while(work):
    flushed, (name, _) = await turns_in_a_round(work, 384, 500)
    assert (flushed, name) == (("flush", 384), "request")


async def test_even_in_a_flood_a_huge_round_pauses_and_a_short_one_does_not_rest(work):
    assert (await turns_in_a_round(work, 1_000, 500))[:3] == [("flush", 768), ("request", 4), ("flush", 232)]
    work.done.clear()
    assert await turns_in_a_round(work, 10, 500) == [("flush", 10)]
