"""Streams that hide nothing: stock clients, with every message kept."""

import asyncio
import contextlib
import itertools
import json

import aiohttp
import msgpack
from feedline.clients import FeedlineError
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed


def summary(messages):
    """Each message as its post's body, or else its type."""
    return [message.get("data", {}).get("body", message["type"]) for message in messages]


class Inbox:
    def __init__(self, batches):
        self.messages = []
        self._changed = asyncio.Event()
        self._reading = asyncio.create_task(self._read(batches))

    async def _read(self, batches):
        with contextlib.suppress(ConnectionClosed, aiohttp.ClientError):
            async for batch in batches:
                self.messages += batch
                self._changed.set()
        self._changed.set()

    async def wait_for(self, find, seconds=20):
        """Waits until `find()` returns something true, and returns that."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (found := find()) and not self._reading.done():
                    self._changed.clear()
                    await self._changed.wait()
        assert found, f"it never came (close code {self.close_code}); last: {self.messages[-5:]}"
        return found

    def on(self, channel):
        """All that came on a channel: events, and refresh, reset and unsubscribed."""
        return [message for message in self.messages if message.get("channel") == channel]

    async def take(self, channel, count):
        """All that came on a channel, once there are at least `count` messages."""
        await self.wait_for(lambda: len(self.on(channel)) >= count)
        return self.on(channel)

    async def closed(self):
        """Waits for the server to close the stream, and returns the close code."""
        await asyncio.wait_for(asyncio.shield(self._reading), 20)
        return self.close_code


class Socket(Inbox):
    @classmethod
    async def open(cls, url, codec="json", **options):
        """The options are those of `websockets`."""
        address = url.replace("http", "ws", 1) + "/v1/stream"
        options |= {"subprotocols": [f"feedline.{codec}"], "ping_interval": None, "proxy": None}
        return cls(await connect(address, **options), codec)

    def __init__(self, connection, codec):
        self.connection = connection
        self._encode, decode = (
            (json.dumps, json.loads) if codec == "json" else (msgpack.packb, msgpack.unpackb)
        )
        self._ids = itertools.count(1)
        super().__init__(decode(frame) async for frame in connection)

    @property
    def close_code(self):
        return self.connection.close_code

    async def command(self, op, **fields):
        """Sends a command, and returns its reply."""
        number, seen = next(self._ids), len(self.messages)
        await self.connection.send(self._encode({"op": op, "id": number, **fields}))
        return await self.wait_for(
            lambda: next((m for m in self.messages[seen:] if m.get("id") == number), None)
        )

    async def subscribe(self, channel, since=None):
        """Returns the position that the subscription starts from."""
        reply = await self.command("subscribe", channel=channel, since=since)
        assert reply["ok"], reply
        return reply["position"]

    async def drop(self):
        """Vanishes, as a client does when its network goes."""
        self.connection.transport.abort()
        await self._reading


class EventStream(Inbox):
    @classmethod
    async def open(cls, url, token, channel, last_event_id=None, **query):
        """Returns once the server has replied. A refusal raises FeedlineError."""
        headers = {"Authorization": token and f"Bearer {token}", "Last-Event-ID": last_event_id}
        http = aiohttp.ClientSession(headers={name: value for name, value in headers.items() if value})
        response = await http.get(f"{url}/v1/events", params={"channel": channel, **query})
        if not response.ok:
            async with http:
                error = (await response.json())["error"]
                raise FeedlineError(error["code"], error["message"], response.status)
        stream = cls(http, response)
        await stream.wait_for(lambda: stream.messages)
        return stream

    def __init__(self, http, response):
        self.response = response
        # What a browser would send when it reconnects.
        self.last_event_id = None
        self._http = http
        super().__init__(self._events())

    async def _events(self):
        async for line in self.response.content:
            name, _, value = line.decode().rstrip("\n").partition(": ")
            if name == "id":
                self.last_event_id = value
            elif name == "data":
                yield [json.loads(value)]

    @property
    def close_code(self):
        return next((message["code"] for message in self.messages if message["type"] == "close"), None)

    async def drop(self):
        self.response.close()
        await self._http.close()
        await self._reading
