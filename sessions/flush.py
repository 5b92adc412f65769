"""Write once, send many: an event is encoded once, and a batch is framed and deflated once."""

from typing import NamedTuple

from ..channels.batch import Batch
from ..protocol import messages
from ..store.log import Event
from .link import Format


class Shape(NamedTuple):
    """All that the bytes of a batch depend on, besides its events."""

    channel: str
    format: Format


def frame_of(batch: Batch, shape: Shape) -> bytes:
    if (frame := batch.frames.get(shape)) is None:
        encoded = [_encoded(event, shape) for event in batch.events if event.type != "celebrity.changed"]
        frame = batch.frames[shape] = shape.format.frame(encoded) if encoded else b""
    return frame


def _encoded(event: Event, shape: Shape) -> bytes:
    if (encoded := event.encoded.get(shape)) is None:
        channel, format = shape
        if event.type == "relations.changed":
            message = messages.refresh(channel, event.position)
        else:
            message = messages.event(event.type, channel, event.position, format.codec.embed(event.data))
        encoded = event.encoded[shape] = format.encode(message)
    return encoded
