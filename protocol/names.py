"""Channel names, and the names of the sources that events come from.

A source is what an event is about. Most channels carry the one source of the same name.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple, Self, cast

from . import limits
from .errors import Refusal

HOME = "home"
ALL = "all"
OPS = "ops"
NOTIFICATIONS = "notifications"
# The source of a change to what anyone at all may see.
EVERYONE = "everyone"

Kind = Literal[
    "home",
    "notifications",
    "all",
    "ops",
    "user",
    "community",
    "tag",
    "comments",
    "thread",
    "counts",
    "app",
    "watchers",
]
# The kinds of channel whose watchers are counted.
WATCHED = "thread", "app"

_CHANNEL = re.compile(
    r"(home|notifications|all|ops)|(user|community|tag|comments|thread|counts|app):"
    rf"([^\x00\ud800-\udfff]{{1,{limits.NAME_CHARS}}})"
)


@lru_cache(maxsize=4_096)
def interned(name: str) -> str:
    """One copy of a name that many subscriptions hold. Early Python 3.12 frees none from `sys.intern`."""
    return name


class Channel(NamedTuple):
    name: str
    kind: Kind
    key: str

    @property
    def subject(self) -> "Channel":
        """The channel whose rules of access apply: its own, or the one whose watchers it counts."""
        return self.parse(self.key) if self.kind == "watchers" else self

    @classmethod
    def parse(cls, name: str) -> Self:
        if name.startswith(tuple(f"watchers:{kind}:" for kind in WATCHED)):
            return cls(interned(name), "watchers", cls.parse(key_of(name)).name)
        if not (match := _CHANNEL.fullmatch(name)):
            raise Refusal(
                "invalid_channel",
                f"{name[:60]!r} is not a channel: use home, notifications, all, user:ID, community:NAME, "
                f"tag:NAME, comments:NAME, thread:ID, counts:ID, app:NAME, watchers:thread:ID or "
                f"watchers:app:NAME, with at most {limits.NAME_CHARS} characters after the colon",
            )
        return cls(interned(name), cast(Kind, interned(match[1] or match[2])), interned(match[3] or ""))


def user_source(user: str) -> str:
    return f"user:{user}"


def follower_source(user: str) -> str:
    """Changes to what makes up this user's home. Posts are pushed to the user under the same name."""
    return f"follower:{user}"


def is_follower_source(source: str) -> bool:
    return source.startswith("follower:")


def access_source(user: str) -> str:
    """Changes to what this user may see: blocks either way, and memberships."""
    return f"access:{user}"


def notified_source(user: str) -> str:
    return f"notified:{user}"


def counted_as(route: str) -> str:
    """In figures, people's own routes are one channel."""
    return HOME if is_follower_source(route) else NOTIFICATIONS if route.startswith("notified:") else route


def is_user_source(source: str) -> bool:
    return source.startswith("user:")


def community_source(name: str) -> str:
    return f"community:{name}"


def is_community_source(source: str) -> bool:
    return source.startswith("community:")


def tag_source(tag: str) -> str:
    """People type one tag in many ways, and it is the same in any case."""
    return "tag:" + unicodedata.normalize("NFC", tag.lower())


def comments_source(community: str) -> str:
    return f"comments:{community}"


def thread_source(post: int) -> str:
    return f"thread:{post}"


def counts_source(post: int) -> str:
    return f"counts:{post}"


def comment_counts_source(post: int) -> str:
    return f"comment-counts:{post}"


def key_of(source: str) -> str:
    return source.partition(":")[2]
