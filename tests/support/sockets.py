"""A socket that hides nothing: the stock `websockets` client, with every message kept."""

import asyncio
import contextlib
import itertools
import json

import msgpack
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed


class Socket:
    @classmethod
    async def open(cls, url, codec="json"):
        address = url.replace("http", "ws", 1) + "/v1/stream"
        return cls(
            await connect(address, subprotocols=[f"feedline.{codec}"], ping_interval=None, proxy=None), codec
        )

    def __init__(self, connection, codec):
        self.connection = connection
        self.messages = []
        self._encode, self._decode = (
            (json.dumps, json.loads) if codec == "json" else (msgpack.packb, msgpack.unpackb)
        )
        self._ids = itertools.count(1)
        self._changed = asyncio.Event()
        self._reading = asyncio.create_task(self._read())

    async def _read(self):
        with contextlib.suppress(ConnectionClosed):
            async for frame in self.connection:
                self.messages += self._decode(frame)
                self._changed.set()
        self._changed.set()

    async def wait_for(self, find, seconds=20):
        """Waits until `find()` returns something true, and returns that."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (found := find()) and not self._reading.done():
                    self._changed.clear()
                    await self._changed.wait()
        assert found, f"it never came (close code {self.connection.close_code}); last: {self.messages[-5:]}"
        return found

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

    def on(self, channel):
        """All that came on a channel: events, and refresh, reset and unsubscribed."""
        return [message for message in self.messages if message.get("channel") == channel]

    async def take(self, channel, count):
        """All that came on a channel, once there are at least `count` messages."""
        await self.wait_for(lambda: len(self.on(channel)) >= count)
        return self.on(channel)

    async def closed(self):
        """Waits for the server to close the socket, and returns the close code."""
        await asyncio.wait_for(asyncio.shield(self._reading), 20)
        return self.connection.close_code

    async def drop(self):
        """Vanishes, as a client does when its network goes."""
        self.connection.transport.abort()
        await self._reading
