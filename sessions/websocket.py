"""A WebSocket. It has a parser only while it has input to work through, and a task only while that waits."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from websockets.exceptions import PayloadTooBig, ProtocolError
from websockets.frames import Close, Frame, Opcode
from websockets.frames import CloseCode as Standard
from websockets.streams import StreamReader

from ..protocol.errors import CloseCode
from .frames import SocketFormat, read_frames
from .link import Link, OwnerType

logger = logging.getLogger(__name__)

_PING = Frame(Opcode.PING, b"").serialize(mask=False)
# A client that sends faster than it is served is held back by TCP, past this much.
_MAX_UNREAD_BYTES = 64 * 1024
_FRAMES_A_TURN = 32


class _Input:
    __slots__ = ("count", "frames", "stream", "task")

    def __init__(self, deflate: bool, max_message_bytes: int) -> None:
        self.count = 0
        self.stream = StreamReader()
        self.frames = read_frames(self.stream, deflate, max_message_bytes)
        self.task: asyncio.Task[None] | None = None


class WebSocket(Link[OwnerType]):
    __slots__ = ("_deflate", "_heard_at", "_input", "_max_message_bytes", "_pinged_at", "_receive")

    takes_commands = True

    def __init__(
        self,
        format: SocketFormat,
        receive: Callable[[OwnerType, bytes, bool], Awaitable[None] | None],
        max_message_bytes: int,
    ) -> None:
        """`receive` is given each message and whether it is binary. What it returns is awaited before the
        next."""
        super().__init__(format)
        self._deflate = bool(format.window_bits)
        self._receive = receive
        self._max_message_bytes = max_message_bytes
        self._input: _Input | None = None
        self._heard_at = time.monotonic()
        # None unless a ping awaits its answer.
        self._pinged_at: float | None = None

    def data_received(self, data: bytes) -> None:
        if not self.open:
            return
        self._heard_at, self._pinged_at = time.monotonic(), None
        pending = self._input = self._input or _Input(self._deflate, self._max_message_bytes)
        pending.stream.feed_data(data)
        if pending.task:
            if len(pending.stream.buffer) > _MAX_UNREAD_BYTES:
                self.transport.pause_reading()
        elif wait := self._work_through(pending):
            pending.task = asyncio.create_task(self._go_on_after(wait, pending), name="read a socket")

    def _work_through(self, pending: _Input) -> Awaitable[None] | None:
        """Returns what it must wait for, if it could not finish."""
        try:
            for frame in pending.frames:
                if frame is None or not self.open:
                    break
                pending.count += 1
                if self.paused or pending.count % _FRAMES_A_TURN == 0:
                    return self._handle_later(frame)
                if wait := self._handle(frame):
                    return wait
            else:
                self._input = None
            if not self.transport.is_closing():
                self.transport.resume_reading()
        except Exception as error:
            self._fail(error)
        return None

    async def _go_on_after(self, wait: Awaitable[None] | None, pending: _Input) -> None:
        while wait:
            try:
                await wait
            except Exception as error:
                self._fail(error)
            wait = self._work_through(pending)
        pending.task = None

    async def _handle_later(self, frame: Frame) -> None:
        await asyncio.sleep(0)
        # Answers to a peer that does not read must not pile up.
        await self.writable()
        if self.open and (wait := self._handle(frame)):
            await wait

    def _handle(self, frame: Frame) -> Awaitable[None] | None:
        payload = bytes(frame.data)
        if frame.opcode is Opcode.PING:
            self.write(Frame(Opcode.PONG, payload).serialize(mask=False))
        elif frame.opcode is Opcode.CLOSE:
            self.close(Close.parse(payload).code if payload else Standard.NORMAL_CLOSURE, "")
        elif frame.fin and frame.opcode is not Opcode.PONG:
            if frame.opcode is Opcode.TEXT:
                payload.decode()
            return self._receive(self.owner, payload, frame.opcode is Opcode.BINARY)
        return None

    def _fail(self, error: Exception) -> None:
        match error:
            case ProtocolError():
                self.close(Standard.PROTOCOL_ERROR, str(error))
            case UnicodeDecodeError():
                self.close(Standard.INVALID_DATA, "text must be UTF-8")
            case PayloadTooBig():
                most = self._max_message_bytes
                self.close(Standard.MESSAGE_TOO_BIG, f"a message may hold at most {most} bytes")
            case _:
                logger.error("a command failed", exc_info=error)
                self.close(CloseCode.INTERNAL_ERROR, "internal error")

    def check(self, now: float, patience_seconds: float) -> None:
        """Also finds a peer that vanished. Browsers answer pings by themselves, even in a hidden tab."""
        if self.paused:
            # A ping would wait behind the backlog, whose progress is the sign of life for now.
            self._pinged_at = None
        elif self._pinged_at is None:
            if now - self._heard_at > patience_seconds:
                self._pinged_at = now
                self.write(_PING)
        elif now - self._pinged_at > patience_seconds:
            self.close(CloseCode.RECONNECT, "no answer to a ping")
        super().check(now, patience_seconds)

    def farewell(self, code: int, reason: str) -> bytes:
        # A control frame holds 125 bytes, two of which are the code.
        reason = reason.encode(errors="replace")[:123].decode(errors="ignore")
        return Frame(Opcode.CLOSE, Close(code, reason).serialize()).serialize(mask=False)
