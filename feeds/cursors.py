"""Cursors: where a list stopped, signed so that one is good only for the list that gave it out."""

import base64
import hmac
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

import orjson

from ..protocol.errors import Refusal

_SIGNATURE_BYTES = 9


class Cursors:
    def __init__(self, key: bytes, clock: Callable[[], float]) -> None:
        self._key = key
        self._clock = clock

    def make(self, listing: str, place: Any) -> str:
        return self._signed(listing, orjson.dumps(place))

    def read(self, listing: str, cursor: str) -> Any:
        try:
            place = base64.urlsafe_b64decode(cursor + "==")[_SIGNATURE_BYTES:]
            if hmac.compare_digest(self._signed(listing, place), cursor):
                return orjson.loads(place)
        except ValueError:
            pass
        raise Refusal(
            "invalid_cursor", "`after` is not a cursor of this list: pass a page's `next` as it came"
        )

    def make_dated(self, listing: str, day: int | None, place: Any) -> str:
        """For an order that rests on past scores, which are kept for two days. `day` is that of the
        first page, or None if this is it."""
        return self.make(listing, (self._today() if day is None else day, place))

    def read_dated(self, listing: str, cursor: str) -> tuple[int, Any]:
        day, place = self.read(listing, cursor)
        if day < self._today() - 1:
            raise Refusal("invalid_cursor", "`after` is more than a day old: start again from the first page")
        return day, place

    def _today(self) -> int:
        return int(self._clock() // (24 * 3600))

    def _signed(self, listing: str, place: bytes) -> str:
        signature = blake2b(
            orjson.dumps(listing) + place, key=self._key, digest_size=_SIGNATURE_BYTES
        ).digest()
        return base64.urlsafe_b64encode(signature + place).decode().rstrip("=")
