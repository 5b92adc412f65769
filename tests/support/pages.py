"""The check that a page plus its stream equals a fresh page, for any write."""

from datetime import datetime
from functools import partial

import pytest
from feedline.clients import FeedlineError


def apply(items, events):
    """What a client does with events: the page's items, brought up to date."""
    held = {item["id"]: item for item in items}
    for event in events:
        data = event["data"]
        if event["type"] == "user.updated":
            held |= {
                id: item | {"author": data} for id, item in held.items() if item["author"]["id"] == data["id"]
            }
        elif event["type"].endswith(".deleted"):
            held.pop(data["id"], None)
        else:
            held[data["id"]] = data
    return sorted(held.values(), key=lambda item: datetime.fromisoformat(item["created_at"]), reverse=True)


class View:
    """One viewer's page and its channel. `sentinel()` posts something that both will show."""

    def __init__(self, site, viewer, path, channel, sentinel):
        self.site, self.viewer, self.channel, self.sentinel = site, viewer, channel, sentinel
        self.fetch = partial(site.client(viewer).request, "GET", path, query={"limit": 100})

    async def check(self, write, *expected):
        """Awaits the write, which must bring these types of message, both live and on replay."""
        old = await self.fetch()
        live, late = await self.site.socket(self.viewer), await self.site.socket(self.viewer)
        await live.subscribe(self.channel, old["position"])
        await write
        await live.take(self.channel, len(expected))

        if "unsubscribed" in expected:
            assert [message["type"] for message in live.on(self.channel)] == list(expected)
            with pytest.raises(FeedlineError, match=live.on(self.channel)[-1]["reason"]):
                await self.fetch()
            return

        sentinel = await self.sentinel()
        await late.subscribe(self.channel, old["position"])
        fresh = (await self.fetch())["items"]
        for socket in live, late:
            events = await socket.take(self.channel, len(expected) + 1)
            assert [event["type"] for event in events[:-1]] == list(expected)
            assert events[-1]["data"]["id"] == sentinel.id
            if "refresh" not in expected:
                assert apply(old["items"], events) == fresh
                assert apply(fresh, events) == fresh
            await socket.drop()
