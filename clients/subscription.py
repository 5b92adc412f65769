"""One channel's events, resumed by position after every drop."""

import asyncio
import random
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from pathlib import Path
from typing import Any

import aiohttp
import msgspec
from msgspec import Struct

from ..protocol.models import ErrorDetail
from .errors import FeedlineError

# Heartbeats come at least every 25 seconds, so a longer silence is a dead connection.
_SILENCE_SECONDS = 60
_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 10


class Event(Struct, omit_defaults=True):
    """An event, or a `refresh` or `reset`, which both mean that pages should be fetched again."""

    type: str
    channel: str | None = None
    position: str | None = None
    data: Any = None


class _Message(Event):
    error: ErrorDetail | None = None
    reason: str = ""
    message: str = ""


_decode = msgspec.json.Decoder(list[_Message]).decode


class Subscription:
    """Iterate over it with `async for`. Only what retrying cannot cure raises FeedlineError."""

    def __init__(
        self,
        http: aiohttp.ClientSession,
        url: str,
        hello: Callable[[], dict[str, Any]],
        channel: str,
        since: str | None,
        position_file: Path | str | None,
    ) -> None:
        self.channel = channel
        # Every event through here has been handled.
        self.position = since
        # Set while the server has confirmed the subscription on an open socket.
        self.connected = asyncio.Event()
        self._http = http
        self._url = url
        self._hello = hello
        self._file = Path(position_file) if position_file else None
        if self._file and self._file.exists():
            self.position = self._file.read_text(encoding="utf-8-sig").strip() or since

    async def __aiter__(self) -> AsyncGenerator[Event]:
        reached, delay = False, _FIRST_RETRY_SECONDS
        while not self._http.closed:
            try:
                async with aclosing(self._connection()) as events:
                    async for event in events:
                        yield event
            except (aiohttp.ClientError, ConnectionError, TimeoutError) as error:
                # A server that was never there is more likely a wrong URL than an outage.
                if not (reached or self.connected.is_set()):
                    raise FeedlineError("unreachable", f"cannot open {self._url}: {error}") from error
            finally:
                delay = (
                    _FIRST_RETRY_SECONDS
                    if self.connected.is_set()
                    else min(2 * delay, _LONGEST_RETRY_SECONDS)
                )
                self.connected.clear()
            reached = True
            await asyncio.sleep(random.uniform(delay / 2, delay))

    async def _connection(self) -> AsyncGenerator[Event]:
        timeout = aiohttp.ClientWSTimeout(ws_receive=_SILENCE_SECONDS, ws_close=2)  # pyright: ignore[reportCallIssue]
        async with self._http.ws_connect(self._url, compress=15, timeout=timeout) as socket:
            await socket.send_json(self._hello())
            await socket.send_json({"op": "subscribe", "channel": self.channel, "since": self.position})
            async for frame in socket:
                for message in _decode(frame.data) if frame.type is aiohttp.WSMsgType.TEXT else ():
                    if message.error and message.error.code == "unavailable":
                        return
                    if message.error:
                        raise FeedlineError(message.error.code, message.error.message)
                    if message.type == "unsubscribed":
                        raise FeedlineError(message.reason, message.message)

                    if message.type == "reply" and message.position:
                        self.connected.set()
                        # After a reset the reply has the new position, which must wait for the reset itself.
                        self._advance(self.position or message.position)
                        continue
                    if message.channel:
                        yield Event(message.type, message.channel, message.position, message.data)
                    self._advance(message.position)

            # An expired token (4100) is left to the next `hello`, since the token may have been replaced.
            if (code := socket.close_code or 0) >= 4200 or code in (1002, 1007, 1009):
                raise FeedlineError("closed", f"the server closed the socket for good, with code {code}")

    def _advance(self, position: str | None) -> None:
        if position is None:
            return
        self.position = position
        if self._file:
            # Renaming is atomic, so a crash leaves the old position or the new one.
            draft = self._file.with_name(self._file.name + ".new")
            draft.write_text(position + "\n")
            draft.replace(self._file)
