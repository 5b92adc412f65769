"""What a channel means for one user: the routes to listen on, and who is hidden there."""

import sys
from typing import NamedTuple

from sqlalchemy import Connection

from ..content import graph
from ..content.visibility import SEES_ALL, Viewer, load_viewer
from ..protocol.names import Channel, blocks_source, follower_source


class View(NamedTuple):
    routes: tuple[str, ...]
    viewer: Viewer


def is_personal(channel: Channel) -> bool:
    return channel.kind in ("home", "user")


def shared_view(channel: Channel) -> View:
    return View((channel.name,), SEES_ALL)


def load_view(connection: Connection, channel: Channel, user: str, after: int) -> View:
    """Good for the events after position `after`, until a control event says otherwise."""
    viewer = load_viewer(connection, user, in_home=channel.kind == "home", after=after)
    if channel.kind == "user":
        viewer.require(channel.key)
        return View((channel.name, blocks_source(user)), viewer)
    # Ordinary authors' posts are pushed to the follower's own route, so they cost no memory here.
    pulled = graph.pulled_sources(connection, user)
    return View((follower_source(user), *map(sys.intern, pulled)), viewer)
