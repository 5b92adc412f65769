"""Finds the events in stretches of channels' pasts. A crowd that resumes together is one query."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import CTE, CompoundSelect, Connection, Select, Text, case, cast, func, select, union

from ..protocol.names import EVERYONE, Kind, follower_source, user_source
from ..protocol.position import Position
from ..store.dialects import rows_of
from ..store.log import first_seqs
from ..store.tables import event_sources, events, relations
from ..store.tables.bell import notifications
from .routing import CONTENT

_MAX_EVENTS = 500
# A home's query sorts all that lies in its window, so the window is fitted to about one chunk.
FIRST_WINDOW = 10_000
# As many as a thread has in views.py, which is the most.
_SOURCES = [f"source{number}" for number in range(5)]


class Stretch(NamedTuple):
    """What is wanted of a channel's past: the next chunk on the way from `after` to `goal`."""

    kind: Kind
    # Only where the channel differs by user.
    user: str | None
    routes: tuple[str, ...]
    after: Position
    goal: Position
    window: int


class Found(NamedTuple):
    seqs: Sequence[int]
    # Whether they are all that there is as far as the goal.
    whole: bool
    next_window: int


class _Window(NamedTuple):
    stretch: Stretch
    start: int
    width: int

    @property
    def end(self) -> int:
        return min(self.stretch.goal.seq, self.start + self.width)


def find(connection: Connection, stretches: Collection[Stretch]) -> dict[Stretch, Found]:
    found: dict[Stretch, Found] = {}
    for kind in set[Kind](stretch.kind for stretch in stretches):
        windows = [_Window(each, each.after.seq, each.window) for each in stretches if each.kind == kind]
        while windows:
            for window, seqs in _look(connection, kind, windows):
                if len(seqs) == _MAX_EVENTS:
                    found[window.stretch] = Found(seqs, False, 2 * (seqs[-1] - window.start))
                elif (whole := window.end == window.stretch.goal.seq) or seqs:
                    found[window.stretch] = Found(seqs, whole, 4 * window.width)
            windows = [_Window(w.stretch, w.end, 4 * w.width) for w in windows if w.stretch not in found]
    return found


def _look(connection: Connection, kind: Kind, windows: list[_Window]) -> list[tuple[_Window, list[int]]]:
    rows = [(n, w.start, w.end, w.stretch.user, *_sources_of(w.stretch)) for n, w in enumerate(windows)]
    return [
        (windows[number], sorted(map(int, seqs.split())) if seqs else [])
        for number, seqs in connection.execute(_query(connection.dialect.name, kind), {"rows": rows}).all()
    ]


def _sources_of(stretch: Stretch) -> tuple[str, ...]:
    if stretch.kind == "home" and stretch.user:
        return follower_source(stretch.user), user_source(stretch.user), EVERYONE
    assert len(stretch.routes) <= len(_SOURCES)
    return stretch.routes


@cache
def _query(dialect: str, kind: Kind) -> Select[int, str]:
    """For each window, the first positions in it, as one text."""
    numbers = dict.fromkeys(["number", "after", "through"], events.c.seq)
    wanted = rows_of(dialect, "rows", numbers | dict.fromkeys(["owner", *_SOURCES], relations.c.source))
    (seq,) = first_seqs(_seqs_in(wanted, kind), _MAX_EVENTS).subquery().c
    return select(wanted.c.number, select(func.aggregate_strings(cast(seq, Text), " ")).scalar_subquery())


def _seqs_in(wanted: CTE, kind: Kind) -> Select[int] | CompoundSelect[int]:
    w, r = wanted.c, relations.c
    table = {"all": events, "notifications": notifications}.get(kind, event_sources)
    seq = table.c.seq
    between = select(seq).where(seq > w.after, seq <= w.through).correlate(wanted)
    if kind == "all":
        return between.where(events.c.type.in_(CONTENT))
    if kind == "notifications":
        return between.where(notifications.c.recipient == w.owner)

    of_sources = between.where(event_sources.c.source.in_([w[name] for name in _SOURCES]))
    if kind != "home":
        return of_sources.distinct()
    # Follows count as they stood at each event, so a replay brings just what a live socket got.
    of_follows = (
        select(seq)
        .join_from(relations, event_sources, event_sources.c.source == r.source)
        .where(r.owner == w.owner, r.kind == "follow", r.until > w.after)
        .where(seq > case((r.since > w.after, r.since), else_=w.after))
        .where(seq <= case((r.until < w.through, r.until), else_=w.through))
        .correlate(wanted)
    )
    return union(of_sources, of_follows)
