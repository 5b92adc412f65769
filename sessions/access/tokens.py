"""Checks the JWTs that the host application, or its identity provider, signs."""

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
from .keys import ALGORITHMS, KeySet
from .settings import AccessSettings

# A host whose clock runs ahead issues tokens with an `iat` and an `nbf` in our future.
_CLOCK_SKEW_SECONDS = 60


class _UnknownKey(Refusal):
    def __init__(self) -> None:
        super().__init__("invalid_token", "the token was not signed with a key that --jwks-url lists")


class Tokens:
    def __init__(self, secrets: Sequence[str], settings: AccessSettings, *, public: bool) -> None:
        self.public = public
        self._secrets = secrets
        self._settings = settings
        # `exp` is checked at each use, since tokens are remembered.
        self._checks: Options = {
            "verify_exp": False,
            "verify_iat": False,
            "verify_jti": False,
            "verify_aud": settings.audience is not None,
        }
        self._remembered = lru_cache(maxsize=10_000)(self._verify)
        self.key_set = KeySet(settings.jwks_url, self._remembered.cache_clear) if settings.jwks_url else None

    async def caller(self, token: str | None, *, remember: bool) -> Caller:
        if token is None:
            if self.public:
                return SIGNED_OUT
            raise Refusal(
                "unauthorized", "a token is needed: in `Authorization: Bearer`, or in a socket's `hello`"
            )

        try:
            caller = self._remembered(token) if remember else self._verify(token)
        except _UnknownKey:
            caller = await self._verify_with_new_keys(token)
        if not caller.expires_at > time.time():
            raise Refusal("token_expired", "the token has expired")
        return caller

    async def _verify_with_new_keys(self, token: str) -> Caller:
        assert self.key_set
        await self.key_set.look_again()
        if self.key_set.failing:
            # The token may be good, so its holder is not told to throw it away.
            raise Refusal("unavailable", "the token's key is not known, and --jwks-url cannot be fetched")
        return self._verify(token)

    def _verify(self, token: str) -> Caller:
        try:
            header = jwt.get_unverified_header(token) if self.key_set else {}
            if self.key_set and header.get("alg") in ALGORITHMS:
                return self._verify_by_key(token, header.get("kid"), header["alg"], self.key_set.keys)
            for secret in self._secrets:
                if caller := self._decode(token, secret, "HS256"):
                    return caller
        except (jwt.InvalidTokenError, msgspec.ValidationError, UnicodeError, RecursionError) as error:
            raise Refusal("invalid_token", invalid(error, "the token is not valid: ").message) from None
        raise Refusal("invalid_token", "the token was not signed with this server's secret")

    def _verify_by_key(self, token: str, key_id: str | None, algorithm: str, keys: list[jwt.PyJWK]) -> Caller:
        """A key is used only with the one algorithm that its provider lists it for."""
        for key in keys:
            fits = key.algorithm_name == algorithm and key_id in (None, key.key_id)
            if fits and (caller := self._decode(token, key, algorithm)):
                return caller
        raise _UnknownKey

    def _decode(self, token: str, key: str | jwt.PyJWK, algorithm: str) -> Caller | None:
        """None if it was signed with another key."""
        try:
            fields = jwt.decode(
                token,
                key,
                [algorithm],
                self._checks,
                issuer=self._settings.issuer,
                audience=self._settings.audience,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.InvalidSignatureError:
            return None
        claims = msgspec.convert(fields, Claims)
        # Such a token, as one with `iat` in milliseconds, would outlive every revocation.
        if claims.iat is not None and not claims.iat < time.time() + _CLOCK_SKEW_SECONDS:
            raise Refusal("invalid_token", "the token's `iat` is in the future: it must be in seconds")
        return Caller.of(claims)
