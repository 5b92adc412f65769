"""WebSocket framing (RFC 6455) and permessage-deflate (RFC 7692), on the `websockets` parser."""

import zlib
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from websockets.exceptions import PayloadTooBig, ProtocolError
from websockets.extensions.permessage_deflate import PerMessageDeflate
from websockets.frames import CTRL_OPCODES, Frame, Opcode
from websockets.streams import StreamReader

from ..protocol.codec import Codec
from ..protocol.messages import Message

# Less than this fits in one packet anyway.
_MIN_DEFLATE_BYTES = 1_024
# A small frame is often for one socket alone. This level takes half the time, for 7% more bytes.
_QUICK, _MAX_QUICK_BYTES = 3, 16 * 1024
# Stock clients refuse messages from 1 MiB.
_MESSAGE_BYTES = 256 * 1024


@dataclass(frozen=True, eq=False)
class SocketFormat:
    codec: Codec
    # Of the deflate window; 0 for no compression.
    window_bits: int

    def encode(self, message: Message) -> bytes:
        return self.codec.encode(message)

    def frame(self, encoded: Sequence[bytes]) -> bytes:
        return b"".join(self.data_frame(self.codec.join(run), self.codec.binary) for run in _runs(encoded))

    def data_frame(self, payload: bytes, binary: bool) -> bytes:
        frame = Frame(Opcode.BINARY if binary else Opcode.TEXT, payload)
        if not self.window_bits or len(payload) < _MIN_DEFLATE_BYTES:
            return frame.serialize(mask=False)
        level = _QUICK if len(payload) < _MAX_QUICK_BYTES else zlib.Z_DEFAULT_COMPRESSION
        return frame.serialize(mask=False, extensions=[_deflate(self.window_bits, level)])


socket_format = cache(SocketFormat)


def _deflate(window_bits: int, level: int = _QUICK) -> PerMessageDeflate:
    """No context is kept between messages, either way. That lets every socket share one compressed
    frame, and leaves an idle socket with no zlib state."""
    return PerMessageDeflate(True, True, zlib.MAX_WBITS, window_bits, {"level": level})


def _runs(encoded: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    start = size = 0
    for end, message in enumerate(encoded):
        size += len(message)
        if size > _MESSAGE_BYTES and end > start:
            yield encoded[start:end]
            start, size = end, len(message)
    yield encoded[start:]


def read_frames(stream: StreamReader, deflate: bool, max_bytes: int) -> Generator[Frame | None]:
    """Yields control frames and whole messages, and None when it needs more bytes. Unfinished
    fragments are yielded too, only so that the caller can pace itself.

    It ends when the stream is empty between two messages, so an idle socket keeps no parser.
    """
    extensions = [_deflate(zlib.MAX_WBITS)] if deflate else []
    opcode, message = None, bytearray()
    while stream.buffer or opcode is not None:
        room = max(max_bytes - len(message), 125)
        frame = yield from Frame.parse(stream.read_exact, mask=True, max_size=room, extensions=extensions)
        if frame.opcode in CTRL_OPCODES:
            yield frame
            continue

        if (frame.opcode is Opcode.CONT) != (opcode is not None):
            raise ProtocolError("a fragment is out of place")
        opcode = opcode or frame.opcode
        message += frame.data
        if len(message) > max_bytes:
            raise PayloadTooBig(len(message), max_bytes)
        if frame.fin:
            yield Frame(opcode, message)
            opcode, message = None, bytearray()
        else:
            yield frame
