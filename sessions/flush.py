"""Write once, send many: an event is encoded once, and a batch is framed and deflated once."""

from functools import lru_cache
from typing import NamedTuple

import orjson

from ..channels.batch import Batch
from ..content import counts
from ..protocol import messages
from ..protocol.messages import Message
from ..protocol.position import Position
from ..store.log import Event
from .link import Format


class Shape(NamedTuple):
    """All that the bytes of a batch depend on, besides its events."""

    channel: str
    format: Format


# A crowd that shares one is quicker to send to, and smaller.
shape_of = lru_cache(maxsize=1_024)(Shape)


def frame_of(batch: Batch, shape: Shape) -> bytes:
    if (frame := batch.frames.get(shape)) is None:
        encoded = [message for event in batch.events for message in _encoded(event, shape)]
        frame = batch.frames[shape] = shape.format.frame(encoded) if encoded else b""
    return frame


@lru_cache(maxsize=16)
def heartbeat_of(position: Position | None, format: Format) -> bytes:
    return format.frame([format.encode(messages.heartbeat(position))])


def _encoded(event: Event, shape: Shape) -> list[bytes]:
    if (encoded := event.encoded.get(shape)) is None:
        encoded = event.encoded[shape] = list(map(shape.format.encode, _messages(event, shape)))
    return encoded


def _messages(event: Event, shape: Shape) -> list[Message]:
    channel, format = shape
    if event.type == "counts":
        return [
            messages.state("counts", channel, each.sent())
            for each in counts.decode(event.data)
            if each.author
        ]
    if event.type == "watchers":
        return [messages.state("watchers", channel, orjson.loads(event.data))]
    if event.type in ("relations.changed", "refresh"):
        # These have no pages to fetch again.
        return (
            []
            if channel.startswith(("counts:", "watchers:"))
            else [messages.refresh(channel, event.position)]
        )
    if event.type == "celebrity.changed":
        return []
    return [messages.event(event.type, channel, event.position, format.codec.embed(event.data))]
