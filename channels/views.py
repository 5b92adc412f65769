"""What a channel means for one viewer: the routes to listen on, and what is hidden there."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from ..content import communities, items
from ..content.items import Item
from ..content.pulled import pulled_sources
from ..content.visibility import SEES_ALL, Viewer, load_viewers, shows_status
from ..protocol import names
from ..protocol.discussion import Community
from ..protocol.errors import Refusal
from ..protocol.names import EVERYONE, Channel, interned
from ..store.dialects import among
from ..store.log import Gate
from ..store.tables import event_sources, events

_LAST_GATE = (
    select(*(events.c[name] for name in Gate._fields))
    .join(event_sources, event_sources.c.seq == events.c.seq)
    .where(event_sources.c.source == bindparam("source"))
    .order_by(event_sources.c.seq.desc())
    .limit(1)
)
_DEPARTURES = (
    select(event_sources.c.source, events.c.seq, events.c.item)
    .join(events, event_sources.c.seq == events.c.seq)
    .where(among("names", event_sources.c.source), event_sources.c.seq > bindparam("after"))
)


class View(NamedTuple):
    """Good for the events after the position that it was loaded for, until a control event says otherwise."""

    routes: tuple[str, ...]
    viewer: Viewer
    # The post whose counts the channel carries.
    post: int | None = None


class Wish(NamedTuple):
    channel: Channel
    viewer: str | None
    after: int
    # Someone who was there before a post went must still be told that it has.
    returning: bool = True


def is_personal(channel: Channel) -> bool:
    return channel.subject.kind not in ("app", "all", "ops", "notifications")


def fixed_view(channel: Channel, user: str | None) -> View:
    """A notification is checked as it is made and as it is replayed, so its subscriber holds no viewer."""
    own = user and channel.kind == "notifications" and names.notified_source(user)
    return View((own or channel.name,), SEES_ALL)


def load_views(connection: Connection, wishes: Sequence[Wish]) -> list[View | Refusal]:
    def keys(*kinds: str) -> set[str]:
        return {subject.key for wish in wishes if (subject := wish.channel.subject).kind in kinds}

    posts = items.locate(connection, keys("thread", "counts"))
    # Read second, so that a name cannot pass to another post unseen.
    meant = _meant(connection, wishes)
    posts |= items.locate(connection, set(meant.values()))
    places = communities.load(connection, keys("community", "comments"))
    viewers = {
        in_home: load_viewers(
            connection,
            {wish.viewer for wish in wishes if (wish.channel.kind == "home") == in_home},
            in_home=in_home,
            after=min(wish.after for wish in wishes),
        )
        for in_home in (False, True)
    }
    # A change of follows brings all of a user's sockets here at once, and they share a view.
    homes = _homes(connection, {user: viewer for user, viewer in viewers[True].items() if user})

    views: list[View | Refusal] = []
    for wish in wishes:
        if wish.channel.kind == "home" and wish.viewer:
            views.append(homes[wish.viewer])
            continue
        viewer = viewers[False][wish.viewer]
        reference = meant.get(wish, wish.channel.subject.key)
        try:
            views.append(_view(connection, wish, viewer, reference, posts.get(reference), places))
        except Refusal as refusal:
            views.append(refusal)
    return views


def _meant(connection: Connection, wishes: Sequence[Wish]) -> dict[Wish, str]:
    """Where a foreign id's post has gone since a wish's position: its id. Another may have the name now."""
    named = [
        wish
        for wish in wishes
        if wish.channel.kind in ("thread", "counts") and wish.channel.key.startswith(items.FOREIGN_PREFIX)
    ]
    if not named:
        return {}
    parameters = {"names": [wish.channel.key for wish in named], "after": min(wish.after for wish in named)}
    gone: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for name, seq, post in connection.execute(_DEPARTURES, parameters):
        gone[name].append((seq, post))
    return {
        wish: str(min(later)[1])
        for wish in named
        if (later := [each for each in gone[wish.channel.key] if each[0] > wish.after])
    }


def _homes(connection: Connection, viewers: dict[str, Viewer]) -> dict[str, View]:
    """Ordinary authors' posts are pushed to the follower's own route, so they cost no memory here."""
    return {
        user: View((names.follower_source(user), EVERYONE, *map(interned, pulled)), viewers[user])
        for user, pulled in pulled_sources(connection, viewers).items()
    }


def _view(
    connection: Connection,
    wish: Wish,
    viewer: Viewer,
    reference: str,
    item: Item | None,
    places: dict[str, Community],
) -> View:
    (name, kind, key), user = wish.channel, wish.viewer
    post, routes = None, [name]
    if kind == "user":
        viewer.require(key)
    elif kind == "tag":
        routes = [names.tag_source(key)]
    elif kind in ("community", "comments"):
        if refusal := communities.refusal_at(key, places.get(key), viewer):
            raise refusal
    elif kind == "watchers":
        watched = _watchable(connection, wish, viewer, reference, item)
        routes = [f"watchers:{names.thread_source(watched)}"]
    else:
        post = _watchable(connection, wish, viewer, reference, item)
        routes = [names.counts_source(post)]
        if kind == "thread":
            routes += [names.thread_source(post), names.comment_counts_source(post)]
        elif key.startswith(items.FOREIGN_PREFIX):
            routes.append(key)
    routes += [EVERYONE, names.access_source(user)] if user else [EVERYONE]
    return View(tuple(map(interned, routes)), viewer, post)


def _watchable(connection: Connection, wish: Wish, viewer: Viewer, reference: str, item: Item | None) -> int:
    post = items.id_of(reference)
    gate = None
    if item:
        if item.is_post and (wish.returning or shows_status(item.status, item.gate.author, wish.viewer)):
            post, gate = item.id, item.gate
    elif wish.returning and post is not None:
        row = connection.execute(_LAST_GATE, {"source": names.thread_source(post)}).first()
        gate = Gate(*row) if row else None
    if post is None or gate is None or not viewer.admits(gate):
        raise items.missing("post", wish.channel.subject.key)
    return post
