"""Cursors: where a list stopped, signed so that one is good only for the list that gave it out."""

import base64
import hmac
from hashlib import blake2b
from typing import Any

import orjson

from ..protocol.errors import Refusal

_SIGNATURE_BYTES = 9


class Cursors:
    def __init__(self, key: bytes) -> None:
        self._key = key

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

    def _signed(self, listing: str, place: bytes) -> str:
        signature = blake2b(
            orjson.dumps(listing) + place, key=self._key, digest_size=_SIGNATURE_BYTES
        ).digest()
        return base64.urlsafe_b64encode(signature + place).decode().rstrip("=")
