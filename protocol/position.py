"""A place in the event log."""

import re
from typing import NamedTuple, Self

from .errors import Refusal

_FORM = re.compile(r"([0-9a-f]{8})\.(0|[1-9][0-9]{0,17})")


class Position(NamedTuple):
    seq: int
    # Random for each commit. A restored database gives out the same `seq` again, but not the same tag.
    tag: int

    def __str__(self) -> str:
        # The tag leads because neighbouring events share it, which deflate rewards.
        return f"{self.tag:08x}.{self.seq}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _FORM.fullmatch(text)):
            raise Refusal("invalid_position", f"{text[:60]!r} is not a position that this server gave out")
        return cls(int(match[2]), int(match[1], 16))
