"""The shapes of communities, comments and votes."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from . import limits
from .models import NO_NUL, Author, Body, Counts, Input, Name, Reference, Status, Time, Title

CommentSort = Literal["best", "top", "new", "old", "trending"]
VoteValue = Literal[1, 0, -1]
# Described here, and checked where a blank one can be refused in plain words.
CommentBody = Annotated[Body, Meta(description="Not blank", extra_json_schema={"minLength": 1})]


class Community(Struct):
    name: str
    title: str | None = None
    rules: str | None = None
    private: bool = False
    followers: int = 0


class CommunityChange(Input):
    """Fields that are left out keep their value."""

    title: Title | UnsetType | None = UNSET
    rules: Body | UnsetType | None = UNSET
    private: bool | UnsetType = UNSET


class Comment(Struct):
    """`path` holds the ids of its ancestors from the top, at most the first 16. A comment that is
    `deleted` is a blank that keeps its replies in place, and has no `author`."""

    id: str
    foreign_id: str | None
    post_id: str
    parent_id: str | None
    path: list[str]
    author: Author | None
    body: str
    deleted: bool
    created_at: Time
    edited_at: Time | None
    counts: Counts
    status: Status
    labels: list[str]


class More(Struct):
    """`count` further replies, which `?after=` fetches."""

    count: int
    after: str


class CommentTree(Comment):
    replies: list["CommentTree"]
    more: More | None


class NewComment(Input):
    """`foreign_id` and `created_at` are the backend's."""

    body: CommentBody
    parent_id: Reference | None = None
    foreign_id: Name | None = None
    created_at: Time | None = None


class CommentChange(Input):
    body: CommentBody


class TreePaging(Struct, frozen=True):
    """With `after`, the order is that of the page that gave it."""

    after: str | None = None
    sort: CommentSort = "best"
    depth: Annotated[int, Meta(ge=1, le=limits.TREE_DEPTH)] = 6
    limit: Annotated[int, Meta(ge=1, le=limits.TREE_COMMENTS)] = 200


class NewVote(Input):
    value: VoteValue


class Vote(Struct):
    """Counts with a `version` above `counted_after` include this vote, and no others do."""

    id: str
    value: VoteValue
    counted_after: int


class VotesQuery(Struct, frozen=True):
    ids: Annotated[str, Meta(pattern=NO_NUL)]


class Votes(Struct):
    votes: dict[str, VoteValue]


class Discarded(Struct):
    discarded: int
