"""The one rule of visibility, for pages, live events, replay and writes.

A block hides two people from each other everywhere. A mute hides one person from the other's home and bell.
A private community is hidden from all but its members.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    bindparam,
    exists,
    literal,
    select,
    union_all,
)

from ..protocol.errors import Refusal
from ..protocol.names import key_of, user_source
from ..store.dialects import among
from ..store.log import Event, Gate
from ..store.tables import OPEN, communities, relations

# A viewer is a user's id, or None if signed out, or this for the backend, which sees everything.
MODERATOR = ""

_NOW = OPEN - 1


class Viewer(NamedTuple):
    # For each hidden person: the spans of the log in which they are hidden.
    hidden: Mapping[str, Sequence[tuple[int, int]]]
    # The communities that it is a member of. None for all.
    memberships: Container[str | None] | None

    def sees(self, person: str | None, seq: int = _NOW) -> bool:
        """An event is shown only if its author could be seen when it happened, and can be now."""
        spans = self.hidden.get(person or "")
        return not spans or not any(until == OPEN or since < seq < until for since, until in spans)

    def enters(self, private_community: str | None) -> bool:
        return self.memberships is None or private_community in self.memberships

    def admits(self, gate: Gate | Event, seq: int = _NOW) -> bool:
        if gate.private and not self.enters(gate.community):
            return False
        return not self.hidden or (self.sees(gate.author, seq) and self.sees(gate.host, seq))

    def require(self, user: str) -> None:
        if not self.sees(user):
            raise Refusal("blocked", "there is a block between you and this user")


SEES_ALL = Viewer(MappingProxyType({}), None)
SEES_PUBLIC = Viewer(SEES_ALL.hidden, ())


def shows_status(status: str, author: str | None, viewer: str | None) -> bool:
    """For an item that is asked for by id. Pages and streams carry only what is live."""
    if status == "deleted":
        return False
    return status == "live" or viewer == MODERATOR or (status == "held" and viewer == author)


def _bearing_on(*own_kinds: str) -> CompoundSelect[str, str, str, int, int]:
    """The relations that bear on what `viewers` see after `after`: (viewer, kind, other, since, until)."""
    c, after = relations.c, bindparam("after", type_=relations.c.until.type)
    span = c.since, c.until
    return union_all(
        select(c.owner, c.kind, c.source, *span).where(
            among("viewers", c.owner), c.kind.in_(own_kinds), c.until > after
        ),
        select(c.source, literal("blocked"), c.owner, *span).where(
            among("sources", c.source), c.kind == "block", c.until > after
        ),
    )


_BEARING = {False: _bearing_on("block", "member"), True: _bearing_on("block", "member", "mute")}


def load_viewers(
    connection: Connection, viewers: Collection[str | None], *, in_home: bool = False, after: int = _NOW
) -> dict[str | None, Viewer]:
    hidden: dict[str, dict[str, list[tuple[int, int]]]] = defaultdict(dict)
    memberships: dict[str, set[str | None]] = defaultdict(set)
    if users := [user for user in viewers if user]:
        parameters = {"viewers": users, "sources": list(map(user_source, users)), "after": after}
        for own, kind, other, since, until in connection.execute(_BEARING[in_home], parameters):
            user, name = (key_of(own), other) if kind == "blocked" else (own, key_of(other))
            if kind != "member":
                hidden[user].setdefault(name, []).append((since, until))
            elif until == OPEN:
                memberships[user].add(name)

    found: dict[str | None, Viewer] = dict.fromkeys(viewers, SEES_PUBLIC)
    found[MODERATOR] = SEES_ALL
    for user in hidden.keys() | memberships.keys():
        found[user] = Viewer(hidden.get(user, SEES_ALL.hidden), memberships.get(user, ()))
    return found


def load_viewer(connection: Connection, viewer: str | None, *, in_home: bool = False) -> Viewer:
    return load_viewers(connection, [viewer], in_home=in_home)[viewer]


def is_open(source: ColumnElement[str], *, in_home: bool = False) -> ColumnElement[bool]:
    """The rule as far as it covers whole sources, for the `viewer` parameter. It spares a page from
    reading all of a hidden source only to drop it."""
    c, viewer, prefix = (
        relations.alias().c,
        bindparam("viewer", type_=relations.c.owner.type),
        literal(user_source("")),
    )
    ours = select(c.source).where(c.owner == viewer, c.until == OPEN)
    hidden = union_all(
        ours.where(c.kind.in_(["block", "mute"] if in_home else ["block"])),
        select(prefix + c.owner).where(c.source == prefix + viewer, c.kind == "block", c.until == OPEN),
    )
    private = exists().where(communities.c.source == source, communities.c.private)
    return source.not_in(hidden) & (~private | source.in_(ours.where(c.kind == "member")))
