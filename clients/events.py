"""What a subscription gives. Each type of event has a class, which shows `data` as a typed value."""

from functools import cached_property
from typing import Any

from msgspec import Struct, convert

from ..protocol.discussion import Comment
from ..protocol.models import Author, Counts, Post
from ..protocol.notifications import Notification


class Event(Struct, omit_defaults=True, dict=True):
    """`data` is plain JSON. A type that this client does not know comes as a bare Event."""

    type: str
    channel: str | None = None
    position: str | None = None
    data: Any = None


class _WithId(Event):
    @property
    def id(self) -> str:
        return self.data["id"]


class _WithPost(_WithId):
    @cached_property
    def post(self) -> Post:
        return convert(self.data, Post)


class _WithComment(_WithId):
    @cached_property
    def comment(self) -> Comment:
        return convert(self.data, Comment)


class _Deletion(_WithId):
    @property
    def foreign_id(self) -> str | None:
        return self.data["foreign_id"]


class PostCreated(_WithPost):
    """A post is new, or has come into this channel's view."""


class PostUpdated(_WithPost):
    """A post was edited."""


class PostDeleted(_Deletion):
    """A post was deleted, or has left this channel's view."""


class CommentCreated(_WithComment):
    """A comment is new, or was restored. The subscriber's own come too."""


class CommentUpdated(_WithComment):
    """A comment was edited."""


class CommentDeleted(_Deletion):
    """A comment was deleted or removed."""

    @property
    def post_id(self) -> str:
        return self.data["post_id"]


class UserUpdated(_WithId):
    """An author's name or avatar changed."""

    @cached_property
    def author(self) -> Author:
        return convert(self.data, Author)


class CountsChanged(_WithId):
    """The counts of a post or a comment. Steps may be skipped, and the higher `version` wins."""

    @cached_property
    def counts(self) -> Counts:
        return convert(self.data, Counts)


class NotificationCreated(_WithId):
    """The subscriber has a new notification."""

    @cached_property
    def notification(self) -> Notification:
        return convert(self.data, Notification)


class Message(Event):
    """What the backend published to an app channel is in `data`."""


class Refresh(Event):
    """Pages fetched earlier are out of date. No event was lost."""


class Reset(Event):
    """Events were missed that cannot be replayed. Pages show what became of them."""


EVENT_CLASSES: dict[str, type[Event]] = {
    "post.created": PostCreated,
    "post.updated": PostUpdated,
    "post.deleted": PostDeleted,
    "comment.created": CommentCreated,
    "comment.updated": CommentUpdated,
    "comment.deleted": CommentDeleted,
    "user.updated": UserUpdated,
    "counts": CountsChanged,
    "notification.created": NotificationCreated,
    "message": Message,
    "refresh": Refresh,
    "reset": Reset,
}
