"""What travels on a stream: commands from the client, and messages from the server."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from . import limits
from .discussion import Vote, VoteValue
from .errors import Refusal
from .models import Name, Reference
from .position import Position

Message = dict[str, Any]
CommandId = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | Name | None

EventType = Literal[
    "post.created",
    "post.updated",
    "post.deleted",
    "comment.created",
    "comment.updated",
    "comment.deleted",
    "user.updated",
    "notification.created",
    "message",
    "refresh",
    "counts",
    "watchers",
    # The rest are never sent as they are.
    "relations.changed",
    "celebrity.changed",
    "community.changed",
    "item.changed",
    # The ids of deleted items, such as a deleted post's comments, for caches to drop.
    "items.erased",
    "answer.accepted",
    # A new item that waits for the publish gate.
    "item.held",
    # Too much has changed to name, as in a batch of an import: every cache is void.
    "bulk.changed",
    "note",
]


class Numbered(Struct):
    """As much of a command as is needed to answer it, even if the rest is wrong."""

    id: CommandId = None


class _Command(Numbered, tag_field="op", forbid_unknown_fields=True, kw_only=True):
    pass


class Hello(_Command, tag="hello"):
    token: str | None = None
    acting_as: Name | None = field(name="as", default=None)


class _OnChannels(_Command):
    channel: str | None = None
    channels: Annotated[list[str], Meta(max_length=limits.SUBSCRIPTIONS)] = []

    def names(self) -> list[str]:
        names = self.channels if self.channel is None else [self.channel, *self.channels]
        if not names:
            raise Refusal("invalid_request", "give a `channel`, or a list of `channels`")
        return list(dict.fromkeys(names))


class Subscribe(_OnChannels, tag="subscribe"):
    since: str | None = None


class Unsubscribe(_OnChannels, tag="unsubscribe"):
    pass


class CastVote(_Command, tag="vote", kw_only=True):
    target: Reference
    value: VoteValue


Command = Hello | Subscribe | Unsubscribe | CastVote


def event(kind: EventType, channel: str, position: Position, data: Any) -> Message:
    return {"type": kind, "channel": channel, "position": str(position), "data": data}


def reply(command_id: CommandId, position: Position | None = None) -> Message:
    return _at(position, {"type": "reply", "id": command_id, "ok": True})


def vote_reply(command_id: CommandId, vote: Vote) -> Message:
    data = {"id": vote.id, "value": vote.value, "counted_after": vote.counted_after}
    return {"type": "reply", "id": command_id, "ok": True, "data": data}


def state(kind: Literal["counts", "watchers"], channel: str, data: Any) -> Message:
    return {"type": kind, "channel": channel, "data": data}


def refusal(command_id: CommandId, error: Refusal) -> Message:
    return {"type": "reply", "id": command_id, "ok": False, "error": error.as_wire()}


def refresh(channel: str, position: Position) -> Message:
    return _at(position, {"type": "refresh", "channel": channel})


def reset(channel: str, position: Position) -> Message:
    return _at(position, {"type": "reset", "channel": channel})


def unsubscribed(channel: str, cause: Refusal) -> Message:
    return {"type": "unsubscribed", "channel": channel, "reason": cause.code, "message": cause.message}


def heartbeat(position: Position | None) -> Message:
    return _at(position, {"type": "heartbeat"})


def _at(position: Position | None, message: Message) -> Message:
    return message if position is None else {**message, "position": str(position)}
