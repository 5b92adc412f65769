"""Posts as they are stored, and reading them."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET, Struct
from sqlalchemy import Connection, select

from ..protocol.codec import portable
from ..protocol.errors import Refusal
from ..protocol.media import names_in
from ..protocol.models import Author, Counts, Media, NewPost, Post, PostChange, PostKind, Status
from ..protocol.names import community_source, tag_source, user_source
from ..store.dialects import among
from ..store.tables import posts
from ..store.times import to_datetime
from . import ranks, users

JSON_COLUMNS = "media", "tags", "data"

_decode_media = msgspec.json.Decoder(list[Media]).decode
_decode_texts = msgspec.json.Decoder(list[str]).decode


def listings_of(author: str, community: str | None, tags: str) -> list[str]:
    """The sources that list a post, from its columns."""
    tagged = dict.fromkeys(map(tag_source, _decode_texts(tags)))
    return [user_source(author), *([community_source(community)] if community else []), *tagged]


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
    edited_at: int | None = None
    community: str | None = None
    status: Status = "live"
    ups: int = 0
    downs: int = 0
    comments: int = 0
    views: int = 0
    version: int = 0
    accepted: int | None = None
    labels: str = "[]"

    def listings(self) -> list[str]:
        return listings_of(self.author, self.community, self.tags)

    def images(self) -> set[str]:
        return names_in(self.media, self.url, self.title, self.body, self.data)

    def editable(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PostChange.__struct_fields__}

    def ranks(self) -> dict[str, int]:
        """As its listings store them."""
        votes = self.id, self.ups, self.downs
        return {"hot": ranks.hot(*votes), "score": ranks.score(*votes), "version": self.version}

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
            community=self.community,
            tags=_decode_texts(self.tags),
            data=msgspec.Raw(self.data),
            created_at=to_datetime(self.created_at),
            edited_at=None if self.edited_at is None else to_datetime(self.edited_at),
            accepted_id=None if self.accepted is None else str(self.accepted),
            counts=Counts(
                self.ups, self.downs, self.ups - self.downs, self.comments, self.views, self.version
            ),
            status=self.status,
            labels=_decode_texts(self.labels),
        )


_ROWS = select(*(posts.c[name] for name in PostRow.__struct_fields__))
_BY_IDS = _ROWS.where(among("ids", posts.c.id))


def columns_of(content: NewPost | PostChange) -> dict[str, Any]:
    """The editable columns that `content` gives, as they are stored."""
    given = {
        name: value for name in PostChange.__struct_fields__ if (value := getattr(content, name)) is not UNSET
    }
    if "tags" in given:
        spellings: dict[str, str] = {}
        for tag in given["tags"]:
            spellings.setdefault(tag_source(tag), tag)
        given["tags"] = list(spellings.values())
    return given | {name: portable(given[name]).decode() for name in JSON_COLUMNS if name in given}


def require_content(columns: dict[str, Any]) -> None:
    text = (columns["title"] or "") + columns["body"]
    if not (text.strip() or columns["url"] or columns["media"] != "[]"):
        raise Refusal("invalid_request", "a post needs a `body`, a `title`, a `url` or `media`")


def show(connection: Connection, rows: Sequence[PostRow]) -> list[Post]:
    authors = users.load(connection, {row.author for row in rows})
    return [row.shown(users.as_author(authors[row.author])) for row in rows]


def load(connection: Connection, ids: list[int]) -> list[PostRow]:
    return [PostRow(*row) for row in connection.execute(_BY_IDS, {"ids": ids}).all()]
