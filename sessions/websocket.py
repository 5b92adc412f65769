"""A WebSocket. It has a task and a parser only while it has input to work through."""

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
    __slots__ = ("frames", "stream", "task")

    def __init__(self, deflate: bool, max_message_bytes: int) -> None:
        self.stream = StreamReader()
        self.frames = read_frames(self.stream, deflate, max_message_bytes)
        self.task: asyncio.Task[None] | None = None


class WebSocket(Link[OwnerType]):
    __slots__ = ("_deflate", "_heard_at", "_input", "_max_message_bytes", "_pinged_at", "_receive")

    takes_commands = True

    def __init__(
        self,
        format: SocketFormat,
        receive: Callable[[OwnerType, bytes, bool], Awaitable[None]],
        max_message_bytes: int,
    ) -> None:
        """`receive` is given each message and whether it is binary, and finishes before the next."""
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
        if pending.task is None:
            pending.task = asyncio.create_task(self._work_through(pending), name="read a socket")
        elif len(pending.stream.buffer) > _MAX_UNREAD_BYTES:
            self.transport.pause_reading()

    async def _work_through(self, pending: _Input) -> None:
        try:
            for count, frame in enumerate(pending.frames, 1):
                if frame is None:
                    break
                # Answers to a peer that does not read must not pile up.
                await self.writable()
                if not self.open:
                    return
                await self._handle(frame)
                if count % _FRAMES_A_TURN == 0:
                    await asyncio.sleep(0)
            else:
                self._input = None
            if not self.transport.is_closing():
                self.transport.resume_reading()
        except ProtocolError as error:
            self.close(Standard.PROTOCOL_ERROR, str(error))
        except UnicodeDecodeError:
            self.close(Standard.INVALID_DATA, "text must be UTF-8")
        except PayloadTooBig:
            self.close(
                Standard.MESSAGE_TOO_BIG, f"a message may hold at most {self._max_message_bytes} bytes"
            )
        except Exception:
            logger.exception("a command failed")
            self.close(CloseCode.INTERNAL_ERROR, "internal error")
        finally:
            pending.task = None

    async def _handle(self, frame: Frame) -> None:
        payload = bytes(frame.data)
        if frame.opcode is Opcode.PING:
            self.write(Frame(Opcode.PONG, payload).serialize(mask=False))
        elif frame.opcode is Opcode.CLOSE:
            self.close(Close.parse(payload).code if payload else Standard.NORMAL_CLOSURE, "")
        elif frame.fin and frame.opcode is not Opcode.PONG:
            if frame.opcode is Opcode.TEXT:
                payload.decode()
            await self._receive(self.owner, payload, frame.opcode is Opcode.BINARY)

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
