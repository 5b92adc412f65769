"""The check that a page plus its stream equals a fresh page, for any write."""

from datetime import datetime
from functools import partial

import pytest
from feedline.clients import FeedlineError

from .discussion import counted, flat, shown_counts


async def new_post(client, **fields):
    return (await client.create_post("sentinel", **fields)).id


def _newest_first(items):
    return sorted(items, key=lambda item: datetime.fromisoformat(item["created_at"]), reverse=True)


def live_items(page):
    """A page's items; of trees, the comments that are not blanks. Each names its own parent."""
    if not any("replies" in item for item in page["items"]):
        return page["items"]
    nodes = (node for node in flat(page["items"]) if not node["deleted"])
    return _newest_first({k: v for k, v in node.items() if k not in ("replies", "more")} for node in nodes)


def apply(items, messages, kind="post"):
    """What a client does with messages: the page's posts or comments, brought up to date."""
    held = {item["id"]: item for item in items}
    states = [{"type": "counts", "data": item["counts"] | {"id": id}} for id, item in held.items()]
    for message in messages:
        data = message["data"]
        if message["type"] == "user.updated":
            held |= {
                id: item | {"author": data} for id, item in held.items() if item["author"]["id"] == data["id"]
            }
        elif message["type"] == f"{kind}.deleted":
            held.pop(data["id"], None)
        elif message["type"].startswith(f"{kind}."):
            held[data["id"]] = data
            states.append({"type": "counts", "data": data["counts"] | {"id": data["id"]}})
    counts = shown_counts([*states, *messages])
    return _newest_first(item | {"counts": counts[id]} for id, item in held.items())


class View:
    """One viewer's page and its channel. `sentinel()` writes something that both show, and gives its id."""

    def __init__(self, site, viewer, path, channel, sentinel):
        self.site, self.viewer, self.channel, self.sentinel = site, viewer, channel, sentinel
        self.fetch = partial(site.client(viewer).request, "GET", path, query={"limit": 100})
        self.kind = "comment" if path.endswith("/comments") else "post"
        self.has_counts = channel.startswith("thread:")

    async def check(self, write, *expected):
        """Awaits the write, which must bring these types of message, both live and on replay. Counts may
        come besides."""
        old = await self.fetch()
        live, late = await self.site.socket(self.viewer), await self.site.socket(self.viewer)
        await live.subscribe(self.channel, old["position"])
        await write
        await self._take(live, len(expected))

        if "unsubscribed" in expected:
            assert [message["type"] for message in self._events(live)] == list(expected)
            with pytest.raises(FeedlineError, match=live.on(self.channel)[-1]["reason"]):
                await self.fetch()
            return

        if self.has_counts:
            await counted(self.site)
        sentinel = await self.sentinel()
        await late.subscribe(self.channel, old["position"])
        fresh = live_items(await self.fetch())
        for socket in live, late:
            events = await self._take(socket, len(expected) + 1)
            assert [event["type"] for event in events[:-1]] == list(expected)
            assert events[-1]["data"]["id"] == sentinel
            if "refresh" not in expected:
                for start in live_items(old), fresh:
                    assert self._told(apply(start, socket.on(self.channel), self.kind)) == self._told(fresh)
            await socket.drop()

    def _events(self, socket):
        return [message for message in socket.on(self.channel) if message["type"] != "counts"]

    async def _take(self, socket, count):
        await socket.wait_for(lambda: len(self._events(socket)) >= count)
        return self._events(socket)

    def _told(self, items):
        """As much of them as the channel keeps current."""
        return items if self.has_counts else [item | {"counts": None} for item in items]
