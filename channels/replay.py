"""Reads a channel's past from the log."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, select, union

from ..content import communities, items, notification_rows, retagging
from ..protocol.names import EVERYONE, Channel, follower_source, user_source
from ..protocol.position import Position
from ..store import log
from ..store.dialects import among
from ..store.log import Event, Scan
from ..store.tables import event_sources, events, relations
from .batch import heard_through
from .routing import CONTENT, is_erased

_WITH_TEXT = "post.created", "post.updated", "comment.created", "comment.updated"
_MAX_EVENTS = 500
_MAX_BYTES = 256 * 1024
# A home's query sorts all that lies in its window, so the window is fitted to about one chunk.
FIRST_WINDOW = 10_000

_after, _through = bindparam("after", type_=events.c.seq.type), bindparam("through", type_=events.c.seq.type)
_seq = event_sources.c.seq
_of_sources = select(_seq).where(among("sources", event_sources.c.source), _seq > _after, _seq <= _through)
# Follows count as they stood at each event, so a replay brings just what a live socket got.
_of_follows = (
    select(_seq)
    .join_from(relations, event_sources, event_sources.c.source == relations.c.source)
    .where(relations.c.owner == bindparam("user"), relations.c.kind == "follow", relations.c.until > _after)
    .where(_seq > case((relations.c.since > _after, relations.c.since), else_=_after))
    .where(_seq <= case((relations.c.until < _through, relations.c.until), else_=_through))
)
_of_content = select(events.c.seq).where(
    events.c.seq > _after, events.c.seq <= _through, events.c.type.in_(CONTENT)
)
_FOLLOWED_THEN = (
    select(relations.c.source)
    .where(relations.c.owner == bindparam("user"), relations.c.kind == "follow", relations.c.until > _after)
    .where(relations.c.since < _after, among("sources", relations.c.source))
)

_SOURCES = Scan(_of_sources.distinct(), _MAX_EVENTS, _MAX_BYTES)
_HOME = Scan(union(_of_sources, _of_follows), _MAX_EVENTS, _MAX_BYTES)
_NOTIFIED = Scan(notification_rows.VISIBLE_BETWEEN, _MAX_EVENTS, _MAX_BYTES)
_ALL = Scan(_of_content, _MAX_EVENTS, _MAX_BYTES)


class Replayed(NamedTuple):
    events: list[Event]
    # The channel is complete through here once the events are sent.
    through: Position
    next_window: int


def replay(
    connection: Connection,
    channel: Channel,
    user: str | None,
    routes: tuple[str, ...],
    after: Position,
    goal: Position,
    window: int,
) -> Replayed | None:
    """The next chunk on the way from `after` to `goal`. None if the log no longer holds `after`."""
    start = after.seq
    scan, sources = _ALL if channel.kind == "all" else _SOURCES, list(routes)
    if channel.kind == "home" and user is not None:
        scan, sources = _HOME, [follower_source(user), user_source(user), EVERYONE]
    elif channel.kind == "notifications":
        scan = _NOTIFIED

    while True:
        end = min(goal.seq, start + window)
        found, cut = scan(connection, sources=sources, user=user, viewer=user, after=start, through=end)
        window = 2 * (found[-1].seq - start) if cut else 4 * window
        if found or end == goal.seq:
            break
        start = end

    # Checked last, so that pruning in the middle of the read is noticed too.
    if after not in log.held(connection, [after]):
        return None
    through = goal if end == goal.seq and not cut else found[-1].position
    found = _as_things_stand(connection, found)
    if channel.kind == "tag":
        found = [heard_through(event, routes[:1]) for event in found]
    elif scan is _HOME:
        found = [_as_heard_at_home(connection, event, user or "") for event in found]
    return Replayed(found, through, window)


def _as_heard_at_home(connection: Connection, event: Event, user: str) -> Event:
    if event.author == user or not retagging.moved(event.sources):
        return event
    parameters = {"user": user, "sources": event.sources, "after": event.seq}
    return heard_through(event, connection.scalars(_FOLLOWED_THEN, parameters).all())


def _as_things_stand(connection: Connection, found: list[Event]) -> list[Event]:
    """Leaves out the text of what has been deleted or removed since, and marks what is private now."""
    found = [event for event in found if not is_erased(event)]
    with_text = {event.item for event in found if event.item and event.type in _WITH_TEXT}
    live = {
        item.id
        for item in items.load(connection, with_text).values()
        if item.status == item.post_status == "live"
    }
    places = communities.load(connection, {event.community for event in found if event.community})
    for event in found:
        event.private = event.community in places and places[event.community].private
    return [event for event in found if event.type not in _WITH_TEXT or event.item in live]
