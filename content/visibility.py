"""The one rule of visibility, for pages, live events and replay.

A block hides two people from each other everywhere. A mute hides one person from the other's home.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from sqlalchemy import CompoundSelect, Connection, Select, bindparam, literal, select, union_all

from ..protocol.errors import Refusal
from ..protocol.names import key_of, user_source
from ..store.tables import OPEN, relations

_NOW = OPEN - 1


def _hidden(*kinds: str) -> CompoundSelect[str, int, int]:
    """Who is hidden from `viewer` at any position after `after`, as (source, since, until)."""
    ours, theirs = relations.alias(), relations.alias()
    prefix = literal(user_source(""))
    return union_all(
        *(
            select(ours.c.source, ours.c.since, ours.c.until).where(
                ours.c.owner == bindparam("viewer"),
                ours.c.kind == kind,
                ours.c.until > bindparam("after", _NOW),
            )
            for kind in kinds
        ),
        select(prefix + theirs.c.owner, theirs.c.since, theirs.c.until).where(
            theirs.c.source == prefix + bindparam("viewer"),
            theirs.c.kind == "block",
            theirs.c.until > bindparam("after", _NOW),
        ),
    )


_HIDDEN = {False: _hidden("block"), True: _hidden("block", "mute")}


def hidden_sources(*, in_home: bool = False) -> Select[str]:
    """The rule as a subquery, for the `viewer` parameter, so that pages come back full."""
    return select(_HIDDEN[in_home].subquery().c.source)


class Viewer(NamedTuple):
    """The rule in memory. For each hidden person: the spans of the log in which they are hidden."""

    hidden: Mapping[str, Sequence[tuple[int, int]]]

    def sees(self, author: str | None, seq: int = _NOW) -> bool:
        """An event is shown only if it could be seen when it happened, and can be now."""
        spans = self.hidden.get(author or "", ())
        return not any(until == OPEN or since < seq < until for since, until in spans)

    def require(self, user: str) -> None:
        if not self.sees(user):
            raise Refusal("blocked", "there is a block between you and this user")


SEES_ALL = Viewer(MappingProxyType({}))


def load_viewer(
    connection: Connection, user: str | None, *, in_home: bool = False, after: int = _NOW
) -> Viewer:
    hidden: dict[str, list[tuple[int, int]]] = {}
    if user is not None:
        for source, since, until in connection.execute(_HIDDEN[in_home], {"viewer": user, "after": after}):
            hidden.setdefault(key_of(source), []).append((since, until))
    return Viewer(hidden) if hidden else SEES_ALL
