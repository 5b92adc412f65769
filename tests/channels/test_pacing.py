"""A long round of delivery and the rest of the loop's work both get on."""

import asyncio
import time

from feedline.channels.hub import Hub
from feedline.protocol.position import Position
from feedline.store.log import Event


class SlowMember:
    due = None

    def __init__(self, story):
        self.story = story

    def flush(self):
        time.sleep(0.001)
        self.due = None
        self.story.append("flushed")


async def test_neither_a_long_round_nor_endless_requests_keep_the_other_waiting():
    story, hub = [], Hub(Position(0, 0), lambda route: None)
    for _ in range(200):
        hub.join(SlowMember(story), ["app:room"])

    async def serve_for_ever():
        while True:
            await asyncio.sleep(0)
            time.sleep(0.01)
            story.append("served")

    serving = asyncio.create_task(serve_for_ever())
    for seq in 1, 2:
        story.clear()
        await hub.deliver([((Event(seq, 0, "message", ["app:room"]),), ["app:room"])], Position(seq, 0))
        flushes = [place for place, what in enumerate(story) if what == "flushed"]
        assert len(flushes) == 200
        assert "served" in story[flushes[0] : flushes[-1]]
        assert story[-1] == "served"
    serving.cancel()
