"""All that a subscription needs from the rest of the node: where to start, its view, its past and the hub."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from ..protocol.names import Channel
from ..protocol.position import Position
from ..store import log
from ..store.batcher import Batcher
from ..store.database import Database
from .redis_link import RedisLink
from .replay import Replayed, replay
from .state import State, Want, read_states
from .stretches import Stretch
from .tail import Tail
from .views import View, Wish, fixed_view, is_personal, load_views


class Start(NamedTuple):
    position: Position
    # Whether a `since` was given that cannot be honoured.
    reset: bool


class Streams:
    def __init__(self, database: Database, shared: Tail, homes: Tail, link: RedisLink | None) -> None:
        """With Redis, homes have a hub of their own, since only they must wait for the followers' lanes."""
        self._database = database
        self._shared = shared
        self._homes = homes
        self._link = link
        self.tails = {shared, homes}
        # After a restart every client asks at once, and they share these reads.
        self._starts: Batcher[Position | None, Start] = Batcher(
            "find starts", lambda sinces: database.read(_find_starts, sinces), max_size=10_000
        )
        self._views: Batcher[Wish, View] = Batcher("load views", partial(database.read, load_views), 500)
        self._replays: Batcher[Stretch, Replayed | None] = Batcher(
            "replay", partial(database.read, replay), 250
        )
        self._states: Batcher[Want, State] = Batcher("read counts", partial(database.read, read_states), 500)

    def tail_of(self, channel: Channel) -> Tail:
        return self._homes if channel.kind == "home" else self._shared

    def start(self, since: Position | None) -> asyncio.Future[Start]:
        """`since` if the log can go on from it, or else the head as of this call."""
        return self._starts.submit(since)

    async def require_visible(self, wishes: Iterable[Wish]) -> None:
        await asyncio.gather(
            *(self._views.submit(w) for w in wishes if is_personal(w.channel) and w.channel.kind != "home")
        )

    def state(self, want: Want) -> asyncio.Future[State]:
        return self._states.submit(want)

    async def open_view(self, channel: Channel, user: str | None, after: Position) -> View:
        """Returns once the hub has passed all that the view reflects. The caller must join the hub
        without awaiting."""
        personal = is_personal(channel)
        view = (
            await self._views.submit(Wish(channel, user, after.seq))
            if personal
            else fixed_view(channel, user)
        )
        await self.listen(self.tail_of(channel), view.routes, None if personal else after)
        return view

    async def listen(self, tail: Tail, routes: Sequence[str], after: Position | None) -> None:
        """Returns once the hub has passed `after`, or with None the head, and all that Redis may have
        published on these routes before this node listened."""
        async with self._link.listening(routes) if self._link else nullcontext():
            if after is None or self._link:
                after, _ = await self.start(None)
            if tail.hub.position.seq < after.seq:
                tail.wake()
                await tail.hub.reach(after.seq)

    def replay(
        self, channel: Channel, user: str | None, view: View, after: Position, goal: Position, window: int
    ) -> asyncio.Future[Replayed | None]:
        own = user if channel.kind in ("home", "notifications") else None
        return self._replays.submit(Stretch(channel.kind, own, view.routes, after, goal, window))


def _find_starts(connection: Connection, sinces: list[Position | None]) -> list[Start]:
    given = [since for since in sinces if since]
    held = log.held(connection, given) if given else set[Position]()
    head = log.read_head(connection)
    return [Start(since, False) if since and since in held else Start(head, bool(since)) for since in sinces]
