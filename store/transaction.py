"""A transaction that holds the head of the log."""

import secrets
from typing import Any, NamedTuple

import orjson
from msgspec.structs import astuple
from sqlalchemy import Connection, select, update

from ..protocol.messages import EventType
from ..protocol.position import Position
from .dialects import insert_many
from .log import Event, Gate
from .tables import event_sources, events, head

_OPEN_GATE = Gate()
_LOCK_HEAD = select(head.c.seq, head.c.clock, head.c.serial, head.c.celebrity_threshold).with_for_update()
_MOVE_HEAD = update(head)
_EVENT_NAMES = *Event.__struct_fields__, "request_key", "request_digest"

# An id is the millisecond of its item's creation and then this many bits of a running count,
# so ids sort in `new` order.
SERIAL_BITS = 21
_SERIAL_MASK = (1 << SERIAL_BITS) - 1


class RequestMark(NamedTuple):
    """Digests of an Idempotency-Key with its owner, and of the request that it came with."""

    key: str
    digest: str


class Transaction:
    """Locks the head first, so no other write runs beside it, and rules need not think about races."""

    def __init__(self, connection: Connection, wall_clock: int) -> None:
        self.connection = connection
        self.seq: int
        self.celebrity_threshold: int
        self.seq, clock, self._serial, self.celebrity_threshold = connection.execute(_LOCK_HEAD).one()
        # Never runs backwards, whichever node's clock it is read from.
        self._clock: int = max(clock, wall_clock)
        self._tag = secrets.randbits(32)
        self._first_seq = self.seq
        self._event_rows: list[tuple[Any, ...]] = []
        self._source_rows: list[tuple[str, int]] = []

    def now(self) -> int:
        self._clock += 1
        return self._clock

    def new_id(self, created_at: int) -> int:
        self._serial += 1
        count = self._serial & _SERIAL_MASK
        if count == _SERIAL_MASK:
            # The count is about to wrap, and the next id must still be the higher.
            self._clock += 1_000
        return (created_at // 1_000) << SERIAL_BITS | count

    def log(
        self,
        kind: EventType,
        sources: list[str],
        data: bytes = b"",
        *,
        gate: Gate = _OPEN_GATE,
        pushed: bool = False,
        item: int | None = None,
        mark: RequestMark | None = None,
    ) -> Event:
        """Appends an event. Naming its `item` lets a deletion find and erase its data."""
        self.seq += 1
        event = Event(
            self.seq, self._tag, kind, sources, gate.author, pushed, data, item, self._clock, *gate[1:]
        )
        fields = astuple(event)
        self._event_rows.append((*fields[:3], orjson.dumps(sources), *fields[4:], *(mark or (None, None))))
        # Counts are state: a reader who was away is sent their present values, so none is looked up again.
        if kind != "counts":
            self._source_rows += [(source, self.seq) for source in sources]
        return event

    def flush(self) -> None:
        """Writes the events logged so far, so that later statements see them."""
        if self._event_rows:
            insert_many(self.connection, events, _EVENT_NAMES, self._event_rows, skip_taken=False)
            insert_many(
                self.connection, event_sources, ("source", "seq"), self._source_rows, skip_taken=False
            )
            self._event_rows, self._source_rows = [], []

    def finish(self) -> Position | None:
        """The last step before the commit. Returns the new head, if anything was logged."""
        self.flush()
        if self.seq == self._first_seq:
            return None
        moved = {"seq": self.seq, "tag": self._tag, "clock": self._clock, "serial": self._serial}
        self.connection.execute(_MOVE_HEAD, moved)
        return Position(self.seq, self._tag)
