"""Hands routed events to the subscriptions on this node, one round at a time."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Protocol

from prometheus_client import Counter, Histogram

from ..protocol.names import WATCHED, counted_as
from ..protocol.position import Position
from .batch import Batch, Batches, heard_through
from .pacing import Pace
from .routing import Delivery

logger = logging.getLogger(__name__)

DELIVERIES = Counter("feedline_deliveries", "Live events handed to subscriptions.")
LATENCY_BOUNDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30)
LATENCY = Histogram(
    "feedline_delivery_seconds",
    "For each round of delivery, from the commit of its oldest event to the write to its last socket.",
    buckets=LATENCY_BOUNDS,
)

_MEMBERS_BETWEEN_LOOKS = 64
_COUNTED = tuple(f"{kind}:" for kind in (*WATCHED, "watchers"))


class Member(Protocol):
    due: Batch | None

    def flush(self) -> None:
        """Sends `due` and clears it, or keeps it to send after catching up."""

    def show(self, state: Batch) -> None:
        """Sends it if it can, unless that very batch was the last that it showed."""


class Hub:
    def __init__(self, position: Position, on_emptied: Callable[[str], None]) -> None:
        """`on_emptied` is given each route that loses its last member."""
        # Every event through here has been sent to its members, or is in their `due`.
        self.position = position
        # Where the current round began: a live member that has something due is complete through here.
        self.previous = position
        # These are flushed in every round before the rest, whose sessions they may end.
        self.first: list[Member] = []
        self._on_emptied = on_emptied
        # In the order that they joined, which is how they lie in memory, here and in the kernel.
        self._members: dict[str, dict[Member, None]] = {}
        self._waiters: dict[asyncio.Future[None], int] = {}
        self._stirred: set[str] = set()
        self._heat = defaultdict[str, int](int)

    def join(self, member: Member, routes: Iterable[str]) -> None:
        """The member gets every event on these routes after `position`."""
        for route in routes:
            self._members.setdefault(route, {})[member] = None
            if route.startswith(_COUNTED):
                self._stirred.add(route)

    def leave(self, member: Member, routes: Iterable[str]) -> None:
        member.due = None
        for route in routes:
            members = self._members[route]
            members.pop(member, None)
            if route.startswith(_COUNTED):
                self._stirred.add(route)
            if not members:
                del self._members[route]
                self._on_emptied(route)

    def listens_on(self, route: str) -> bool:
        return route in self._members

    def members_of(self, route: str) -> Collection[Member]:
        return self._members.get(route, ())

    def take_stirred(self) -> set[str]:
        """The routes to do with watchers that someone has joined or left since the last call."""
        stirred, self._stirred = self._stirred, set()
        return stirred

    def audiences(self) -> list[tuple[str, int]]:
        return [(route, len(members)) for route, members in self._members.items()]

    def take_heat(self) -> dict[str, int]:
        """Deliveries by route since the last call."""
        heat, self._heat = self._heat, defaultdict[str, int](int)
        return heat

    async def reach(self, seq: int) -> None:
        if self.position.seq < seq:
            reached = asyncio.get_running_loop().create_future()
            self._waiters[reached] = seq
            try:
                await reached
            finally:
                del self._waiters[reached]

    async def deliver(self, deliveries: Iterable[Delivery], through: Position) -> None:
        """One round. What arrives while it lasts goes out together in the next."""
        touched, oldest = self._dispatch(deliveries)
        self.previous, self.position = self.position, through
        for reached, seq in self._waiters.items():
            if seq <= through.seq and not reached.done():
                reached.set_result(None)

        pace = Pace(through.seq - self.previous.seq)
        for start in range(0, len(touched), _MEMBERS_BETWEEN_LOOKS):
            if time.monotonic() > pace.pause_at:
                await pace.pause()
            for member in touched[start : start + _MEMBERS_BETWEEN_LOOKS]:
                try:
                    member.flush()
                except Exception:
                    # The rest must still be flushed, or the next round would lose track of them.
                    logger.exception("a flush failed")
        if oldest:
            # The commit was timed by another node's clock, which may be ahead.
            LATENCY.observe(max(0, time.time() - oldest / 1e6))
        await pace.rest()

    def _dispatch(self, deliveries: Iterable[Delivery]) -> tuple[list[Member], int]:
        """The members that have something due, and when the oldest of it was committed."""
        batches, handed = Batches(), 0
        touched, several = dict.fromkeys(self.first), dict[Member, list[Batch]]()
        for events, routes in deliveries:
            if listening := [route for route in routes if route in self._members]:
                whole = batches[events]
                for route in listening:
                    batch = whole
                    if route.startswith("tag:"):
                        batch = batches[tuple(heard_through(event, [route]) for event in events)]
                    members = self._members[route]
                    handed += (count := len(events) * len(members))
                    self._heat[counted_as(route)] += count
                    touched.update(members)
                    for member in members:
                        if member.due is None:
                            member.due = batch
                        else:
                            several.setdefault(member, [member.due]).append(batch)
        for member, parts in several.items():
            member.due = batches.merge(tuple(parts))
        DELIVERIES.inc(handed)
        return list(touched), min((events[0].created_at for events in batches if events), default=0)
