"""The event log: every change, in commit order, with no holes in its numbering."""

from bisect import bisect
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import orjson
from msgspec import Struct
from sqlalchemy import (
    CompoundSelect,
    Connection,
    Integer,
    Row,
    Select,
    bindparam,
    delete,
    func,
    literal_column,
    select,
    update,
)

from ..protocol.messages import EventType
from ..protocol.position import Position
from .database import ERASED
from .dialects import among
from .tables import OPEN, event_sources, events, head, relations


class Event(Struct, eq=False, dict=True, array_like=True):
    seq: int
    tag: int
    type: EventType
    sources: list[str]
    # Whose content this is, for the rule of visibility.
    author: str | None = None
    # Whether it goes to each of the author's followers. If not, they listen to the author.
    pushed: bool = False
    # JSON. Empty if there is none, or if the item has been deleted since.
    data: bytes = b""
    # The post or comment that it is about.
    item: int | None = None
    # When its commit began, in microseconds.
    created_at: int = 0
    # With `author`, what the rule of visibility needs: see `Gate`.
    host: str | None = None
    community: str | None = None
    private: bool = False

    @property
    def position(self) -> Position:
        return Position(self.seq, self.tag)

    @cached_property
    def encoded(self) -> dict[Hashable, list[bytes]]:
        """The event as messages, by channel and encoding, so that each is made once."""
        return {}

    @cached_property
    def forms(self) -> dict[EventType, "Event"]:
        """The event as each type that it has for someone. They all share this."""
        return {self.type: self}


class Gate(NamedTuple):
    """Whose content something is, and where it stands."""

    author: str | None = None
    # For a comment, the author of its post.
    host: str | None = None
    community: str | None = None
    private: bool = False


class Chunk(NamedTuple):
    events: list[Event]
    # Whether a limit cut it short, so that more may follow.
    cut: bool


EVENT_COLUMNS = [events.c[name] for name in Event.__struct_fields__]


def event_of(row: Row[*tuple[Any, ...]]) -> Event:
    event = Event(*row[: len(EVENT_COLUMNS)])
    event.sources = orjson.loads(row[3])
    return event


def first_seqs(seqs: Select[Any] | CompoundSelect[Any], count: int) -> Select[Any] | CompoundSelect[Any]:
    # Were the limit a parameter, PostgreSQL's generic plan would expect many rows and scan the log.
    return seqs.order_by(seqs.selected_columns[0]).limit(literal_column(str(count), Integer))


class Scan:
    """Reads the events that a query of positions names, oldest first, in chunks of bounded size."""

    def __init__(self, seqs: Select[Any] | CompoundSelect[Any], max_events: int, max_bytes: int) -> None:
        self._max_events = max_events
        self._max_bytes = max_bytes
        wanted = first_seqs(seqs, max_events).subquery()
        size = func.length(events.c.data)
        sized = (
            select(events.c.seq, (func.sum(size).over(order_by=events.c.seq) - size).label("bytes_before"))
            .join(wanted, wanted.c[0] == events.c.seq)
            .subquery()
        )
        self._query = (
            select(*EVENT_COLUMNS)
            .join(sized, sized.c.seq == events.c.seq)
            .where(sized.c.bytes_before < max_bytes)
            .order_by(events.c.seq)
        )

    def __call__(self, connection: Connection, **parameters: Any) -> Chunk:
        found = [event_of(row) for row in connection.execute(self._query, parameters).all()]
        full = len(found) == self._max_events or sum(len(event.data) for event in found) >= self._max_bytes
        return Chunk(found, full)


_HEAD = select(head.c.seq, head.c.tag)
_TAGS = select(events.c.seq, events.c.tag).where(among("seqs", events.c.seq))
_EVENTS = select(*EVENT_COLUMNS).where(among("seqs", events.c.seq))
# The news that an item has gone holds no text, and must reach those who still show it.
_WITH_TEXT = (
    select(events.c.seq)
    .where(among("items", events.c.item), events.c.type != "post.deleted", events.c.type != "comment.deleted")
    .limit(bindparam("limit"))
)
_ERASE = update(events).where(among("seqs", events.c.seq)).values(data=b"", item=None)
_SOURCE_BYTES_A_PRUNE = 50_000
_FROM = Scan(select(events.c.seq).where(events.c.seq >= bindparam("start")), 5_000, 8 << 20)


def read_head(connection: Connection) -> Position:
    return Position(*connection.execute(_HEAD).one())


def held(connection: Connection, positions: Sequence[Position]) -> set[Position]:
    """Those of `positions` that the log can go on from."""
    rows = connection.execute(_TAGS, {"seqs": list({position.seq for position in positions})})
    return {Position(*row) for row in rows}


def read_after(connection: Connection, position: Position) -> Chunk | None:
    return following(position, _FROM(connection, start=position.seq))


def following(position: Position, chunk: Chunk) -> Chunk | None:
    """The rest of a chunk that was read from `position` on. None if that position is gone: the database
    was restored, or has been pruned past it."""
    found, cut = chunk
    return Chunk(found[1:], cut) if found and found[0].position == position else None


def read_events(connection: Connection, seqs: list[int]) -> list[Event]:
    return [event_of(row) for row in connection.execute(_EVENTS, {"seqs": seqs})]


def erase(connection: Connection, items: list[int], limit: int) -> bool:
    """Takes the items' text out of at most so many events, and tells whether more may be left. The rows
    stay, as clients may hold their positions."""
    seqs = connection.scalars(_WITH_TEXT, {"items": items, "limit": limit}).all()
    connection.execute(_ERASE, {"seqs": seqs})
    connection.info[ERASED] = True
    return len(seqs) == limit


def prune(connection: Connection, before: int, max_events: int = 500) -> bool:
    """Drops the oldest events from before that time, and tells whether more are due.

    The newest of them stays, so the head is always a position that can be resumed from.
    """
    columns = events.c.seq, events.c.sources, events.c.created_at
    oldest = connection.execute(select(*columns).order_by(events.c.seq).limit(max_events)).all()
    expired = [row for row in oldest if row.created_at < before]
    if len(expired) < 2:
        return False

    # An event of an import may have thousands of sources, each with a row.
    sizes = list(accumulate(len(row.sources) for row in expired))
    *dropped, kept = taken = expired[: max(2, bisect(sizes, _SOURCE_BYTES_A_PRUNE))]
    connection.execute(delete(events).where(events.c.seq < kept.seq))
    pairs = [{"s": source, "q": row.seq} for row in dropped for source in orjson.loads(row.sources)]
    if pairs:
        one = (event_sources.c.source == bindparam("s")) & (event_sources.c.seq == bindparam("q"))
        connection.execute(delete(event_sources).where(one), pairs)
    ended = relations.c.until < bindparam("open", OPEN, literal_execute=True)
    connection.execute(delete(relations).where(ended, relations.c.until <= kept.seq))
    return len(taken) < len(expired) or len(expired) == max_events
