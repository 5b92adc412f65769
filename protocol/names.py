"""Channel names, and the names of the sources that events come from.

A source is what an event is about. Most channels carry the one source of the same name.
"""

import re
import sys
from typing import Literal, NamedTuple, Self, cast

from . import limits
from .errors import Refusal

HOME = "home"
ALL = "all"
OPS = "ops"

Kind = Literal["home", "all", "ops", "user", "app"]

_CHANNEL = re.compile(rf"(home|all|ops)|(user|app):([^\x00\ud800-\udfff]{{1,{limits.NAME_CHARS}}})")


class Channel(NamedTuple):
    name: str
    kind: Kind
    key: str

    @classmethod
    def parse(cls, name: str) -> Self:
        if not (match := _CHANNEL.fullmatch(name)):
            raise Refusal(
                "invalid_channel",
                f"{name[:60]!r} is not a channel: use home, all, user:ID or app:NAME, "
                f"with at most {limits.NAME_CHARS} characters after the colon",
            )
        return cls(sys.intern(name), cast(Kind, sys.intern(match[1] or match[2])), sys.intern(match[3] or ""))


def user_source(user: str) -> str:
    return f"user:{user}"


def follower_source(user: str) -> str:
    """Changes to what makes up this user's home. Posts are pushed to the user under the same name."""
    return f"follower:{user}"


def is_follower_source(source: str) -> bool:
    return source.startswith("follower:")


def blocks_source(user: str) -> str:
    """Blocks by or against this user."""
    return f"blocks:{user}"


def key_of(source: str) -> str:
    return source.partition(":")[2]
