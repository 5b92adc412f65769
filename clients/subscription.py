"""One channel's events, resumed by position after every drop."""

import asyncio
import logging
import math
import os
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import Any, NoReturn

import aiohttp
import msgspec

from ..protocol.errors import CloseCode
from ..protocol.models import ErrorDetail
from .backoff import pause_seconds
from .errors import FeedlineError
from .events import EVENT_CLASSES, Event
from .requester import Requester
from .transports import LoopTransport

logger = logging.getLogger(__name__)

Socket = aiohttp.ClientWebSocketResponse[Any]

# Heartbeats come at least every 25 seconds, so a longer silence is a dead connection.
_TIMEOUT = aiohttp.ClientWSTimeout(ws_receive=60, ws_close=2)  # pyright: ignore[reportCallIssue]
_TOKEN_CODES = ("token_expired", "token_revoked", "invalid_token")
_OUR_FAULT = (1002, 1007, 1009)


class _Message(msgspec.Struct):
    type: str
    id: Any = None
    channel: str | None = None
    position: str | None = None
    data: Any = None
    error: ErrorDetail | None = None
    reason: str = ""
    message: str = ""


_decode = msgspec.json.Decoder(list[_Message]).decode


class _Dropped(Exception):
    """This connection is over, and another may do better."""

    def __init__(self, cause: object, retry_after: str | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Subscription:
    """Iterate over it with `async for`. An event counts as handled when the loop asks for the next one.
    Only what retrying cannot cure raises FeedlineError."""

    def __init__(
        self,
        transport: LoopTransport,
        requester: Requester,
        acting_as: str | None,
        channel: str,
        since: str | None,
        position_file: Path | str | None,
    ) -> None:
        self.channel = channel
        # Every event through here has been handled.
        self.position = since
        # Set while the server has confirmed the subscription on an open socket.
        self.connected = asyncio.Event()
        self._transport = transport
        self._requester = requester
        self._tokens = requester.tokens
        self._acting_as = acting_as
        self._url = f"{requester.url}/v1/stream"
        # Whether this URL has ever proved to be Feedline's socket.
        self._proven = False
        # Whether a token has been refused since one was last accepted.
        self._refused = False
        self._file = Path(position_file) if position_file else None
        if self._file and self._file.exists():
            self.position = self._file.read_text(encoding="utf-8-sig").strip() or since

    async def __aiter__(self) -> AsyncGenerator[Event]:
        failures = 0
        while not self._transport.http.closed:
            try:
                async with aclosing(self._connection()) as events:
                    async for event in events:
                        yield event
            except _Dropped as drop:
                failures = 0 if self.connected.is_set() else failures + 1
                seconds = pause_seconds(failures, drop.retry_after)
                # A drop that the first try heals is routine.
                level = logging.WARNING if failures else logging.INFO
                logger.log(level, "%s: %s; connecting again in %.1f s", self.channel, drop, seconds)
                self.connected.clear()
                await asyncio.sleep(seconds)
            finally:
                self.connected.clear()

    async def _connection(self) -> AsyncGenerator[Event]:
        token = await self._tokens.current()
        async with aclosing(self._batches(token)) as batches:
            async for batch in batches:
                for message in batch:
                    if message.type == "reply":
                        self._note_reply(message, token)
                        continue
                    if message.type == "unsubscribed":
                        raise FeedlineError(message.reason, message.message)
                    if message.type == "reset":
                        logger.warning("%s: events were missed that cannot be replayed", self.channel)
                    if message.channel:
                        kind = EVENT_CLASSES.get(message.type, Event)
                        yield kind(message.type, message.channel, message.position, message.data)
                    self._advance(message.position)

    async def _batches(self, token: str | None) -> AsyncGenerator[list[_Message]]:
        """What one socket brings. It always ends by raising."""
        try:
            async with self._transport.http.ws_connect(self._url, compress=15, timeout=_TIMEOUT) as socket:
                await self._hello(socket, token, "hello")
                await socket.send_json({"op": "subscribe", "channel": self.channel, "since": self.position})
                renewing = asyncio.create_task(self._keep_signed_in(socket), name="renew a socket's token")
                try:
                    async for frame in socket:
                        if frame.type is aiohttp.WSMsgType.TEXT:
                            yield _decode(frame.data)
                finally:
                    renewing.cancel()
        except (aiohttp.ClientError, ConnectionError, TimeoutError, msgspec.DecodeError) as error:
            self._failed(error)

        code = socket.close_code or aiohttp.WSCloseCode.ABNORMAL_CLOSURE
        if code == CloseCode.SUSPENDED:
            raise FeedlineError("suspended", "the server closed the socket, since the user is suspended")
        if code >= CloseCode.DISCONNECTED or code in _OUR_FAULT:
            raise FeedlineError("closed", f"the server closed the socket for good, with code {code}")
        # An expired token is left to the next `hello`, whose refusal names the cause.
        self._proven |= code >= CloseCode.RECONNECT
        self._failed(ConnectionError(f"the socket closed with code {code}"))

    def _failed(self, error: Exception) -> NoReturn:
        cause = str(error) or type(error).__name__
        if isinstance(error, aiohttp.WSServerHandshakeError):
            cause = f"status {error.status} in place of a WebSocket"
            if error.status in (429, 503) and error.headers and "Retry-After" in error.headers:
                self._proven = True
                raise _Dropped(cause, error.headers["Retry-After"])
            hint = "check the URL, and that any proxy passes `Upgrade`"
            outage = self._requester.reached and error.status >= 500
        else:
            hint = "check the URL, and that Feedline is running there"
            outage = self._requester.reached and not isinstance(error, msgspec.DecodeError)
        if self._proven or outage:
            raise _Dropped(cause)
        raise FeedlineError("unreachable", f"cannot open {self._url}: {cause}; {hint}") from error

    def _note_reply(self, reply: _Message, token: str | None) -> None:
        self._proven = self._requester.reached = True
        if reply.error:
            error = FeedlineError(reply.error.code, reply.error.message)
            if error.code in ("unavailable", "rate_limited"):
                raise _Dropped(error, str(reply.error.retry_after or 0))
            if reply.id == "renewal":
                # The old token stays in force, and its expiry brings a new socket.
                return logger.warning("%s: the new token was refused: %s", self.channel, error)
            if error.code in _TOKEN_CODES and self._tokens.discard(token) and not self._refused:
                self._refused = True
                raise _Dropped(error)
            raise error
        if reply.position:
            self._refused = False
            self.connected.set()
            # After a reset the reply has the new position, which must wait for the reset itself.
            self._advance(self.position or reply.position)

    async def _hello(self, socket: Socket, token: str | None, id: str) -> None:
        await socket.send_json({"op": "hello", "id": id, "token": token, "as": self._acting_as})

    async def _keep_signed_in(self, socket: Socket) -> None:
        try:
            while self._tokens.renew_at < math.inf:
                await asyncio.sleep(self._tokens.renew_at - time.time())
                await self._hello(socket, await self._tokens.current(), "renewal")
        except Exception as error:
            # The callback gets another try, and raises to the loop, when the old token has expired.
            if not socket.closed:
                logger.warning("%s: could not renew the token: %r", self.channel, error)

    def _advance(self, position: str | None) -> None:
        if position is None:
            return
        self.position = position
        if self._file:
            _save(self._file, position)


def _save(path: Path, position: str) -> None:
    """One small write over the old text, so a crash leaves the old position or the new one. Renaming a
    draft would too, but then ext4 waits for the disk at each event."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.write(position.encode().ljust(os.fstat(file.fileno()).st_size - 1) + b"\n")
