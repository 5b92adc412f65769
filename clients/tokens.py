"""A client's token, and where the next one comes from."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Any

import jwt

TokenSource = str | Callable[[], str | Awaitable[str]] | None

# The rest of a token's life allows for a slow callback, and for clocks that differ.
_USED_SHARE = 0.8
# A callback that keeps giving the same token is not asked ever faster as that one runs out.
_LEAST_SECONDS = 0.5


class Tokens:
    def __init__(self, source: TokenSource) -> None:
        self._fetching: asyncio.Task[None] | None = None
        self.use(source)

    def use(self, source: TokenSource) -> None:
        self._callback = source if callable(source) else None
        self.held = source.strip() if isinstance(source, str) else None
        self.renew_at = 0 if self._callback else math.inf

    @property
    def user(self) -> str | None:
        return _claims(self.held).get("sub")

    async def current(self) -> str | None:
        if self._callback and not self._fetching and time.time() >= self.renew_at:
            token = self._callback()
            if isawaitable(token):
                self._fetching = asyncio.create_task(self._fetch(token), name="fetch a token")
            else:
                self._keep(token)
        if self._fetching:
            # Shielded, since others wait for the same token.
            await asyncio.shield(self._fetching)
        return self.held

    def discard(self, refused: str | None) -> bool:
        """Returns whether there may be another to try."""
        if self._callback and refused == self.held:
            self.renew_at = 0
        return bool(self._callback) or refused != self.held

    async def _fetch(self, token: Awaitable[str]) -> None:
        try:
            self._keep(await token)
        finally:
            self._fetching = None

    def _keep(self, token: object) -> None:
        if not isinstance(token, str):
            raise TypeError(f"the token callback must return a str, not {type(token).__name__}")
        self.held = token.strip()
        now, expiry = time.time(), _claims(self.held).get("exp")
        if isinstance(expiry, int | float) and expiry > now:
            self.renew_at = now + max((expiry - now) * _USED_SHARE, _LEAST_SECONDS)
        else:
            # Our clock may be wrong, so the server is left to say when it is no good.
            self.renew_at = math.inf


def _claims(token: str | None) -> dict[str, Any]:
    try:
        return jwt.decode(token or "", options={"verify_signature": False})
    except jwt.InvalidTokenError:
        return {}
