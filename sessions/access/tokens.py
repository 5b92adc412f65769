"""Checks the JWTs that the host application signs."""

import time
from collections.abc import Sequence
from functools import lru_cache

import jwt
import msgspec
from jwt.types import Options

from ...protocol.claims import Claims
from ...protocol.codec import invalid
from ...protocol.errors import Refusal
from .caller import SIGNED_OUT, Caller

# `exp` is checked at each use, since tokens are remembered. The other three claims mean nothing here.
_CHECKS: Options = {"verify_exp": False, "verify_iat": False, "verify_aud": False, "verify_jti": False}
# A host whose clock runs ahead issues tokens with an `nbf` in our future.
_CLOCK_SKEW_SECONDS = 60


class Tokens:
    def __init__(self, secrets: Sequence[str], *, public: bool) -> None:
        self._secrets = secrets
        self.public = public
        self._remembered = lru_cache(maxsize=10_000)(self._verify)

    def caller(self, token: str | None, *, remember: bool = False) -> Caller:
        """`remember` is for HTTP, which shows the same token with every request."""
        if token is None:
            if self.public:
                return SIGNED_OUT
            raise Refusal(
                "unauthorized", "a token is needed: in `Authorization: Bearer`, or in a socket's `hello`"
            )

        caller = self._remembered(token) if remember else self._verify(token)
        if not caller.expires_at > time.time():
            raise Refusal("token_expired", "the token has expired")
        return caller

    def _verify(self, token: str) -> Caller:
        for secret in self._secrets:
            try:
                claims = jwt.decode(token, secret, ["HS256"], _CHECKS, leeway=_CLOCK_SKEW_SECONDS)
                return Caller.of(msgspec.convert(claims, Claims))
            except jwt.InvalidSignatureError:
                continue
            except (jwt.InvalidTokenError, msgspec.ValidationError, UnicodeError, RecursionError) as error:
                raise Refusal("invalid_token", invalid(error, "the token is not valid: ").message) from None
        raise Refusal("invalid_token", "the token was not signed with this server's secret")
