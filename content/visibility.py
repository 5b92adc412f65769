"""The one rule of visibility, for pages, live events, replay and writes.

A block hides two people from each other everywhere. A mute hides one person from the other's home and bell.
A private community is hidden from all but its members.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from types import MappingProxyType
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Engine,
    Select,
    bindparam,
    exists,
    func,
    literal,
    select,
    union_all,
)

from ..protocol.errors import Refusal
from ..protocol.names import community_source, follower_source, key_of, user_source
from ..protocol.position import Position
from ..store import log
from ..store.cache import Lru
from ..store.dialects import among, values_of
from ..store.log import Event, Gate
from ..store.tables import OPEN, communities, event_sources, relations

# A viewer is a user's id, or None if signed out, or this for the backend, which sees everything.
MODERATOR = ""

_NOW = OPEN - 1
# A viewer with more relations than this is too dear to load again and again.
CROWD = 1_000
_MAX_TIES_IN_CROWDS = 250_000

# A relation as it bears on a viewer: its kind, the other person or the community, since and until.
_Tie = tuple[str, str, int, int]


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Viewer:
    # For each hidden person: the spans of the log in which they are hidden, each with its cause.
    hidden: Mapping[str, Sequence[tuple[int, int, str]]]
    # The communities that it is a member of. None for all.
    memberships: Collection[str | None] | None

    def sees(self, person: str | None, seq: int = _NOW) -> bool:
        """An event is shown only if its author could be seen when it happened, and can be now."""
        spans = self.hidden.get(person or "")
        return not spans or not any(until == OPEN or since < seq < until for since, until, _ in spans)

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


def _with(viewer: Viewer, ties: Sequence[_Tie]) -> Viewer:
    """A copy that also knows of these relations, which may be ones that it knew and have since ended."""
    if not ties:
        return viewer
    hidden, memberships = dict(viewer.hidden), set(viewer.memberships or ())
    for kind, name, since, until in sorted(ties, key=itemgetter(3)):
        if kind == "member":
            (memberships.add if until == OPEN else memberships.discard)(name)
        elif spans := hidden.get(name):
            hidden[name] = (*(s for s in spans if (s[0], s[2]) != (since, kind)), (since, until, kind))
        else:
            hidden[name] = ((since, until, kind),)
    return Viewer(hidden, memberships)


_c = relations.c
_HOLDING = select(_c.owner, _c.kind, _c.source, _c.since).where(
    among("keys", _c.owner, _c.kind, _c.until, _c.source)
)


@cache
def _hiding(dialect: str, kinds: tuple[str, ...]) -> Select[str]:
    (name,) = values_of(dialect, "names", _c.owner).c
    own = select(_c.kind).where(_c.owner == name, _c.kind.in_(kinds), _c.until == OPEN).limit(1)
    return select(name).where(own.scalar_subquery().is_not(None))


def load_toward(
    connection: Connection, wanted: Collection[tuple[str, Gate]], *, in_home: bool = False
) -> dict[str, Viewer]:
    """Viewers that are good only for their own gates, and only now. Writes use these, since they cost the
    same however many blocks anyone has."""
    kinds = ("block", "mute") if in_home else ("block",)
    found = {viewer: SEES_PUBLIC for viewer, _ in wanted}
    people = {
        person for gate in {gate for _, gate in wanted} for person in (gate.author, gate.host) if person
    }
    # Most people hide nobody, and one probe for each of them is cheaper than two for each pair.
    hiding: set[str] = set()
    if people:
        names = [(each,) for each in people.union(found)]
        hiding.update(connection.scalars(_hiding(connection.dialect.name, kinds), {"names": names}))

    keys: set[tuple[str, str, int, str]] = set()
    for viewer, gate in wanted:
        for person in (gate.author, gate.host) if hiding else ():
            if person and viewer in hiding:
                keys.update((viewer, kind, OPEN, user_source(person)) for kind in kinds)
            if person and person in hiding:
                keys.add((person, "block", OPEN, user_source(viewer)))
        if gate.private and gate.community:
            keys.add((viewer, "member", OPEN, community_source(gate.community)))

    ties: dict[str, list[_Tie]] = defaultdict(list)
    for owner, kind, source, since in connection.execute(_HOLDING, {"keys": list(keys)}) if keys else ():
        ties[owner].append((kind, key_of(source), since, OPEN))
        if kind == "block":
            ties[key_of(source)].append(("blocked", owner, since, OPEN))
    found |= {viewer: _with(SEES_PUBLIC, ties[viewer]) for viewer in ties.keys() & found.keys()}
    return found | {MODERATOR: SEES_ALL}


def load_one_toward(connection: Connection, viewer: str, gate: Gate) -> Viewer:
    return load_toward(connection, [(viewer, gate)])[viewer]


def require_no_block(connection: Connection, viewer: str | None, user: str) -> None:
    if viewer:
        load_one_toward(connection, viewer, Gate(user)).require(user)


def _bearing_on(*own_kinds: str) -> CompoundSelect[str, str, str, int, int]:
    """The relations of `viewers` that began or ended after `known`: (viewer, kind, other, since, until)."""
    known = bindparam("known", type_=_c.until.type)
    span, changed = (_c.since, _c.until), (_c.since > known) | ((_c.until > known) & (_c.until < OPEN))
    return union_all(
        select(_c.owner, _c.kind, _c.source, *span).where(
            among("viewers", _c.owner), _c.kind.in_(own_kinds), changed
        ),
        select(_c.source, literal("blocked"), _c.owner, *span).where(
            among("sources", _c.source), _c.kind == "block", changed
        ),
    )


_BEARING = {False: _bearing_on("block", "member"), True: _bearing_on("block", "member", "mute")}
_HAS_NEWS = select(
    exists().where(event_sources.c.source == bindparam("source"), event_sources.c.seq > bindparam("known"))
)


def _ties(connection: Connection, users: list[str], in_home: bool, known: int) -> dict[str, list[_Tie]]:
    ties: dict[str, list[_Tie]] = defaultdict(list)
    parameters = {"viewers": users, "sources": list(map(user_source, users)), "known": known}
    for own, kind, other, since, until in connection.execute(_BEARING[in_home], parameters).all():
        user, name = (key_of(own), other) if kind == "blocked" else (own, key_of(other))
        ties[user].append((kind, name, since, until))
    return ties


class _Crowd(NamedTuple):
    """Nobody chooses how many block them. Such a viewer is loaded once, shared by all its pages and
    subscriptions, and from then on only brought up to date."""

    viewer: Viewer
    # It holds all through here, and perhaps a little more.
    position: Position

    def size(self) -> int:
        """However large one is, it is kept, both for home and for elsewhere."""
        return min(len(self.viewer.hidden) + len(self.viewer.memberships or ()), _MAX_TIES_IN_CROWDS)


# For each database, by user and by whether it is for home.
_crowds: WeakKeyDictionary[Engine, Lru[tuple[str, bool], _Crowd]] = WeakKeyDictionary()


def _caught_up(connection: Connection, user: str, in_home: bool, crowd: _Crowd) -> Viewer | None:
    """None if the database was restored, or has forgotten what ended since."""
    viewer, position = crowd
    if connection.scalar(_HAS_NEWS, {"source": follower_source(user), "known": position.seq}):
        viewer = _with(viewer, _ties(connection, [user], in_home, position.seq)[user])
    return viewer if position in log.held(connection, [position]) else None


# By user, by whether it is for home, and by whether it has the relations that have ended.
_in_use: WeakValueDictionary[tuple[str, bool, bool], Viewer] = WeakValueDictionary()


def _shared(user: str, in_home: bool, ties: list[_Tie], after: int) -> Viewer:
    """Each subscription holds its viewer, and a copy of a thousand blocks is 300 KB. So equal ones are one
    object, and `after` has only two outcomes: all the relations that have ended, or none."""
    with_ended = any(after < until < OPEN for *_, until in ties)
    viewer = _with(SEES_PUBLIC, [tie for tie in ties if with_ended or tie[3] == OPEN])
    if viewer is SEES_PUBLIC:
        return viewer
    if (held := _in_use.get((user, in_home, with_ended))) is None or held != viewer:
        held = _in_use[user, in_home, with_ended] = viewer
    return held


def load_viewers(
    connection: Connection, viewers: Collection[str | None], *, in_home: bool = False, after: int = _NOW
) -> dict[str | None, Viewer]:
    """Good for anything after `after`. A write, which may yet be undone, must use `load_toward`."""
    found: dict[str | None, Viewer] = dict.fromkeys(viewers, SEES_PUBLIC)
    found[MODERATOR] = SEES_ALL
    if not (users := {user for user in viewers if user}):
        return found

    head = log.read_head(connection)
    crowds = _crowds.setdefault(connection.engine, Lru(_Crowd.size, 2 * _MAX_TIES_IN_CROWDS))
    crowded: dict[str, Viewer] = {}
    for user in users:
        if (crowd := crowds.get((user, in_home))) and (
            viewer := _caught_up(connection, user, in_home, crowd)
        ):
            crowded[user] = viewer
    for user, ties in _ties(connection, list(users - crowded.keys()), in_home, known=-1).items():
        if len(ties) > CROWD:
            crowded[user] = _with(SEES_PUBLIC, ties)
        else:
            found[user] = _shared(user, in_home, ties, after)

    for user, viewer in crowded.items():
        crowds.keep((user, in_home), _Crowd(viewer, head))
    return {**found, **crowded}


def is_open(source: ColumnElement[str], *, in_home: bool = False) -> ColumnElement[bool]:
    """The rule as far as it covers whole sources, for the `viewer` parameter. It spares a page from
    reading all of a hidden source only to drop it."""
    table, prefix = relations.alias(), user_source("")
    c, viewer = table.c, bindparam("viewer", type_=_c.owner.type)

    def has(kind: str, own: ColumnElement[bool], *other: ColumnElement[bool]) -> ColumnElement[bool]:
        """Whether the viewer has any at all is asked once, and spares most viewers the question for each row.
        Neither is an EXISTS, for which PostgreSQL might read all of the viewer's."""
        some = select(c.kind).where(c.kind == kind, c.until == OPEN, own).limit(1).correlate_except(table)
        return some.scalar_subquery().is_not(None) & some.where(*other).scalar_subquery().is_not(None)

    ours, to_source = c.owner == viewer, c.source == source
    hidden = has("block", ours, to_source) | has(
        "block",
        c.source == literal(prefix) + viewer,
        c.owner == func.substr(source, len(prefix) + 1),
        literal(prefix) + c.owner == source,
    )
    if in_home:
        hidden |= has("mute", ours, to_source)
    private = exists().where(communities.c.source == source, communities.c.private)
    return ~hidden & (~private | has("member", ours, to_source))
