"""What the HTTP API takes and gives. These types both check input and describe it in /openapi.json."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType

from . import limits

T = TypeVar("T")

# PostgreSQL cannot store NUL in text, so neither database is given one.
NO_NUL = r"^[^\x00]*$"
# Clients put URLs in links, where any other scheme could run a script. Python's `$` admits a last newline.
WEB_URL = r"^([Hh][Tt][Tt][Pp][Ss]?://|/)[^\x00-\x20]+$(?!\n)"

Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_CHARS, pattern=NO_NUL)]
Reference = Annotated[
    str,
    Meta(max_length=limits.NAME_CHARS + 4, pattern=NO_NUL, description="An id, or `ext:` and a foreign id"),
]
Title = Annotated[str, Meta(max_length=limits.TITLE_CHARS, pattern=NO_NUL)]
Body = Annotated[str, Meta(max_length=limits.BODY_CHARS, pattern=NO_NUL)]
Bio = Annotated[str, Meta(max_length=limits.BIO_CHARS, pattern=NO_NUL)]
Url = Annotated[str, Meta(max_length=limits.URL_CHARS, pattern=WEB_URL)]
Tags = Annotated[
    list[Annotated[str, Meta(min_length=1, max_length=limits.TAG_CHARS, pattern=NO_NUL)]],
    Meta(max_length=limits.TAGS),
]
Time = Annotated[datetime, Meta(tz=True)]
Size = Annotated[int, Meta(ge=0, le=2**31)]
PostKind = Literal["text", "link", "image", "question", "video"]
Status = Literal["live", "held", "removed"]
Notify = Literal["all", "personalized", "none"]


class Input(Struct, forbid_unknown_fields=True):
    """A misspelt field is refused, since ignoring it would lose what it held."""


class Media(Input, omit_defaults=True):
    url: Url
    alt: Bio | None = None
    width: Size | None = None
    height: Size | None = None
    duration_seconds: Annotated[float, Meta(ge=0)] | None = None


MediaList = Annotated[list[Media], Meta(max_length=limits.MEDIA)]


class Author(Struct):
    id: str
    name: str | None = None
    avatar: str | None = None


class User(Author):
    bio: str | None = None
    followers: int = 0
    following: int = 0
    reputation: int = 0


class ProfileChange(Input):
    """Fields that are left out keep their value."""

    name: Name | UnsetType | None = UNSET
    avatar: Url | UnsetType | None = UNSET
    bio: Bio | UnsetType | None = UNSET


class Counts(Struct):
    ups: int = 0
    downs: int = 0
    score: int = 0
    comments: int = 0
    views: int = 0
    version: int = 0


class Post(Struct):
    id: str
    foreign_id: str | None
    author: Author
    kind: PostKind
    title: str | None
    body: str
    url: str | None
    media: list[Media]
    community: str | None
    tags: list[str]
    data: Any
    created_at: Time
    edited_at: Time | None
    accepted_id: str | None
    counts: Counts
    status: Status = "live"
    labels: list[str] = []


class NewPost(Input):
    """A post needs a body, a title, a url or media. `foreign_id` and `created_at` are the backend's."""

    kind: PostKind = "text"
    title: Title | None = None
    body: Body = ""
    url: Url | None = None
    media: MediaList = []
    community: Name | None = None
    tags: Tags = []
    data: Any = None
    foreign_id: Name | None = None
    created_at: Time | None = None


class PostChange(Input):
    """Fields that are left out keep their value."""

    title: Title | UnsetType | None = UNSET
    body: Body | UnsetType = UNSET
    url: Url | UnsetType | None = UNSET
    media: MediaList | UnsetType = UNSET
    tags: Tags | UnsetType = UNSET
    data: Any = UNSET


class StatusChange(Input):
    """Only its author sees what is held, and only the backend what is removed.

    Given `edited_at`, the ruling is refused unless the item still has it, and so the text that was judged.
    """

    status: Status
    labels: Tags | UnsetType = UNSET
    edited_at: Time | UnsetType | None = UNSET


class FollowOptions(Input):
    """Left out, `notify` keeps its value, which starts as `none`."""

    notify: Notify | UnsetType = UNSET


class Tag(Struct):
    name: str


class Follow(Struct):
    kind: str
    name: str
    notify: Notify
    created_at: Time


class Published(Struct):
    """An app message, as its subscribers get it."""

    type: Literal["message"]
    channel: str
    position: str
    data: Any


class Paging(Struct, frozen=True):
    after: str | None = None
    limit: Annotated[int, Meta(ge=1, le=limits.PAGE_ITEMS)] = 20


class PostPaging(Paging, frozen=True):
    sort: Literal["new", "hot", "top"] = "new"
    period: Literal["day", "week", "all"] = "all"


class HomePaging(Paging, frozen=True):
    sort: Literal["new", "hot"] = "new"


class Page(Struct, Generic[T]):
    """`next` is the `after` of the following page; `position` is where this page's live stream starts."""

    items: list[T]
    next: str | None
    position: str


class HomePage(Page[Post]):
    stream_url: str


class Health(Struct):
    status: Literal["ok"] = "ok"


class DeliveryHealth(Struct):
    """`degraded`: events arrive, but from the log, although Redis is configured. `failing`: no probe came."""

    status: Literal["ok", "degraded", "failing"]
    path: Literal["redis", "log"]
    probe_age_seconds: float | None


class ErrorDetail(Struct):
    code: str
    message: str
    # Seconds, with `rate_limited`.
    retry_after: int | UnsetType = UNSET


class ErrorBody(Struct):
    error: ErrorDetail
