"""What the bell's routes take and give."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from . import limits
from .models import Author, Input, Page, Time

# Followers are told of a `post`. An author is told of a `reply`, and that an answer was `accepted`.
NotificationKind = Literal["post", "reply", "accepted"]

# An unread count stops here.
MAX_UNREAD = 1_000
EXCERPT_CHARS = 200

NotificationId = Annotated[str, Meta(pattern=r"^[0-9]{1,18}$(?!\n)")]


class Notification(Struct):
    """`actor` posted, replied or accepted. `excerpt` begins the comment if there is one, or else the post."""

    id: str
    kind: NotificationKind
    actor: Author
    post_id: str
    comment_id: str | None
    community: str | None
    title: str | None
    excerpt: str
    created_at: Time
    read: bool


class NotificationPage(Page[Notification]):
    unread: int


class Unread(Struct):
    unread: int


class ReadMark(Input):
    """Those in `ids`, and all from `through` back. With neither, every one."""

    ids: Annotated[list[NotificationId], Meta(max_length=limits.PAGE_ITEMS)] | None = None
    through: NotificationId | None = None
