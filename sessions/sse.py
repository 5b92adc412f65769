"""Server-Sent Events: the same messages, one to an event, with the position as the event's id."""

from collections.abc import Sequence

from ..protocol.codec import JSON
from ..protocol.messages import Message
from .link import Link, OwnerType

HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-store",
    # The body ends when the connection does, so events need no chunk framing.
    "Connection": "close",
    "X-Accel-Buffering": "no",
}


class _EventFormat:
    codec = JSON

    def encode(self, message: Message) -> bytes:
        position: str | None = message.get("position")
        data = b"data: %b\n\n" % JSON.encode(message)
        return b"id: %b\n%b" % (position.encode(), data) if position else data

    def frame(self, encoded: Sequence[bytes]) -> bytes:
        return b"".join(encoded)


_FORMAT = _EventFormat()


class EventStream(Link[OwnerType]):
    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(_FORMAT)

    def farewell(self, code: int, reason: str) -> bytes:
        return _FORMAT.encode({"type": "close", "code": int(code), "reason": reason})
