"""One connection that listens to sharded channels.

redis-py's own reconnects silently, which hides loss, and costs sixteen times as much a message.
This one never reconnects: once it is broken, its owner knows that it may have missed something.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Self, cast

import hiredis

from .client import TIMEOUT_SECONDS, RedisDown
from .url import Address, RedisUrl

_CHANNELS_A_COMMAND = 1_000


class Subscriber(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, on_message: Callable[[bytes, bytes], None], on_broken: Callable[[], None]) -> None:
        # Why it can no longer be relied on.
        self.broken: str | None = None
        self._on_message = on_message
        self._on_broken = on_broken
        self._reader = hiredis.Reader()
        self._pings: deque[asyncio.Future[None]] = deque()
        self._leaving = 0

    async def connect(self, url: RedisUrl, address: Address) -> Self:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await asyncio.get_running_loop().create_connection(lambda: self, *address, ssl=url.tls)
        except OSError as error:
            raise RedisDown(f"{address}: {str(error) or 'it did not answer in time'}") from None
        if url.password or url.username:
            self._send("AUTH", url.username or "default", url.password or "")
        return self

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.abort("Redis closed the connection")

    def subscribe(self, channels: Sequence[str]) -> None:
        """The channels must share a hash tag. They are in effect once a later `confirm` returns."""
        self._send_in_parts("SSUBSCRIBE", channels)

    def unsubscribe(self, channels: Sequence[str]) -> None:
        self._leaving += len(channels)
        self._send_in_parts("SUNSUBSCRIBE", channels)

    async def confirm(self) -> None:
        """Returns when Redis has carried out all that was sent before, or the connection is broken."""
        if self.broken:
            return
        pong: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._pings.append(pong)
        self._send("PING")
        if not (await asyncio.wait([pong], timeout=TIMEOUT_SECONDS))[0]:
            self.abort("it did not answer in time")

    def abort(self, reason: str) -> None:
        if not self.broken:
            self.broken = reason
            self._transport.abort()
            self._on_broken()
            while self._pings:
                self._pings.popleft().set_result(None)

    def data_received(self, data: bytes) -> None:
        self._reader.feed(data)
        while not self.broken and (reply := self._reader.gets()) is not False:
            if type(reply) is list and reply[0] == b"smessage":
                self._on_message(cast(bytes, reply[1]), cast(bytes, reply[2]))
            else:
                self._note(reply)

    def _note(self, reply: Any) -> None:
        if isinstance(reply, hiredis.ReplyError):
            self.abort(str(reply))
        elif reply == b"PONG" or reply[0] == b"pong":
            self._pings.popleft().set_result(None)
        elif reply[0] == b"sunsubscribe":
            # A server drops the subscribers of a slot that has moved away.
            self._leaving -= 1
            if self._leaving < 0:
                self.abort("a slot has moved")

    def _send_in_parts(self, command: str, channels: Sequence[str]) -> None:
        for start in range(0, len(channels), _CHANNELS_A_COMMAND):
            self._send(command, *channels[start : start + _CHANNELS_A_COMMAND])

    def _send(self, *words: str) -> None:
        if not self._transport.is_closing():
            self._transport.write(hiredis.pack_command(words))  # pyright: ignore
