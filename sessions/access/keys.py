"""The public keys of an identity provider, from its JWKS URL."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiohttp
import jwt
import msgspec

from ...fanout.responses import read_start

logger = logging.getLogger(__name__)

ALGORITHMS = (*(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)), "EdDSA")

_REFRESH_SECONDS = 300
# After a fetch that failed, or that a token asked for, the next waits this long.
_PAUSE_SECONDS = 5
_TIMEOUT = aiohttp.ClientTimeout(total=5)
_MAX_BYTES = 256 * 1024


class _Document(msgspec.Struct):
    keys: list[dict[str, Any]]


class KeySet:
    def __init__(self, url: str, on_change: Callable[[], None]) -> None:
        self.keys: list[jwt.PyJWK] = []
        # While fetches fail, the keys from the last good one stay in use.
        self.failing = False
        self._url = url
        self._on_change = on_change
        self._document: _Document | None = None
        self._fetching: asyncio.Task[None] | None = None
        self._asked_at = -float("inf")

    async def look_again(self) -> None:
        """For a token that names no known key. Anyone can send those, so most bring no fetch."""
        if not self._fetching and time.monotonic() > self._asked_at + _PAUSE_SECONDS:
            self._asked_at = time.monotonic()
            self._start_fetch()
        if self._fetching:
            await asyncio.shield(self._fetching)

    async def run(self) -> None:
        try:
            while True:
                await (self._fetching or self._start_fetch())
                due_at = time.monotonic() + _REFRESH_SECONDS
                await asyncio.sleep(_PAUSE_SECONDS)
                while not self.failing and time.monotonic() < due_at:
                    await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            if self._fetching:
                self._fetching.cancel()

    def _start_fetch(self) -> asyncio.Task[None]:
        self._fetching = asyncio.create_task(self._fetch(), name="fetch keys")
        return self._fetching

    async def _fetch(self) -> None:
        try:
            document = msgspec.json.decode(await self._download(), type=_Document)
        except (aiohttp.ClientError, TimeoutError, ValueError, RecursionError) as error:
            if not self.failing:
                # aiohttp's messages quote the URL, which may hold a password.
                cause = type(error).__name__ if isinstance(error, OSError | aiohttp.ClientError) else error
                logger.warning("cannot fetch the keys at --jwks-url: %s", cause)
            self.failing = True
            return
        finally:
            self._fetching = None

        self.failing = False
        if document != self._document:
            self._document = document
            self.keys = [key for fields in document.keys if (key := _signing_key(fields))]
            if not self.keys:
                logger.warning("--jwks-url lists no public key for any of %s", ", ".join(ALGORITHMS))
            self._on_change()

    async def _download(self) -> bytes:
        async with aiohttp.request("GET", self._url, timeout=_TIMEOUT, allow_redirects=False) as response:
            if response.status != 200:
                raise ValueError(f"it answered {response.status}")
            if len(body := await read_start(response, _MAX_BYTES + 1)) > _MAX_BYTES:
                raise ValueError(f"it sent more than {_MAX_BYTES} bytes")
            return body


def _signing_key(fields: dict[str, Any]) -> jwt.PyJWK | None:
    """A shared secret or a private key in a public list would let anyone sign, as would a short key."""
    if fields.get("use", "sig") == "sig" and fields.get("alg") in (None, *ALGORITHMS) and "d" not in fields:
        with suppress(jwt.PyJWTError, KeyError, TypeError, ValueError):
            key = jwt.PyJWK(fields)
            if key.algorithm_name in ALGORITHMS:
                return None if key.Algorithm.check_key_length(key.Algorithm.prepare_key(key.key)) else key
    return None
