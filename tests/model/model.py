"""Who should hold what, in plain sets. It knows nothing of routes, celebrities or nodes.

A new channel is one entry in `CHANNELS`; new state is one field of `State`.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from feedline.protocol.position import Position

USERS = ["ann", "bob", "cy", "dee", "eve"]
BACKEND = "backend"
APPS = ["app:news", "app:orders"]


def seq_of(position):
    """Clients take positions as opaque. The model looks inside, to learn the order of racing writes."""
    return Position.parse(position).seq


@dataclass
class State:
    # Pairs of (owner, target).
    follows: set = field(default_factory=set)
    blocks: set = field(default_factory=set)
    mutes: set = field(default_factory=set)
    names: dict = field(default_factory=dict)
    posts: dict = field(default_factory=dict)
    deleted: set = field(default_factory=set)

    def blocked(self, one, other):
        return (one, other) in self.blocks or (other, one) in self.blocks

    def hides(self, viewer, channel, author):
        return self.blocked(viewer, author) or (channel == "home" and (viewer, author) in self.mutes)

    def refuses(self, viewer, channel):
        kind, _, key = channel.partition(":")
        return kind == "user" and self.blocked(viewer, key)

    def page(self, viewer, channel):
        """A listing from top to bottom, as (id, body, author's name)."""
        shown = [
            post
            for post in self.posts.values()
            if carries(self, viewer, channel, Event("post.created", post, post["author"]["id"]))
        ]
        shown.sort(key=lambda post: post["created_at"].replace("Z", "."), reverse=True)
        return [(post["id"], post["body"], self.names.get(post["author"]["id"])) for post in shown]


class Event(NamedTuple):
    type: str
    data: object = None
    # None for what is not content.
    author: str | None = None
    # The item whose deletion takes this event out of the log.
    item: str | None = None
    # For a message, its channel. For a refresh, the (viewer, channel) pairs that must get it.
    to: object = ()


class Kind(NamedTuple):
    # Given the state, the viewer, the text after the colon, and an event: is it on the channel?
    carries: Callable
    # The (viewer, channel) pairs that a run may watch.
    watched: list
    # Given the text after the colon: the path of the channel's page.
    page: Callable | None = None


CHANNELS = {
    "home": Kind(
        lambda state, viewer, _, event: event.author == viewer or (viewer, event.author) in state.follows,
        [(user, "home") for user in USERS],
        lambda _: "/v1/home",
    ),
    "user": Kind(
        lambda state, viewer, user, event: event.author == user,
        [(viewer, f"user:{user}") for viewer in USERS for user in USERS[:2]],
        lambda user: f"/v1/users/{user}/posts",
    ),
    "app": Kind(
        lambda state, viewer, name, event: event.to == f"app:{name}",
        [(viewer, app) for viewer, app in zip(USERS, APPS * 2, strict=False)],
    ),
    "all": Kind(lambda state, viewer, _, event: event.author is not None, [(BACKEND, "all")]),
}


def carries(state, viewer, channel, event):
    if event.type == "refresh":
        return (viewer, channel) in event.to
    kind, _, key = channel.partition(":")
    on_channel = CHANNELS[kind].carries(state, viewer, key, event)
    return on_channel and not state.hides(viewer, channel, event.author)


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

    def __init__(self, position):
        super().__init__([Entry(position, Event("start"), State())])

    @property
    def now(self):
        return len(self) - 1

    @property
    def state(self):
        return self[-1].state

    def add(self, position, event, change):
        state = State(**{name: copy.copy(value) for name, value in vars(self.state).items()})
        change(state)
        self.append(Entry(position, event, state))

    def due(self, viewer, channel, after):
        """The entries that the channel carried past that position, with their moments."""
        start = seq_of(after)
        return [
            (moment, entry)
            for moment, entry in enumerate(self)
            if entry.seq > start and carries(entry.state, viewer, channel, entry.event)
        ]

    def withheld(self, viewer, channel, event, since):
        """For each moment from `since` on: would the event be kept from the viewer if it were sent then?"""
        return [
            event.item in state.deleted or state.hides(viewer, channel, event.author)
            for _, _, state in self[since:]
        ]
