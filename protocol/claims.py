"""The claims of a token, and what overrides them."""

import re
from typing import Literal, get_args

from msgspec import Struct

from .models import Name

Ability = Literal["read", "vote", "comment", "post", "follow", "profile"]
ABILITIES: tuple[Ability, ...] = get_args(Ability)
SCOPES = ("backend", "ops")

_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Claims(Struct):
    sub: Name
    exp: float
    iat: float | None = None
    scope: str | list[str] = ""
    can: str | list[str] | None = None
    channels: list[str] = []

    def __post_init__(self) -> None:
        if _SURROGATE.search(self.sub):
            raise ValueError("`sub` must be UTF-8 text")


class Suspension(Struct):
    suspended: bool


def words(claim: str | list[str]) -> list[str]:
    """Identity providers write such claims both as a list and as one space-separated string."""
    return claim.split() if isinstance(claim, str) else claim
