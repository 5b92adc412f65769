"""Signs tokens, as the host application's backend does."""

import time
from collections.abc import Sequence
from typing import Any

import jwt


def sign_token(
    secret: str,
    user: str,
    *,
    ttl_seconds: float = 3600,
    scope: str | None = None,
    can: str | None = None,
    channels: Sequence[str] = (),
    issuer: str | None = None,
    audience: str | None = None,
) -> str:
    now = time.time()
    claims: dict[str, Any] = {"sub": user, "iat": int(now), "exp": int(now + ttl_seconds)}
    optional = {
        "scope": scope,
        "can": can,
        "channels": list(channels) or None,
        "iss": issuer,
        "aud": audience,
    }
    return jwt.encode(claims | {name: value for name, value in optional.items() if value is not None}, secret)
