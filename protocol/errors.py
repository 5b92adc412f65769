"""The three ways in which things end badly: a request, a connection, a command line."""

import math
from enum import IntEnum
from typing import Literal

Code = Literal[
    "invalid_request",
    "invalid_cursor",
    "invalid_position",
    "invalid_channel",
    "unauthorized",
    "invalid_token",
    "token_expired",
    "token_revoked",
    "suspended",
    "forbidden",
    "blocked",
    "not_found",
    "method_not_allowed",
    "conflict",
    "gone",
    "too_large",
    "too_many",
    "too_slow",
    "rate_limited",
    "internal",
    "unavailable",
]

_STATUS: dict[Code, int] = {
    "unauthorized": 401,
    "invalid_token": 401,
    "token_expired": 401,
    "token_revoked": 401,
    "suspended": 403,
    "forbidden": 403,
    "blocked": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "conflict": 409,
    "gone": 410,
    "too_large": 413,
    "too_slow": 408,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
}


class Refusal(Exception):
    """This request or command failed. The connection goes on."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code: Code = code
        self.message = message

    @property
    def status(self) -> int:
        return _STATUS.get(self.code, 400)

    def as_wire(self) -> dict[str, str | int]:
        # A message may quote input that no codec can carry, such as a lone surrogate.
        return {"code": self.code, "message": self.message.encode(errors="replace").decode()}


def internal_error() -> Refusal:
    return Refusal("internal", "internal error: the server's log has the cause")


class RateLimited(Refusal):
    def __init__(self, cause: str, wait_seconds: float) -> None:
        self.retry_seconds = math.ceil(wait_seconds)
        super().__init__("rate_limited", f"{cause}: try again in {self.retry_seconds} s")

    def as_wire(self) -> dict[str, str | int]:
        return super().as_wire() | {"retry_after": self.retry_seconds}


class CloseCode(IntEnum):
    """This connection is over. 40xx: reconnect. 41xx: get a new token. 42xx: stop."""

    RECONNECT = 4000
    INTERNAL_ERROR = 4001
    NO_HELLO = 4002
    TRY_LATER = 4003
    TOKEN_EXPIRED = 4100
    TOKEN_INVALID = 4101
    TOKEN_REVOKED = 4102
    DISCONNECTED = 4200
    UNSUBSCRIBED = 4201
    SUSPENDED = 4202

    @classmethod
    def of(cls, refusal: Refusal) -> "CloseCode":
        """For a connection whose caller is refused."""
        match refusal.code:
            case "token_expired":
                return cls.TOKEN_EXPIRED
            case "token_revoked":
                return cls.TOKEN_REVOKED
            case "suspended":
                return cls.SUSPENDED
            case "rate_limited" | "too_many" | "unavailable":
                return cls.TRY_LATER
            case _:
                return cls.TOKEN_INVALID


class SetupError(Exception):
    """A command cannot go on. The message is the one line that the operator reads."""
