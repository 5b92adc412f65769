"""Which routes an event travels on. A route is a source, `all`, or one follower's own channel."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from ..content import followers
from ..content.followers import EVERYONE, Share
from ..protocol.messages import EventType
from ..protocol.names import ALL, follower_source, is_follower_source, key_of, user_source
from ..store.database import Database
from ..store.log import Event

CONTENT: tuple[EventType, ...] = (
    "post.created",
    "post.updated",
    "post.deleted",
    "comment.created",
    "comment.updated",
    "comment.deleted",
    "user.updated",
)
# These change what a subscription listens to, or what it may see.
CONTROLS: frozenset[EventType] = frozenset({"relations.changed", "celebrity.changed"})

# Some events, oldest first, and the routes that each of them travels on. A route may come up in several.
Delivery = tuple[tuple[Event, ...], list[str]]


def is_erased(event: Event) -> bool:
    return not event.data and event.type not in CONTROLS


def to_sources(events: Sequence[Event]) -> list[Delivery]:
    """The routes that any number of people may listen on."""

    def routes(event: Event) -> list[str]:
        shared = [source for source in event.sources if not is_follower_source(source)]
        return [*shared, ALL] if event.type in CONTENT else shared

    return [(own, [route]) for route, own in _grouped(events, routes).items()]


async def to_followers(
    database: Database, events: Sequence[Event], share: Share = EVERYONE
) -> AsyncIterator[Delivery]:
    """People's own routes. An event goes to those who followed at its position, whatever they did since.

    The routes of one delivery all have the same remainder, and so the same lane.
    """
    divisor, prefix = share.divisor, follower_source("")
    addressed: dict[tuple[tuple[Event, ...], int], list[str]] = defaultdict(list)
    for route, own in _grouped(events, lambda event: filter(is_follower_source, event.sources)).items():
        addressed[own, followers.bucket_of(key_of(route)) % divisor].append(route)
    for (own, _), routes in addressed.items():
        yield own, routes

    pushed = _grouped(
        events, lambda event: [user_source(event.author)] if event.pushed and event.author else []
    )
    # An author's own posts belong in their home too.
    for source, own in pushed.items():
        yield own, [follower_source(key_of(source))]
    if not pushed:
        return

    async for page in followers.during(database, list(pushed), events[0].seq, events[-1].seq, share):
        for source, rows in groupby(page, itemgetter(0)):
            own = pushed[source]
            first, last = own[0].seq, own[-1].seq
            by_remainder: dict[int, list[str]] = defaultdict(list)
            for _, since, user, until, bucket, _ in rows:
                if since < first and last < until:
                    by_remainder[bucket % divisor].append(prefix + user)
                elif due := tuple(event for event in own if since < event.seq < until):
                    yield due, [prefix + user]
            for routes in by_remainder.values():
                yield own, routes


def _grouped(events: Sequence[Event], keys: Callable[[Event], Iterable[str]]) -> dict[str, tuple[Event, ...]]:
    groups: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        for key in () if is_erased(event) else keys(event):
            groups[key].append(event)
    return {key: tuple(own) for key, own in groups.items()}
