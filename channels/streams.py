"""All that a subscription needs from the rest of the node: where to start, its view, its past and the hub."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from ..content.visibility import load_viewer
from ..protocol.names import Channel
from ..protocol.position import Position
from ..store import log
from ..store.batcher import Batcher
from ..store.database import Database
from .hub import Hub
from .replay import Replayed, replay
from .views import View, is_personal, load_view, shared_view


class Start(NamedTuple):
    position: Position
    # Whether a `since` was given that cannot be honoured.
    reset: bool


class Streams:
    def __init__(self, database: Database, hub: Hub, on_behind: Callable[[], None]) -> None:
        self.hub = hub
        self._database = database
        self._on_behind = on_behind
        # After a restart every client asks at once, and they share these reads.
        self._starts: Batcher[Position | None, Start] = Batcher(
            "find starts", lambda sinces: database.read(_find_starts, sinces), max_size=10_000
        )

    def start(self, since: Position | None) -> asyncio.Future[Start]:
        """`since` if the log can go on from it, or else the head as of this call."""
        return self._starts.submit(since)

    async def require_visible(self, user: str | None, channels: Sequence[Channel]) -> None:
        if authors := [channel.key for channel in channels if channel.kind == "user"]:
            viewer = await self._database.read(load_viewer, user)
            for author in authors:
                viewer.require(author)

    async def open_view(self, channel: Channel, user: str | None, after: Position) -> View:
        """Returns once the hub has passed all that the view reflects, so it is right for what follows."""
        if user is not None and is_personal(channel):
            view = await self._database.read(load_view, channel, user, after.seq)
            after, _ = await self.start(None)
        else:
            view = shared_view(channel)
        if self.hub.position.seq < after.seq:
            self._on_behind()
            await self.hub.reach(after.seq)
        return view

    async def replay(
        self, channel: Channel, user: str | None, view: View, after: Position, goal: Position, window: int
    ) -> Replayed | None:
        return await self._database.read(replay, channel, user, view.routes, after, goal, window)


def _find_starts(connection: Connection, sinces: list[Position | None]) -> list[Start]:
    given = [since for since in sinces if since]
    held = log.held(connection, given) if given else set[Position]()
    head = log.read_head(connection)
    return [Start(since, False) if since and since in held else Start(head, bool(since)) for since in sinces]
