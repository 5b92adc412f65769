"""What has come from Redis for one hub, and whether it is known to be complete. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..protocol.position import Position
from .lanes import Carried, Lane, Mark, seq_of, unpack

# Marks repeat every half second.
SILENCE_SECONDS = 1.5
# Only a node that can reach Redis and not the database gets this far behind.
_MAX_WAITING_BYTES = 64 << 20
# About what it takes to note one more route of a payload.
_ROUTE_BYTES = 100
# A lane with a longer backlog, as after a restored snapshot, is left to work it off while the log is read.
_MAX_BEHIND_EVENTS = 2_000
_NEVER = 2**63


@dataclass(slots=True)
class _Cover:
    """A lane's marks, joined: nothing after `after` and through `through` was missed."""

    after: int
    through: Position
    heard_at: float


class Release(NamedTuple):
    deliveries: list[tuple[tuple[Carried, ...], list[str]]]
    through: Position


class Inbox:
    def __init__(self, lanes: Sequence[Lane]) -> None:
        self.lanes = frozenset(lanes)
        self._covers: dict[Lane, _Cover] = {}
        # Events through here may have been published while this node was not listening.
        self._deaf_through = _NEVER
        # A payload that went to many routes is unpacked and kept once.
        self._waiting: dict[bytes, tuple[tuple[Carried, ...], list[str]]] = {}
        self._waiting_bytes = 0

    def went_deaf(self) -> None:
        self._deaf_through = _NEVER
        self._covers.clear()
        self._waiting.clear()
        self._waiting_bytes = 0

    def hears_after(self, seq: int) -> None:
        self._deaf_through = seq

    def add(self, route: str, payload: bytes) -> None:
        if waiting := self._waiting.get(payload):
            waiting[1].append(route)
        else:
            self._waiting[payload] = unpack(payload), [route]
            self._waiting_bytes += len(payload)
        self._waiting_bytes += _ROUTE_BYTES
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            newest = max(seq_of(events[-1]) for events, _ in self._waiting.values())
            self._deaf_through = max(self._deaf_through, newest)
            self.forget(newest)

    def mark(self, lane: Lane, mark: Mark, now: float) -> None:
        cover = self._covers.get(lane)
        if cover is None or mark.after.seq > cover.through.seq:
            self._covers[lane] = _Cover(mark.after.seq, mark.through, now)
        # A lane that is redoing old ground, after Redis lost some, is no better than a silent one.
        elif mark.through.seq >= cover.through.seq:
            cover.through, cover.heard_at = mark.through, now

    def carries(self, after: int, now: float) -> bool:
        """Whether Redis will bring all that follows `after`. If not, the log must."""
        return (
            self._deaf_through <= after
            and len(self._covers) == len(self.lanes)
            and all(
                cover.after <= after <= cover.through.seq + _MAX_BEHIND_EVENTS
                and now - cover.heard_at < SILENCE_SECONDS
                for cover in self._covers.values()
            )
        )

    def release(self, after: int) -> Release | None:
        """All through the lowest mark, given that Redis `carries`. It is kept until it is forgotten."""
        through = min(cover.through for cover in self._covers.values())
        if through.seq <= after:
            return None
        deliveries = [
            (due, list(routes))
            for events, routes in self._waiting.values()
            if (due := tuple(event for event in events if after < seq_of(event) <= through.seq))
        ]
        return Release(deliveries, through)

    def forget(self, through: int) -> None:
        self._waiting = {key: entry for key, entry in self._waiting.items() if seq_of(entry[0][-1]) > through}
        self._waiting_bytes = sum(
            len(payload) + _ROUTE_BYTES * len(routes) for payload, (_, routes) in self._waiting.items()
        )
