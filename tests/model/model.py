"""Who should hold what, in plain sets. It knows nothing of routes, celebrities or nodes.

A new channel is one entry in `CHANNELS`; new state is one field of `State`, in state.py.
"""

import copy
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from feedline.protocol.position import Position

from .state import BACKEND, Event, State

USERS = ["ann", "bob", "cy", "dee", "eve"]
APPS = ["app:news", "app:orders"]
COMMUNITIES = ["club", "town"]
TAGS = ["red", "green", "blue"]
# Each text has one of these words, to be searched for.
TOPICS = ["apple", "pear", "plum"]
# Questions that are there from the start and are never deleted: one in a community, and one in none.
THREADS = ["ext:thread-0", "ext:thread-1"]


@cache
def seq_of(position):
    """Clients take positions as opaque. The model looks inside, to learn the order of racing writes."""
    return Position.parse(position).seq


class Kind(NamedTuple):
    # Given the state, the viewer, the text after the colon, and an event: is it on the channel?
    carries: Callable
    # The (viewer, channel) pairs that a run may watch.
    watched: list
    # Given the text after the colon: the path of the channel's page.
    page: Callable | None = None


def sources_of(event):
    """Of a post's event, or a profile's."""
    return {f"user:{event.author}", f"community:{event.community}", *(f"tag:{tag}" for tag in event.tags)}


def _in_home(state, viewer, _, event):
    sources = {f"user:{viewer}", *state.followed_by(viewer)}
    return not event.type.startswith("comment.") and not sources.isdisjoint(sources_of(event))


def _of_readers(kind, keys):
    return [(viewer, f"{kind}:{key}") for viewer in USERS[1:4] for key in keys]


CHANNELS = {
    "home": Kind(_in_home, [(user, "home") for user in USERS], lambda _: "/v1/home"),
    "user": Kind(
        lambda state, viewer, user, event: event.author == user and not event.type.startswith("comment."),
        [(viewer, f"user:{user}") for viewer in USERS for user in USERS[:2]],
        lambda user: f"/v1/users/{user}/posts",
    ),
    "community": Kind(
        lambda state, viewer, name, event: event.community == name and event.type.startswith("post."),
        _of_readers("community", COMMUNITIES),
        lambda name: f"/v1/communities/{name}/posts",
    ),
    "tag": Kind(
        lambda state, viewer, tag, event: tag.lower() in event.tags,
        _of_readers("tag", [TAGS[0], TAGS[1].upper()]),
        lambda tag: f"/v1/tags/{tag}/posts",
    ),
    "comments": Kind(
        lambda state, viewer, name, event: event.community == name and event.type.startswith("comment."),
        _of_readers("comments", COMMUNITIES),
        lambda name: f"/v1/communities/{name}/comments",
    ),
    "thread": Kind(
        lambda state, viewer, post, event: event.post == state.post_at(post)["id"],
        _of_readers("thread", THREADS),
        lambda post: f"/v1/posts/{post}/comments",
    ),
    "counts": Kind(
        lambda state, viewer, post, event: (
            event.type == "post.deleted" and event.post == state.post_at(post)["id"]
        ),
        _of_readers("counts", THREADS[:1]),
    ),
    "app": Kind(
        lambda state, viewer, name, event: event.to == f"app:{name}",
        [(viewer, app) for viewer, app in zip(USERS, APPS * 2, strict=False)],
    ),
    "watchers": Kind(
        lambda state, viewer, watched, event: False,
        [(USERS[0], f"watchers:{APPS[0]}"), *((USERS[4], f"watchers:thread:{post}") for post in THREADS)],
    ),
    "all": Kind(lambda state, viewer, _, event: event.author is not None, [(BACKEND, "all")]),
}


def views_of(*users):
    """Their channels that have pages, and so can be told to refresh."""
    return [pair for kind in CHANNELS.values() if kind.page for pair in kind.watched if pair[0] in users]


def carries(state, viewer, channel, event):
    """Privacy is left out: it counts as it stands when an event is sent, which `withheld` covers."""
    kind, _, key = channel.partition(":")
    if event.type == "refresh":
        on_channel = (viewer, channel) in event.to
    else:
        on_channel = CHANNELS[kind].carries(state, viewer, key, event)
    return on_channel and not state.hides(viewer, channel, event)


def as_heard(state, viewer, channel, event):
    """None if it is not carried. An edit is `created` where a post enters, and `deleted` where it leaves."""
    has = carries(state, viewer, channel, event)
    had = has if event.had is None else carries(state, viewer, channel, event._replace(tags=event.had))
    if had and not has:
        return event._replace(
            type="post.deleted", data={key: event.data[key] for key in ("id", "foreign_id")}
        )
    return (event if had else event._replace(type="post.created")) if has else None


def listing(state, viewer, channel):
    """A flat list's rows from top to bottom."""
    events = map(state.creation, [*state.posts, *state.comments])
    shown = [e for e in events if carries(state, viewer, channel, e) and state.shows(viewer, e.item)]
    shown.sort(key=lambda event: event.data["created_at"].replace("Z", "."), reverse=True)
    return [state.row(event.item) for event in shown]


class Entry(NamedTuple):
    position: str
    event: Event
    # Just after the event.
    state: State

    @property
    def seq(self):
        return seq_of(self.position)

    def message(self, channel):
        message = {"type": self.event.type, "channel": channel, "position": self.position}
        return message if self.event.type == "refresh" else message | {"data": self.event.data}


class History(list):
    """Every entry, in commit order. An index into it is a moment."""

    def __init__(self, position, state):
        super().__init__([Entry(position, Event("start"), state)])
        # The moments just before each round, and those at which all background work was done.
        self.rounds, self.rests = [], []

    @property
    def now(self):
        return len(self) - 1

    @property
    def state(self):
        return self[-1].state

    def round_of(self, moment):
        return self.rounds[max(0, bisect_left(self.rounds, moment) - 1)]

    def rest_after(self, moment):
        """As the end of a slice."""
        return self.rests[bisect_left(self.rests, moment)] + 1

    def add(self, position, event, change):
        state = State(**{name: copy.copy(value) for name, value in vars(self.state).items()})
        change(state)
        self.append(Entry(position, event, state))

    def due(self, viewer, channel, after):
        """The entries that the channel carried past that position, with their moments."""
        start = bisect_right(self, seq_of(after), key=lambda entry: entry.seq)
        return [
            (moment, entry._replace(event=event))
            for moment, entry in enumerate(self[start:], start)
            if (event := as_heard(entry.state, viewer, channel, entry.event))
        ]

    def withheld(self, viewer, channel, event, since):
        """For each moment from `since` on: would the event be kept from the viewer if it were sent then?"""
        return [state.keeps_from_stream(viewer, channel, event) for _, _, state in self[since:]]
