"""The three ways in which things end badly: a request, a connection, a command line."""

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
    "forbidden",
    "blocked",
    "not_found",
    "method_not_allowed",
    "conflict",
    "gone",
    "too_large",
    "too_many",
    "internal",
    "unavailable",
]

_STATUS: dict[Code, int] = {
    "unauthorized": 401,
    "invalid_token": 401,
    "token_expired": 401,
    "forbidden": 403,
    "blocked": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "conflict": 409,
    "gone": 410,
    "too_large": 413,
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

    def as_wire(self) -> dict[str, str]:
        # A message may quote input that no codec can carry, such as a lone surrogate.
        return {"code": self.code, "message": self.message.encode(errors="replace").decode()}


class CloseCode(IntEnum):
    """This connection is over. 40xx: reconnect. 41xx: get a new token. 42xx: stop."""

    RECONNECT = 4000
    INTERNAL_ERROR = 4001
    NO_HELLO = 4002
    TOKEN_EXPIRED = 4100
    TOKEN_INVALID = 4101
    DISCONNECTED = 4200
    UNSUBSCRIBED = 4201


class SetupError(Exception):
    """A command cannot go on. The message is the one line that the operator reads."""
