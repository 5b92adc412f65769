"""The shapes of edit history, and of the publish gate's answer."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from .models import Input, Media, Tags, Time


class CommentRevision(Struct):
    """A version that an edit replaced. The first is number 1."""

    number: int
    created_at: Time
    body: str


class PostRevision(CommentRevision):
    title: str | None
    url: str | None
    media: list[Media]
    tags: list[str]
    data: Any


class Rollback(Input):
    revision: Annotated[int, Meta(ge=1, le=2**53)]


class Verdict(Struct):
    """With `later`, the item stays held until the backend rules on it."""

    verdict: Literal["allow", "block", "later"]
    # Without them, the item keeps those that it has.
    labels: Tags | UnsetType = UNSET
