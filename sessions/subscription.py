"""One channel on one connection. It holds a position, not a queue.

It is either live, and sent each round's batch by the hub, or behind, and reading the log. Resuming,
a full buffer and a change of follows all put it behind, and one path brings it back.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from prometheus_client import Counter

from ..channels.batch import Batch
from ..channels.routing import CONTROLS
from ..channels.state import Progress, Want
from ..channels.streams import Streams
from ..channels.stretches import FIRST_WINDOW
from ..channels.views import View, Wish
from ..content.listings import TOP
from ..protocol import messages
from ..protocol.names import Channel
from ..protocol.position import Position
from ..store.log import Event
from .flush import frame_of, shape_of
from .link import Link

FALLS = Counter("feedline_catch_ups", "Times that a live subscription went back to the log.", ["cause"])

# Live events are set aside while the last of the log is read. Past this, they too are left to the log.
_MAX_SET_ASIDE_BYTES = 2 << 20


class Subscriber(Protocol):
    routes: int

    def take_routes(self, count: int) -> None: ...

    def fell_behind(self, subscription: "Subscription") -> None: ...


@dataclass(slots=True)
class _Behind:
    # Complete through here.
    position: Position
    # Where it joined the hub, which sets aside all that follows.
    goal: Position
    # The view reflects the control events through here.
    known_through: int = 0
    window: int = FIRST_WINDOW
    # How far counts have been sent, and whether more are due.
    counted: Progress | None = None
    counts_due: bool = False


class Subscription:
    __slots__ = (
        "_behind",
        "_hub",
        "_link",
        "_plain",
        "_shape",
        "_shown",
        "_streams",
        "_user",
        "_view",
        "channel",
        "due",
        "ended",
    )

    def __init__(
        self, link: Link[Any], streams: Streams, channel: Channel, user: str | None, position: Position
    ) -> None:
        self.channel = channel
        self.due: Batch | None = None
        self.ended = False
        self._link = link
        self._streams = streams
        self._hub = streams.tail_of(channel).hub
        self._user = user
        self._shape = shape_of(channel.name, link.format)
        # None while it is not in the hub.
        self._view: View | None = None
        self._behind: _Behind | None = _Behind(position, position)
        # Live, with nobody hidden: a batch can be sent as it is.
        self._plain = False
        self._shown: Batch | None = None

    @property
    def live(self) -> bool:
        return self._behind is None

    @property
    def complete_through(self) -> Position:
        if self._behind:
            return self._behind.position
        return self._hub.position if self.due is None else self._hub.previous

    def flush(self) -> None:
        batch, link = self.due, self._link
        if batch is None:
            return
        if self._plain and batch.plain and not link.paused:
            self.due = None
            link.write(batch.frames.get(self._shape) or frame_of(batch, self._shape))
        elif self._behind:
            if link.paused or batch.size_bytes > _MAX_SET_ASIDE_BYTES:
                self._leave()
        elif link.paused or batch.has_control:
            FALLS.labels("full_buffer" if link.paused else "view_changed").inc()
            position = self.complete_through
            self._leave()
            self._behind = _Behind(position, position)
            subscriber: Subscriber = link.owner
            subscriber.fell_behind(self)
        elif self._view:
            self.due = None
            self._send(batch, self._view)

    def show(self, state: Batch) -> None:
        if state is not self._shown and self.live and self.due is None and not self._link.paused:
            self._shown = state
            self._link.write(frame_of(state, self._shape))

    def end(self) -> None:
        self.ended = True
        self._leave()

    async def catch_up(self) -> None:
        """One step toward being live, which sends one chunk at most. Refuses if the channel is now hidden."""
        behind = self._behind
        if behind is None or self.ended or not (view := self._view or await self._join(behind)):
            return
        # Counts go first: a client that drops part of the way resumes from the last position that it got.
        if behind.counts_due and view.post is not None:
            await self._send_counts(behind, view.post)
        if behind.position != behind.goal and not (behind.counts_due or self.ended):
            await self._replay(behind, view)

        if self._link.paused or (self.due and self.due.has_control):
            self._leave()
        if self._view and behind.position == behind.goal and not behind.counts_due:
            self._behind, self._plain = None, not view.viewer.hidden
            self.flush()

    async def _join(self, behind: _Behind) -> View | None:
        hub = self._hub
        behind.known_through = max(hub.position.seq, behind.position.seq)
        view = await self._streams.open_view(self.channel, self._user, behind.position)
        if not self.ended:
            subscriber: Subscriber = self._link.owner
            subscriber.take_routes(len(view.routes))
            hub.join(self, view.routes)
            self._view, behind.goal, behind.counts_due = view, hub.position, view.post is not None
        return self._view

    async def _send_counts(self, behind: _Behind, post: int) -> None:
        wish = Wish(self.channel, self._user, behind.position.seq)
        found, behind.counted, complete = await self._streams.state(
            Want(wish, post, behind.counted or (wish.after, TOP))
        )
        behind.counts_due = not complete
        # A version is a place in the log. If a revocation came before it, the hub ends this on its way there.
        await self._hub.reach(max((each.version for each in found), default=0))
        if found and not self.ended:
            self._link.send(*(messages.state("counts", self.channel.name, each.sent()) for each in found))

    async def _replay(self, behind: _Behind, view: View) -> None:
        chunk = await self._streams.replay(
            self.channel, self._user, view, behind.position, behind.goal, behind.window
        )
        if self.ended:
            return
        if chunk is None:
            behind.position = behind.goal
            self._link.send(messages.reset(self.channel.name, behind.position))
            self._leave()
            return

        batch, through, behind.window = chunk
        if batch.has_control and len(known := _until_news(batch.events, behind.known_through)) < len(
            batch.events
        ):
            batch, through = Batch(tuple(known)), known[-1].position if known else behind.position
            self._leave()
        behind.position = through
        self._send(batch, view)

    def _send(self, batch: Batch, view: View) -> None:
        self._link.write(b"".join([frame_of(piece, self._shape) for piece in batch.shown_to(view.viewer)]))

    def _leave(self) -> None:
        if self._view:
            self._hub.leave(self, self._view.routes)
            subscriber: Subscriber = self._link.owner
            subscriber.routes -= len(self._view.routes)
            self._view, self._plain = None, False


def _until_news(events: Sequence[Event], known_through: int) -> Sequence[Event]:
    """The events before the first control event that the view does not reflect."""
    for index, event in enumerate(events):
        if event.type in CONTROLS and event.seq > known_through:
            return events[:index]
    return events
