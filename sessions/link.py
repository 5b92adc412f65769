"""A long-lived connection, whatever it speaks: writing, back-pressure and closing."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar, Generic, Protocol, TypeVar, cast

from prometheus_client import Counter, Gauge

from ..protocol.codec import Codec
from ..protocol.errors import CloseCode
from ..protocol.messages import Message

OPEN = Gauge("feedline_connections", "Open sockets and event streams.", multiprocess_mode="livesum")
CONNECTS = Counter("feedline_connects", "Sockets and event streams opened.")
CLOSES = Counter("feedline_closes", "Sockets and event streams closed.", ["reason"])

_REASONS = {int(code): code.name.lower() for code in CloseCode} | {1000: "client_left", 1001: "client_left"}

# Past this backlog a connection is given no more events. It catches up from the log later.
MAX_BUFFER_BYTES = 256 * 1024
_CLOSE_SECONDS = 5


class Format(Protocol):
    """How messages become bytes. Connections with equal formats can be sent the same bytes."""

    @property
    def codec(self) -> Codec: ...

    def encode(self, message: Message) -> bytes: ...

    def frame(self, encoded: Sequence[bytes]) -> bytes: ...


class Owner(Protocol):
    def end(self) -> None:
        """Called once, when nothing more can be sent."""


OwnerType = TypeVar("OwnerType", bound=Owner)


class Link(asyncio.Protocol, Generic[OwnerType]):
    __slots__ = ("_abort", "_resumed", "_stalled", "format", "open", "owner", "paused", "transport")

    # If not, it has no use once its one subscription has ended.
    takes_commands: ClassVar[bool] = False

    transport: asyncio.Transport
    owner: OwnerType

    def __init__(self, format: Format) -> None:
        self.format = format
        self.open = True
        self.paused = False
        self._resumed: asyncio.Event | None = None
        self._abort: asyncio.TimerHandle | None = None
        # Since when the backlog has been this many bytes or more.
        self._stalled: tuple[float, int] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.set_write_buffer_limits(MAX_BUFFER_BYTES)
        OPEN.inc()
        CONNECTS.inc()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._abort:
            self._abort.cancel()
        self._end("dropped")

    def write(self, data: bytes) -> None:
        if self.open:
            try:
                self.transport.write(data)
            except RuntimeError:
                # uvloop has seen the peer go, and `connection_lost` is on its way.
                self.paused = True

    def send(self, *messages: Message) -> None:
        self.write(self.format.frame([self.format.encode(message) for message in messages]))

    def pause_writing(self) -> None:
        self.paused = True

    def resume_writing(self) -> None:
        self.paused, self._stalled = False, None
        if self._resumed:
            self._resumed.set()
            self._resumed = None

    async def writable(self) -> None:
        while self.paused and self.open:
            self._resumed = self._resumed or asyncio.Event()
            await self._resumed.wait()

    def check(self, now: float, patience_seconds: float) -> None:
        """Drops a peer that has stopped reading."""
        if not self.paused:
            return
        backlog = self.transport.get_write_buffer_size()
        if self._stalled is None or backlog < self._stalled[1]:
            self._stalled = now, backlog
        elif now - self._stalled[0] > patience_seconds:
            self.abort()

    def close(self, code: int, reason: str) -> None:
        """Says why, then waits a little for the peer to leave: closing over unread input would reset
        the connection, and the peer might never see the reason."""
        if not self.open:
            return
        self.write(self.farewell(code, reason))
        self._end(_REASONS.get(code, "protocol_error"))
        if not self.transport.is_closing():
            self.transport.resume_reading()
            self.transport.write_eof()
            self._abort = asyncio.get_running_loop().call_later(_CLOSE_SECONDS, self.abort)

    def farewell(self, code: int, reason: str) -> bytes:
        raise NotImplementedError

    def abort(self) -> None:
        self._end("not_reading")
        self.transport.abort()

    def _end(self, reason: str) -> None:
        if self.open:
            OPEN.dec()
            CLOSES.labels(reason).inc()
            self.open = False
            self.resume_writing()
            self.owner.end()
            # Breaks the cycle, so that memory is freed now and not at some full collection.
            del self.owner
