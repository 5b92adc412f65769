"""Reads a channel's past from the log."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from ..content import communities, holds, items, notification_rows, retagging, retractions
from ..content.retractions import VERSIONS
from ..protocol.position import Position
from ..store import log
from ..store.dialects import among
from ..store.log import Event
from ..store.tables import events, relations
from .batch import Batch, Batches, heard_through
from .routing import is_erased
from .stretches import Found, Stretch, find

_MAX_BYTES = 256 * 1024
# For all who share a read, since their chunks are then encoded and deflated in one turn of the loop.
_MAX_BYTES_IN_ALL = 8 << 20

_after = bindparam("after", type_=events.c.seq.type)
_FOLLOWED_THEN = (
    select(relations.c.source)
    .where(relations.c.owner == bindparam("user"), relations.c.kind == "follow", relations.c.until > _after)
    .where(relations.c.since < _after, among("sources", relations.c.source))
)
_SIZES = select(events.c.seq, func.length(events.c.data)).where(among("seqs", events.c.seq))


class Replayed(NamedTuple):
    batch: Batch
    # The channel is complete through here once the events are sent.
    through: Position
    next_window: int


def replay(connection: Connection, stretches: Sequence[Stretch]) -> list[Replayed | None]:
    """None where the log no longer holds `after`. Those who resume together share the reading of events."""
    found = find(connection, set(stretches))
    wanted = {seq for each in found.values() for seq in each.seqs}
    sizes: dict[int, int] = dict(connection.execute(_SIZES, {"seqs": list(wanted)}).all()) if wanted else {}
    most = min(_MAX_BYTES, _MAX_BYTES_IN_ALL // len(found))
    found = {stretch: _fitted(each, sizes, most) for stretch, each in found.items()}
    wanted = {seq for each in found.values() for seq in each.seqs}
    retracting = retractions.under_way(connection) if wanted else []
    read = {event.seq: event for event in log.read_events(connection, list(wanted))} if wanted else {}

    # Checked after the reads, so that pruning in the middle of them is noticed too.
    held = log.held(connection, [stretch.after for stretch in found])
    standing = _as_things_stand(connection, retractions.without(read.values(), retracting))
    shown = {event.seq: event for event in standing}
    batches, replayed = Batches(), dict[Stretch, Replayed]()
    for stretch, (seqs, whole, window) in found.items():
        if stretch.after in held:
            due = _due(connection, stretch, seqs)
            heard = tuple(_as_heard(connection, shown[seq], stretch) for seq in due if seq in shown)
            replayed[stretch] = Replayed(
                batches[heard], stretch.goal if whole else read[seqs[-1]].position, window
            )
    return [replayed.get(stretch) for stretch in stretches]


def _fitted(found: Found, sizes: dict[int, int], max_bytes: int) -> Found:
    """Ends with the event that reaches the limit of bytes."""
    count = 1 + bisect_left(list(accumulate(sizes.get(seq, 0) for seq in found.seqs)), max_bytes)
    if count >= len(found.seqs):
        return found
    return Found(found.seqs[:count], False, 2 * (found.seqs[count] - found.seqs[0]))


def _due(connection: Connection, stretch: Stretch, seqs: Sequence[int]) -> Sequence[int]:
    """Hidden notifications count toward a chunk, so that a long run of them is passed in bounded steps."""
    if stretch.kind == "notifications" and stretch.user and seqs:
        return notification_rows.replayed(connection, stretch.user, seqs[0], seqs[-1])
    return seqs


def _as_heard(connection: Connection, event: Event, stretch: Stretch) -> Event:
    kind, user, routes, *_ = stretch
    if kind == "tag":
        return heard_through(event, routes[:1])
    if (
        kind != "home"
        or event.type != "post.updated"
        or event.author == user
        or not retagging.moved(event.sources)
    ):
        return event
    parameters = {"user": user, "sources": event.sources, "after": event.seq}
    return heard_through(event, connection.scalars(_FOLLOWED_THEN, parameters).all())


def _as_things_stand(connection: Connection, found: list[Event]) -> list[Event]:
    """Leaves out the text of what has been deleted or removed since, and marks what is private now."""
    found = [event for event in found if not is_erased(event)]
    with_text = {event.item for event in found if event.item and event.type in VERSIONS}
    standing = [item for item in items.load(connection, with_text).values() if item.status == "live"]
    # A post that the gate lets through again is sent again, but its comments are not.
    waiting = holds.waiting_posts(connection, standing)
    live = {item.id for item in standing if item.post_status == "live" or item.post in waiting}
    places = communities.load(connection, {event.community for event in found if event.community})
    for event in found:
        event.private = event.community in places and places[event.community].private
    return [event for event in found if event.type not in VERSIONS or event.item in live]
