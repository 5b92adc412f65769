"""JSON and msgpack, which carry the same values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import msgpack
import msgspec
import orjson

from . import limits
from .errors import Refusal
from .models import NO_NUL, WEB_URL


@dataclass(frozen=True, eq=False)
class Codec:
    subprotocol: str
    binary: bool
    encode: Callable[[Any], bytes]
    # Turns stored JSON into a value that `encode` takes.
    embed: Callable[[bytes], Any]
    # Joins encoded values into an encoded array.
    join: Callable[[Sequence[bytes]], bytes]
    _decoder: Callable[[Any], Any]

    def decode(self, raw: bytes | bytearray, shape: Any) -> Any:
        try:
            return self._decoder(shape).decode(raw)
        except RecursionError:
            raise _too_deep() from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise invalid(error) from None


JSON = Codec(
    "feedline.json",
    False,
    orjson.dumps,
    orjson.Fragment,
    lambda parts: b"[%b]" % b",".join(parts),
    cache(msgspec.json.Decoder),
)
MSGPACK = Codec(
    "feedline.msgpack",
    True,
    msgpack.packb,
    orjson.loads,
    lambda parts: msgpack.Packer().pack_array_header(len(parts)) + b"".join(parts),
    cache(msgspec.msgpack.Decoder),
)
CODECS = {codec.subprotocol: codec for codec in (JSON, MSGPACK)}

# What msgspec says of a failed pattern, and what a person needs to hear.
_PLAIN_WORDS = {NO_NUL: "without a NUL character", WEB_URL: "that is an http(s) URL"}


def invalid(error: Exception, where: str = "") -> Refusal:
    message = str(error)
    for pattern, words in _PLAIN_WORDS.items():
        message = message.replace(f"matching regex {pattern!r}", words)
    if isinstance(error, UnicodeError):
        message = "text must be UTF-8"
    return Refusal("invalid_request", where + message[:300])


def portable(value: Any) -> bytes:
    """The host's own JSON, encoded. What either codec could not send is refused here, on the way in."""
    try:
        encoded = msgspec.json.encode(value)
    except RecursionError:
        raise _too_deep() from None
    if encoded.count(b"[") + encoded.count(b"{") > limits.JSON_DEPTH:
        _check_depth(value)
    try:
        msgspec.msgpack.encode(value)
    except OverflowError:
        raise Refusal("invalid_request", "an integer does not fit in 64 bits: send it as a string") from None
    return encoded


def _check_depth(value: Any) -> None:
    level: list[Any] = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers = cast(list[list[Any] | dict[str, Any]], [v for v in level if isinstance(v, list | dict)])
        if not containers:
            return
        level = [child for v in containers for child in (v.values() if isinstance(v, dict) else v)]
    raise _too_deep()


def _too_deep() -> Refusal:
    return Refusal("invalid_request", f"JSON may nest at most {limits.JSON_DEPTH} levels deep")
