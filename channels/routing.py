"""Which routes an event travels on. A route is a source, `all`, or one follower's own channel."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from ..content import graph
from ..protocol.messages import EventType
from ..protocol.names import ALL, follower_source
from ..store.database import Database
from ..store.log import Event

CONTENT: tuple[EventType, ...] = ("post.created", "post.updated", "post.deleted", "user.updated")
# These change what a subscription listens to, or what it may see.
CONTROLS: frozenset[EventType] = frozenset({"relations.changed", "celebrity.changed"})

_FOLLOWERS_A_PAGE = 2_000

# Some events, oldest first, and the routes that each of them travels on.
Delivery = tuple[tuple[Event, ...], list[str]]


async def route(database: Database, events: Sequence[Event]) -> AsyncIterator[Delivery]:
    """A route may come up in several deliveries."""
    by_source: dict[str, list[Event]] = defaultdict(list)
    pushed: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        if is_erased(event):
            continue
        for source in event.sources:
            by_source[source].append(event)
        if event.type in CONTENT:
            by_source[ALL].append(event)
        if event.pushed and event.author is not None:
            pushed[event.author].append(event)

    for source, own in by_source.items():
        yield tuple(own), [source]
    for author, own in pushed.items():
        async for delivery in _to_followers(database, author, tuple(own)):
            yield delivery


def is_erased(event: Event) -> bool:
    return not event.data and event.type not in CONTROLS


async def _to_followers(
    database: Database, author: str, events: tuple[Event, ...]
) -> AsyncIterator[Delivery]:
    """Each event goes to those who followed at its position, whatever they have done since."""
    first, last = events[0].seq, events[-1].seq
    after = None
    while True:
        page = await database.read(graph.followers_during, author, first, last, after, _FOLLOWERS_A_PAGE)
        # An author's own posts belong in their home too.
        routes = [] if after else [follower_source(author)]
        for user, since, until in page:
            if since < first and last < until:
                routes.append(follower_source(user))
            elif due := tuple(event for event in events if since < event.seq < until):
                yield due, [follower_source(user)]
        yield events, routes

        if len(page) < _FOLLOWERS_A_PAGE:
            return
        after = page[-1]
