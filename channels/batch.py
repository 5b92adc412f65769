"""The events that are due to some subscriptions. All that are due the same ones share one batch."""

from collections.abc import Collection, Hashable, Iterable
from functools import cached_property
from operator import attrgetter

import msgspec
import orjson
from msgspec.structs import replace

from ..content import counts, retagging
from ..content.visibility import Viewer
from ..store.log import Event
from .routing import CONTROLS

_by_seq = attrgetter("seq")
# Smaller pieces would hardly deflate.
_PIECE_EVENTS = 4


class Batch:
    def __init__(self, events: tuple[Event, ...]) -> None:
        self.events = events
        self.has_control = any(event.type in CONTROLS for event in events)
        self.private_communities = {event.community for event in events if event.private}
        # Whether a subscription with nobody hidden can send it without looking.
        self.plain = not (self.has_control or self.private_communities)
        # The bytes for a socket, by channel and format: made once, and written to every such socket.
        self.frames: dict[Hashable, bytes] = {}

    def shown_to(self, viewer: Viewer) -> list["Batch"]:
        """In pieces: a half that hides nothing from the viewer is kept whole. So viewers with different
        blocks still share most of their frames, and few are deflated for one alone."""
        hides_someone = viewer.hidden and not viewer.hidden.keys().isdisjoint(self._people)
        if not hides_someone and all(map(viewer.enters, self.private_communities)):
            return [self]
        if len(self.events) > _PIECE_EVENTS:
            first, second = self._halves
            return first.shown_to(viewer) + second.shown_to(viewer)
        admitted = (event for event in self.events if viewer.admits(event, event.seq))
        return [self._parts[tuple(self._narrowed(event, viewer) for event in admitted)]]

    def _narrowed(self, event: Event, viewer: Viewer) -> Event:
        """One event holds the counts of many authors' comments."""
        counted = self._counted.get(event, ())
        shown = [each for each in counted if viewer.sees(each.author)]
        return event if len(shown) == len(counted) else replace(event, data=msgspec.json.encode(shown))

    @cached_property
    def _counted(self) -> dict[Event, list[counts.ItemCounts]]:
        return {event: counts.decode(event.data) for event in self.events if event.type == "counts"}

    @cached_property
    def _halves(self) -> tuple["Batch", "Batch"]:
        middle = len(self.events) // 2
        return Batch(self.events[:middle]), Batch(self.events[middle:])

    @cached_property
    def _parts(self) -> "Batches":
        return Batches()

    @cached_property
    def _people(self) -> set[str | None]:
        people = {person for event in self.events for person in (event.author, event.host)}
        return people | {each.author for counted in self._counted.values() for each in counted}

    @cached_property
    def size_bytes(self) -> int:
        return sum(len(event.data) for event in self.events)


class Batches(dict[tuple[Event, ...], Batch]):
    """The batches of one round of delivery."""

    def __init__(self) -> None:
        self._merged: dict[tuple[Batch, ...], Batch] = {}

    def __missing__(self, events: tuple[Event, ...]) -> Batch:
        batch = self[events] = Batch(events)
        return batch

    def merge(self, parts: tuple[Batch, ...]) -> Batch:
        if (merged := self._merged.get(parts)) is None:
            merged = self._merged[parts] = self[in_order(event for part in parts for event in part.events)]
        return merged


def in_order(events: Iterable[Event]) -> tuple[Event, ...]:
    """Oldest first, and once each, though an event may have come by several routes."""
    once: dict[int, Event] = {}
    for event in events:
        # A post that enters or leaves by one route and not by another was there before, and stays.
        once[event.seq] = (
            event if once.get(event.seq, event) is event else event.forms.get("post.updated", event)
        )
    return tuple(sorted(once.values(), key=_by_seq))


def heard_through(event: Event, sources: Collection[str]) -> Event:
    """An edit of tags is another type of event to those for whom the post comes or goes."""
    if event.type != "post.updated" or not (kind := retagging.type_through(event, sources)):
        return event
    if kind not in event.forms:
        post = orjson.loads(event.data)
        gone = orjson.dumps({"id": post["id"], "foreign_id": post["foreign_id"]})
        form = event.forms[kind] = replace(
            event, type=kind, data=gone if kind == "post.deleted" else event.data
        )
        form.forms = event.forms
    return event.forms[kind]
