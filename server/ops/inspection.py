"""What one node answers about its own connections. Each answer walks them all, so it is made on request."""

import heapq
from collections.abc import Iterable, Sequence

from msgspec import Struct

from ...channels.hub import Hub
from ...protocol.errors import CloseCode, Refusal
from ...protocol.names import HOME, OPS, Channel, counted_as
from ...sessions.registry import Registry
from ...sessions.session import Session
from .meter import Meter
from .models import Connections, HotChannel, OpenConnection, Subscribed, Survey

# A channel may be hot in the cluster without leading on any node, so nodes name more than are shown.
_CHANNELS_NAMED = 50
_ROWS_SHOWN = 10
_CONNECTIONS_SHOWN = 100
_SUBSCRIPTIONS_SHOWN = 20


class TakeSurvey(Struct, tag=True):
    pass


class FindUser(Struct, tag=True):
    user: str


class Disconnect(Struct, tag=True):
    user: str
    reconnect: bool


Question = TakeSurvey | FindUser | Disconnect


class Inspector:
    def __init__(self, node: str, registry: Registry, hubs: Sequence[Hub], meter: Meter) -> None:
        self._node = node
        self._registry = registry
        self._hubs = hubs
        self._meter = meter

    def answer(self, question: Question) -> Survey | Connections:
        if isinstance(question, TakeSurvey):
            return Survey(self._hot_channels(), self._slow_readers())

        own = [each for each in self._registry.sessions if each.caller and each.caller.user == question.user]
        found = Connections(len(own), [self._describe(session) for session in own[:_CONNECTIONS_SHOWN]])
        if isinstance(question, Disconnect):
            code = CloseCode.RECONNECT if question.reconnect else CloseCode.DISCONNECTED
            for session in own:
                session.link.close(code, "an operator closed this connection")
        return found

    def _hot_channels(self) -> list[HotChannel]:
        rates = self._meter.route_rates()
        audiences = {HOME: 0}
        for hub in self._hubs:
            for route, members in hub.audiences():
                name = counted_as(route)
                audiences[name] = audiences.get(name, 0) + members
        rows = [
            HotChannel(name, size, rates.get(name, 0)) for name, size in audiences.items() if _is_shown(name)
        ]
        return _hottest(rows, _CHANNELS_NAMED)

    def _slow_readers(self) -> list[OpenConnection]:
        stuck = (session for session in self._registry.sessions if session.link.paused)
        return [self._describe(session) for session in heapq.nlargest(_ROWS_SHOWN, stuck, key=_backlog_bytes)]

    def _describe(self, session: Session) -> OpenConnection:
        subscriptions: list[Subscribed] = []
        for name, subscription in session.subscriptions.items():
            position = subscription.complete_through
            head = session.host.streams.tail_of(subscription.channel).hub.position
            lag = max(0, head.seq - position.seq)
            subscriptions.append(Subscribed(name, str(position), subscription.live, lag))
        return OpenConnection(
            self._node,
            session.caller and session.caller.user,
            "websocket" if session.link.takes_commands else "sse",
            _backlog_bytes(session),
            len(subscriptions),
            heapq.nlargest(_SUBSCRIPTIONS_SHOWN, subscriptions, key=lambda each: each.lag_events),
        )


def merge_surveys(parts: Sequence[Survey], silent: list[str]) -> Survey:
    channels = _hottest((row for part in parts for row in part.channels), _ROWS_SHOWN)
    readers = (reader for part in parts for reader in part.slow_readers)
    return Survey(channels, heapq.nlargest(_ROWS_SHOWN, readers, key=lambda row: row.backlog_bytes), silent)


def merge_connections(parts: Sequence[Connections], silent: list[str]) -> Connections:
    items = [item for part in parts for item in part.items]
    return Connections(sum(part.count for part in parts), items[:_CONNECTIONS_SHOWN], silent)


def _hottest(rows: Iterable[HotChannel], count: int) -> list[HotChannel]:
    merged: dict[str, HotChannel] = {}
    for row in rows:
        if row.subscribers and (first := merged.setdefault(row.channel, row)) is not row:
            first.subscribers += row.subscribers
            first.deliveries_per_second += row.deliveries_per_second
    return heapq.nlargest(count, merged.values(), key=lambda r: (r.deliveries_per_second, r.subscribers))


def _is_shown(route: str) -> bool:
    """Some routes, such as the probe's, are no channel."""
    try:
        return Channel.parse(route).name != OPS
    except Refusal:
        return False


def _backlog_bytes(session: Session) -> int:
    return session.link.transport.get_write_buffer_size()
