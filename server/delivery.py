"""Wires the parts that carry events from the log to a node's subscribers, with Redis or without."""

from collections.abc import Callable, Sequence
from functools import partial

from ..channels.hub import Hub
from ..channels.inbox import Inbox
from ..channels.lanes import Lane, Lanes
from ..channels.redis_link import RedisLink
from ..channels.streams import Streams
from ..channels.tail import Tail
from ..channels.watchers import Watchers
from ..fanout.relay import Relay
from ..fanout.timelines import Timelines
from ..feeds.home import CachedHomes
from ..feeds.memory import Memory
from ..protocol.position import Position
from ..store.database import Database
from ..store.redis.client import Redis
from .background import Background
from .membership import Membership


class Delivery:
    def __init__(
        self,
        database: Database,
        redis: Redis | None,
        lanes: Lanes,
        membership: Membership,
        head: Position,
        *,
        sole: bool,
    ) -> None:
        """`sole` if no other node can share the database."""
        # Called after a commit on any node.
        self.on_commit: Callable[[], None] = lambda: None
        # Called if the log no longer holds this node's position.
        self.on_restored: Callable[[], None] = lambda: None
        self.memory = Memory(database, head, self._doubt)
        self.link: RedisLink | None = None
        self.cached_homes: CachedHomes | None = None
        self._membership = membership
        self._relays: list[Relay] = []
        self._latest = head

        def tail(inbox: Inbox | None, *, with_followers: bool) -> Tail:
            hub = Hub(head, self._on_emptied)
            return Tail(database, hub, inbox, with_followers=with_followers, sole=sole, on_lost=self._on_lost)

        if redis:
            inboxes = Inbox(lanes.shared), Inbox(lanes.all)
            self._tails = [tail(inboxes[0], with_followers=False), tail(inboxes[1], with_followers=True)]
            fed = list(zip(self._tails, inboxes, strict=True))
            self.link = RedisLink(redis, database, lanes, fed, self._on_news)
            self._relays = [Relay(database, redis, lanes, for_followers=kind) for kind in (False, True)]
            self.cached_homes = CachedHomes(self.memory, Timelines(database, redis, lanes), self._tails[1])
        else:
            self._tails = [tail(None, with_followers=True)]
        self.hubs = [each.hub for each in self._tails]
        self.streams = Streams(database, self._tails[0], self._tails[-1], self.link)
        self._watchers = Watchers(database, self.hubs[0], membership.id)

    def start(self, background: Background) -> None:
        if self.link:
            background.start("the link to Redis", self.link.run)
        for tail in self._tails:
            background.start("delivery", tail.run)
        for relay in self._relays:
            background.start("the relay", relay.run)
        background.start("membership", partial(self._membership.run, self.link, self._hold))
        background.start("the page cache", self.memory.keep_current)
        background.start("counting watchers", self._watchers.run)

    def on_own_commit(self, head: Position) -> None:
        self._on_news(head)
        if self.link:
            self.link.announce(head)

    def _on_news(self, head: Position | None) -> None:
        """A commit on any node; or with None, a change in who relays or listens."""
        if head is None:
            self._membership.wake()
            for relay in self._relays:
                relay.mark_soon()
        # A node's own announcement comes back to it.
        elif head != self._latest:
            self._latest = head
            self.memory.heard_of(head)
            for part in *self._tails, *self._relays:
                part.wake()
            self.on_commit()

    def _on_emptied(self, route: str) -> None:
        if self.link:
            self.link.emptied(route)

    def _doubt(self) -> None:
        for tail in self._tails:
            tail.doubt()

    def _on_lost(self) -> None:
        self.on_restored()
        if self.link:
            self.link.restart()

    def _hold(self, lanes: Sequence[Lane]) -> None:
        for relay in self._relays:
            relay.hold(lanes)
