"""The keyword arguments of the client's methods, for editors and type checkers."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict

from ..protocol.discussion import CommentSort
from ..protocol.models import Media, Notify, PostKind
from ..protocol.questions import RingStatus


class _PostContent(TypedDict, total=False):
    title: str | None
    url: str | None
    media: Sequence[Media | Mapping[str, Any]]
    tags: Sequence[str]
    data: Any


class _Origin(TypedDict, total=False):
    foreign_id: str | None
    created_at: datetime | str | None


class NewPost(_PostContent, _Origin, total=False):
    kind: PostKind
    community: str | None


class PostChange(_PostContent, total=False):
    body: str


class NewComment(_Origin, total=False):
    parent_id: str | None


class ProfileChange(TypedDict, total=False):
    name: str | None
    avatar: str | None
    bio: str | None


class CommunityChange(TypedDict, total=False):
    title: str | None
    rules: str | None
    private: bool


class StatusChange(TypedDict, total=False):
    labels: Sequence[str]
    edited_at: datetime | str | None


class ReadMark(TypedDict, total=False):
    ids: Sequence[str]
    through: str


class FollowOptions(TypedDict, total=False):
    notify: Notify


class Paging(TypedDict, total=False):
    after: str | None
    limit: int


class HomePaging(Paging, total=False):
    sort: Literal["new", "hot"]


class PostPaging(Paging, total=False):
    sort: Literal["new", "hot", "top"]
    period: Literal["day", "week", "all"]


class TreePaging(Paging, total=False):
    sort: CommentSort
    depth: int


class RingPaging(Paging, total=False):
    status: RingStatus
