"""One client's subscriptions, over any kind of link."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..channels.streams import Start, Streams
from ..channels.views import Wish
from ..protocol import limits, messages
from ..protocol.errors import CloseCode, Refusal
from ..protocol.messages import CommandId
from ..protocol.names import Channel
from ..protocol.position import Position
from ..store.database import Unavailable
from ..store.writer import Writer
from .access.caller import Caller
from .access.guard import Guard
from .ballots import Ballots
from .flush import heartbeat_of
from .link import Link
from .roster import Roster
from .subscription import Subscription

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5


@dataclass
class Host:
    """What all the sessions of a node share."""

    streams: Streams
    writer: Writer
    guard: Guard
    heartbeat_seconds: float
    # How long a peer may read nothing. A silent one is pinged after this long, and has as long to answer.
    patience_seconds: float
    sessions: set["Session"] = field(default_factory=set["Session"])
    roster: Roster["Session"] = field(default_factory=Roster["Session"])

    def require_room(self, caller: Caller) -> None:
        most = self.guard.settings.sockets_per_user
        if caller.user and not caller.is_backend and len(self.roster.of(caller.user)) >= most:
            raise Refusal("too_many", f"a user may hold at most {most} sockets and event streams on a node")


class Admission(NamedTuple):
    channels: list[Channel]
    start: Start
    resuming: bool


async def admit(streams: Streams, caller: Caller, names: Sequence[str], since: str | None) -> Admission:
    """Checks a subscribe, which is refused whole if any part of it is."""
    channels = [Channel.parse(name) for name in names]
    for channel in channels:
        caller.require_channel(channel)
    position = None if since is None else Position.parse(since)
    start = await streams.start(position)
    await streams.require_visible(
        Wish(c, caller.viewer, start.position.seq, since is not None) for c in channels
    )
    return Admission(channels, start, since is not None)


class Session:
    __slots__ = (
        "_behind",
        "_catching_up",
        "_subscriptions",
        "address",
        "ballots",
        "caller",
        "host",
        "link",
        "routes",
        "tick_at",
    )

    def __init__(self, host: Host, link: Link["Session"], address: str | None) -> None:
        self.host = host
        self.link = link
        self.caller: Caller | None = None
        # Kept only until it is known to be a user's.
        self.address = address
        self.ballots: Ballots | None = None
        # How many its subscriptions listen on, in all.
        self.routes = 0
        self.tick_at = time.monotonic() + limits.HELLO_SECONDS
        self._subscriptions: dict[str, Subscription] = {}
        # Those that wait for a turn at catching up, in order.
        self._behind: OrderedDict[Subscription, None] | None = None
        self._catching_up: asyncio.Task[None] | None = None
        link.owner = self
        host.sessions.add(self)

    @property
    def subscribed(self) -> bool:
        return bool(self._subscriptions)

    @property
    def subscriptions(self) -> Mapping[str, Subscription]:
        return self._subscriptions

    def sign_in(self, caller: Caller) -> None:
        """A fresh token may grant less than the one before."""
        if not self.link.open:
            return
        tick_at = time.monotonic() + min(self.host.heartbeat_seconds, caller.expires_at - time.time())
        # Before the first sign-in, it is only the deadline for that.
        self.tick_at = min(self.tick_at, tick_at) if self.caller else tick_at
        self.host.roster.move(self, self.caller, caller)
        self.caller, self.address = caller, None if caller.user else self.address
        for subscription in list(self._subscriptions.values()):
            try:
                caller.require_channel(subscription.channel)
            except Refusal as cause:
                self._dismiss(subscription, cause)

    def subscribe(self, command_id: CommandId, caller: Caller, admission: Admission) -> None:
        if not self.link.open:
            return
        channels, (start, reset), resuming = admission
        new = sum(channel.name not in self._subscriptions for channel in channels)
        if len(self._subscriptions) + new > limits.SUBSCRIPTIONS:
            raise Refusal("too_many", f"a connection may hold at most {limits.SUBSCRIPTIONS} subscriptions")

        earliest = start
        for channel in channels:
            # Without a `since`, starting again would skip what the old subscription has yet to send.
            if not resuming and (kept := self._subscriptions.get(channel.name)):
                earliest = min(earliest, kept.complete_through)
                continue
            self.unsubscribe(channel.name)
            user = caller.user if channel.kind in ("home", "notifications") else caller.viewer
            subscription = Subscription(self.link, self.host.streams, channel, user, start)
            self._subscriptions[channel.name] = subscription
            self.fell_behind(subscription)

        resets = [messages.reset(channel.name, start) for channel in channels if reset]
        reply = messages.reply(command_id, earliest)
        # A browser resumes from the last position that it was sent, so on an event stream the
        # reply's must not come before the news of the hole.
        self.link.send(*([reply, *resets] if self.link.takes_commands else [*resets, reply]))

    def unsubscribe(self, name: str) -> None:
        if subscription := self._subscriptions.pop(name, None):
            subscription.end()
            if self._behind:
                self._behind.pop(subscription, None)

    def take_routes(self, count: int) -> None:
        """One `home` may have 10,000, so the limits on sockets and subscriptions do not bound them."""
        caller, most = self.caller, limits.ROUTES_A_USER
        if self.routes + count > limits.ROUTES_A_SOCKET and caller and caller.user and not caller.is_backend:
            held = sum(session.routes for session in self.host.roster.of(caller.user))
            if held + count > most:
                raise Refusal("too_many", f"a user's subscriptions may have at most {most} sources on a node")
        self.routes += count

    def fell_behind(self, subscription: Subscription) -> None:
        if self._behind is None:
            self._behind = OrderedDict()
            self._catching_up = asyncio.create_task(self._catch_up(self._behind), name="catch up")
        self._behind[subscription] = None

    async def _catch_up(self, behind: OrderedDict[Subscription, None]) -> None:
        """Subscriptions take turns, so a long backlog on one channel holds up no other."""
        while behind:
            if self.link.paused and self.link.open:
                await self.link.writable()
                continue
            turn = [behind.popitem(last=False)[0]]
            # A page watches hundreds of items' counts. Each sends very little, so they share a turn.
            while behind and turn[0].channel.kind == next(iter(behind)).channel.kind == "counts":
                turn.append(behind.popitem(last=False)[0])
            await (asyncio.gather(*map(self._step, turn)) if turn[1:] else self._step(turn[0]))
            behind.update((each, None) for each in turn if not (each.live or each.ended))
            if behind:
                await asyncio.sleep(0)
        self._behind = self._catching_up = None

    async def _step(self, subscription: Subscription) -> None:
        try:
            await subscription.catch_up()
        except Unavailable:
            await asyncio.sleep(_RETRY_SECONDS)
        except Refusal as cause:
            self._dismiss(subscription, cause)
        except Exception:
            logger.exception("a subscription failed to catch up")
            self.link.close(CloseCode.INTERNAL_ERROR, "internal error")

    def _dismiss(self, subscription: Subscription, cause: Refusal) -> None:
        if subscription.ended:
            return
        self.unsubscribe(subscription.channel.name)
        self.link.send(messages.unsubscribed(subscription.channel.name, cause))
        if not self.link.takes_commands:
            self.link.close(CloseCode.UNSUBSCRIBED, cause.message)

    def tick(self, now: float) -> None:
        """Called once `tick_at` has passed."""
        if self.caller is None:
            return self.link.close(CloseCode.NO_HELLO, "no `hello` came")
        if (remaining := self.caller.expires_at - time.time()) <= 0:
            return self.link.close(CloseCode.TOKEN_EXPIRED, "the token has expired")

        self.tick_at = now + min(self.host.heartbeat_seconds, remaining)
        if not self.link.paused:
            # One position is true for all subscriptions only if they all stand at it.
            positions = {subscription.complete_through for subscription in self._subscriptions.values()}
            self.link.write(heartbeat_of(positions.pop() if len(positions) == 1 else None, self.link.format))
        self.link.check(now, self.host.patience_seconds)

    def end(self) -> None:
        self.host.sessions.discard(self)
        self.host.roster.move(self, self.caller, None)
        for name in list(self._subscriptions):
            self.unsubscribe(name)
