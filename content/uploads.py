"""Which uploads there are, and what uses them. An upload lives as long as something names its URL."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from ..protocol.media import names_in
from ..store.dialects import among, insert_rows
from ..store.log import Event
from ..store.tables import comments, posts
from ..store.tables.uploads import upload_parts, upload_uses, uploads
from ..store.transaction import RequestMark, Transaction
from ..store.writer import one_by_one
from .idempotency import once_per_key

if TYPE_CHECKING:
    from .comment_rows import CommentRow
    from .post_rows import PostRow

# Time enough to write the post.
UNUSED_SECONDS = 24 * 3600
_STEP_ROWS = 200

_u, _use = uploads.c, upload_uses.c
_DELETED = {"expires_at": 0, "owner": None}
_KEPT = _u.expires_at.is_distinct_from(0)
_USED = exists().where(_use.upload == _u.name)


class Upload(NamedTuple):
    name: str
    owner: str
    size_bytes: int
    in_database: bool


class Reservation(NamedTuple):
    upload: Upload
    mark: RequestMark | None


class Use(NamedTuple):
    post: int
    item: int
    profile: str
    upload: str


_UPLOADS = select(*(_u[name] for name in Upload._fields))


@once_per_key
@one_by_one
def reserve(transaction: Transaction, request: Reservation) -> Event:
    """The result's data is the name: with a key that was used before, the one given then."""
    row = request.upload._asdict() | {"expires_at": transaction.now() + UNUSED_SECONDS * 10**6}
    transaction.connection.execute(insert(uploads), row)
    return transaction.log("note", [], request.upload.name.encode(), mark=request.mark)


def find(connection: Connection, name: str, *, even_removed: bool = True) -> Upload | None:
    """An upload is removed when all that uses it has been, by a moderator."""
    query = _UPLOADS.where(_u.name == name, _KEPT)
    if not even_removed:
        post_removed = exists().where(posts.c.id == _use.post, posts.c.status == "removed")
        comment_removed = exists().where(
            comments.c.post == _use.post, comments.c.id == _use.item, comments.c.status == "removed"
        )
        query = query.where(~_USED | _USED.where(~post_removed, ~comment_removed))
    row = connection.execute(query).first()
    return Upload(*row) if row else None


def attach_to_posts(connection: Connection, rows: Iterable["PostRow"]) -> None:
    named = ((row.id, names_in(row.media, row.url, row.title, row.body, row.data)) for row in rows)
    attach(connection, (Use(post, post, "", name) for post, names in named for name in names))


def attach_to_comments(connection: Connection, rows: Iterable["CommentRow"]) -> None:
    attach(connection, (Use(row.post, row.id, "", name) for row in rows for name in names_in(row.body)))


def attach(connection: Connection, uses: Iterable[Use]) -> int:
    """An edit only adds uses, as the item's history still shows what it took out. Tells how many are new."""
    if not (uses := list(uses)):
        return 0
    claim = update(uploads).where(among("names", _u.name), _KEPT).values(expires_at=None)
    kept = set(connection.scalars(claim.returning(_u.name), {"names": [use.upload for use in uses]}))
    add = insert_rows(connection.dialect.name, upload_uses, *Use._fields).on_conflict_do_nothing()
    return connection.execute(add, {"rows": [use for use in uses if use.upload in kept]}).rowcount


def set_for_profile(connection: Connection, user: str, *texts: str | None) -> None:
    names = names_in(*texts)
    attach(connection, (Use(0, 0, user, name) for name in names))
    _release(connection, _use.post == 0, _use.item == 0, _use.profile == user, _use.upload.not_in(names))


def _release(connection: Connection, *which: ColumnElement[bool], **parameters: object) -> None:
    if names := connection.scalars(
        delete(upload_uses).where(*which).returning(_use.upload), parameters
    ).all():
        unused = update(uploads).where(among("names", _u.name), ~_USED).values(_DELETED)
        connection.execute(unused, {"names": names})


def forget_items(transaction: Transaction, post: int, ids: Collection[int]) -> None:
    which = _use.post == post, _use.profile == "", among("ids", _use.item)
    _release(transaction.connection, *which, ids=list(ids))


def forget_user(transaction: Transaction, user: str) -> bool:
    """Their uploads go, whoever else has linked to them."""
    set_for_profile(transaction.connection, user)
    return _delete_some(transaction.connection, _u.owner == user)


def is_any_expired(connection: Connection, now: int) -> bool:
    return bool(connection.scalar(select(exists().where(_u.expires_at.between(1, now)))))


@one_by_one
def expire_some(transaction: Transaction, now: int) -> None:
    _delete_some(transaction.connection, _u.expires_at.between(1, now))


def _delete_some(connection: Connection, which: ColumnElement[bool]) -> bool:
    """Tells whether more are due."""
    names = {"names": connection.scalars(select(_u.name).where(which).limit(_STEP_ROWS)).all()}
    connection.execute(update(uploads).where(among("names", _u.name)).values(_DELETED), names)
    connection.execute(delete(upload_uses).where(among("names", _use.upload)), names)
    return len(names["names"]) == _STEP_ROWS


def deleted(connection: Connection, *, only_in_database: bool) -> list[str]:
    """Some of those whose files have yet to go."""
    query = select(_u.name).where(_u.expires_at == 0).limit(_STEP_ROWS)
    return list(connection.scalars(query.where(_u.in_database) if only_in_database else query))


def drop(connection: Connection, names: list[str]) -> None:
    connection.execute(delete(uploads).where(among("names", _u.name)), {"names": names})


def next_in_database(connection: Connection, after: str) -> Upload | None:
    query = _UPLOADS.where(_u.in_database, _u.name > after, _KEPT).order_by(_u.name).limit(1)
    row = connection.execute(query).first()
    return Upload(*row) if row else None


def moved_out(connection: Connection, name: str) -> None:
    connection.execute(update(uploads).filter_by(name=name).values(in_database=False))
    connection.execute(delete(upload_parts).filter_by(upload=name))
