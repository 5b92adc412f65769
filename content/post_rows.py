"""Posts as they are stored, and reading them."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET, Struct
from sqlalchemy import Connection, bindparam, select

from ..protocol.codec import portable
from ..protocol.errors import Refusal
from ..protocol.models import Author, Counts, Media, NewPost, Post, PostChange, PostKind
from ..protocol.names import user_source
from ..store.dialects import among
from ..store.tables import posts
from ..store.times import to_datetime
from . import users
from .visibility import load_viewer

FOREIGN_PREFIX = "ext:"

_ID = re.compile(r"0|[1-9][0-9]{0,18}")
_decode_media = msgspec.json.Decoder(list[Media]).decode
_decode_tags = msgspec.json.Decoder(list[str]).decode


class PostRow(Struct):
    id: int
    foreign_id: str | None
    author: str
    kind: PostKind
    title: str | None
    body: str
    url: str | None
    media: str
    tags: str
    data: str
    created_at: int
    edited_at: int | None

    def sources(self) -> list[str]:
        return [user_source(self.author)]

    def shown(self, author: Author) -> Post:
        return Post(
            id=str(self.id),
            foreign_id=self.foreign_id,
            author=author,
            kind=self.kind,
            title=self.title,
            body=self.body,
            url=self.url,
            media=_decode_media(self.media),
            community=None,
            tags=_decode_tags(self.tags),
            data=msgspec.Raw(self.data),
            created_at=to_datetime(self.created_at),
            edited_at=None if self.edited_at is None else to_datetime(self.edited_at),
            accepted_id=None,
            counts=Counts(),
        )


_ROWS = select(*(posts.c[name] for name in PostRow.__struct_fields__))
_BY_IDS = _ROWS.where(among("ids", posts.c.id))
_BY_FOREIGN_ID = _ROWS.where(posts.c.foreign_id == bindparam("foreign_id"))


def columns_of(content: NewPost | PostChange) -> dict[str, Any]:
    """The editable columns that `content` gives, as they are stored."""
    given = {
        name: value for name in PostChange.__struct_fields__ if (value := getattr(content, name)) is not UNSET
    }
    if "tags" in given:
        given["tags"] = list(dict.fromkeys(given["tags"]))
    return given | {
        name: portable(given[name]).decode() for name in ("media", "tags", "data") if name in given
    }


def require_content(columns: dict[str, Any]) -> None:
    text = (columns["title"] or "") + columns["body"]
    if not (text.strip() or columns["url"] or columns["media"] != "[]"):
        raise Refusal("invalid_request", "a post needs a `body`, a `title`, a `url` or `media`")


def id_of(reference: str) -> int | None:
    return int(reference) if _ID.fullmatch(reference) and int(reference) < 2**63 else None


def missing(reference: str) -> Refusal:
    """A hidden post looks like this too."""
    return Refusal("not_found", f"there is no post {reference[:60]!r}")


def find(connection: Connection, viewer: str | None, reference: str) -> PostRow:
    """`reference` is an id, or `ext:` and a foreign id."""
    row = None
    if reference.startswith(FOREIGN_PREFIX):
        foreign_id = reference.removeprefix(FOREIGN_PREFIX)
        row = connection.execute(_BY_FOREIGN_ID, {"foreign_id": foreign_id}).first()
    elif (post := id_of(reference)) is not None:
        row = connection.execute(_BY_IDS, {"ids": [post]}).first()
    if row is None or (row.author != viewer and not load_viewer(connection, viewer).sees(row.author)):
        raise missing(reference)
    return PostRow(*row)


def show(connection: Connection, rows: Sequence[PostRow]) -> list[Post]:
    authors = users.load(connection, {row.author for row in rows})
    return [row.shown(users.as_author(authors[row.author])) for row in rows]


def load(connection: Connection, ids: list[int]) -> list[PostRow]:
    return [PostRow(*row) for row in connection.execute(_BY_IDS, {"ids": ids}).all()]
