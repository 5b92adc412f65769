"""Comments as they are stored, and reading them."""

from collections.abc import Collection, Sequence

import orjson
from msgspec import Struct
from sqlalchemy import Connection, bindparam, func, select

from ..protocol.discussion import Comment
from ..protocol.media import names_in
from ..protocol.models import Author, Counts
from ..protocol.names import comments_source, thread_source
from ..store.dialects import among
from ..store.tables import comments
from ..store.times import to_datetime
from . import users
from .skips import KEEPS_COMMENT, Skips

# A whole path would make a thread's size grow with the square of its depth.
PATH_LENGTH = 16


class CommentRow(Struct):
    post: int
    id: int
    foreign_id: str | None
    parent: int
    path: str
    author: str | None
    community: str | None
    body: str
    created_at: int
    edited_at: int | None = None
    # Live, held, removed, or deleted: a blank for good.
    status: str = "live"
    listed: bool = True
    ups: int = 0
    downs: int = 0
    comments: int = 0
    views: int = 0
    version: int = 0
    labels: str = "[]"

    def sources(self) -> list[str]:
        return [thread_source(self.post), *([comments_source(self.community)] if self.community else [])]

    def images(self) -> set[str]:
        return names_in(self.body)

    def path_of_replies(self) -> str:
        return " ".join([*self.path.split(), str(self.id)][:PATH_LENGTH])

    def shown(self, author: Author | None) -> Comment:
        return Comment(
            id=str(self.id),
            foreign_id=self.foreign_id,
            post_id=str(self.post),
            parent_id=str(self.parent) if self.parent else None,
            path=self.path.split(),
            author=author,
            body=self.body,
            deleted=self.status == "deleted",
            created_at=to_datetime(self.created_at),
            edited_at=None if self.edited_at is None else to_datetime(self.edited_at),
            counts=Counts(
                self.ups, self.downs, self.ups - self.downs, self.comments, self.views, self.version
            ),
            status=self.status if self.status in ("live", "held") else "removed",
            labels=orjson.loads(self.labels),
        )


_c = comments.c
_BY_IDS = select(*(_c[name] for name in CommentRow.__struct_fields__)).where(among("ids", _c.id))
_IN_COMMUNITY = (
    select(_c.id)
    .where(_c.community == bindparam("community"), _c.status == "live", _c.id < bindparam("before"))
    .order_by(_c.id.desc())
    .limit(bindparam("limit"))
)
_KEPT_IN_COMMUNITY = _IN_COMMUNITY.where(*KEEPS_COMMENT)
_LATEST = (
    select(_c.author, _c.post, func.max(_c.id))
    .where(among("keys", _c.author, _c.post))
    .group_by(_c.author, _c.post)
)


def show(connection: Connection, rows: Sequence[CommentRow]) -> list[Comment]:
    authors = users.load(connection, {row.author for row in rows if row.author})
    return [row.shown(users.as_author(authors[row.author]) if row.author else None) for row in rows]


def load(connection: Connection, ids: Collection[int]) -> dict[int, CommentRow]:
    if not ids:
        return {}
    return {row.id: CommentRow(*row) for row in connection.execute(_BY_IDS, {"ids": list(ids)}).all()}


def in_community(
    connection: Connection, before: int, limit: int, *, community: str, skips: Skips
) -> list[int]:
    parameters = {"community": community, "before": before, "limit": limit} | skips.parameters()
    return list(connection.scalars(_KEPT_IN_COMMUNITY if skips else _IN_COMMUNITY, parameters))


def latest_by(connection: Connection, keys: list[tuple[str, int]]) -> dict[tuple[str, int], int]:
    """For each author and post, their latest comment on it, or 0."""
    found = {(author, post): latest for author, post, latest in connection.execute(_LATEST, {"keys": keys})}
    return dict.fromkeys(keys, 0) | found
