"""Writing posts: create, edit, delete."""

from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import delete, insert, select, update

from ..protocol.errors import Refusal
from ..protocol.messages import EventType
from ..protocol.models import NewPost, Post
from ..store import log
from ..store.dialects import among
from ..store.log import Event
from ..store.tables import post_sources, posts
from ..store.times import to_microseconds
from ..store.transaction import SERIAL_BITS, RequestMark, Transaction
from ..store.writer import one_by_one
from . import celebrities
from .idempotency import once_per_key
from .post_rows import FOREIGN_PREFIX, PostRow, columns_of, find, require_content, show

# A backend's clock may run ahead, but a post from the far future would sit on top of every page.
_MAX_SECONDS_AHEAD = 24 * 3600

_ADD_POSTS = insert(posts)
_ADD_SOURCES = insert(post_sources)
_TAKEN_IDS = select(posts.c.id).where(among("ids", posts.c.id))
_TAKEN_FOREIGN_IDS = select(posts.c.foreign_id).where(
    posts.c.foreign_id.is_not(None), among("foreign_ids", posts.c.foreign_id)
)


class Actor(NamedTuple):
    user: str
    # The backend, acting as itself, may change anyone's post.
    moderator: bool = False


class Creation(NamedTuple):
    actor: Actor
    columns: dict[str, Any]
    foreign_id: str | None
    created_at: int | None
    mark: RequestMark | None

    @classmethod
    def checked(cls, actor: Actor, post: NewPost, mark: RequestMark | None, now: float) -> "Creation":
        columns = columns_of(post) | {"kind": post.kind}
        require_content(columns)
        created_at = post.created_at and to_microseconds(post.created_at)
        if created_at is not None and not 0 <= created_at <= (now + _MAX_SECONDS_AHEAD) * 1e6:
            raise Refusal("invalid_request", "`created_at` must lie between 1970 and a day from now")
        return cls(actor, columns, post.foreign_id, created_at, mark)


class Edit(NamedTuple):
    actor: Actor
    reference: str
    columns: dict[str, Any]


class Deletion(NamedTuple):
    actor: Actor
    reference: str


@once_per_key
def create(transaction: Transaction, creations: list[Creation]) -> list[Event | Refusal]:
    """Each result's data is the post. A `foreign_id` that is already known updates that post instead."""
    connection = transaction.connection
    foreign_ids = [creation.foreign_id for creation in creations if creation.foreign_id]
    known = set(connection.scalars(_TAKEN_FOREIGN_IDS, {"foreign_ids": foreign_ids}) if foreign_ids else ())

    rows: dict[int, PostRow] = {}
    for place, (actor, columns, foreign_id, created_at, _) in enumerate(creations):
        if foreign_id not in known:
            created_at = transaction.now() if created_at is None else created_at
            post = transaction.new_id(created_at)
            rows[place] = PostRow(
                post, foreign_id, actor.user, **columns, created_at=created_at, edited_at=None
            )
        if foreign_id:
            known.add(foreign_id)

    created: dict[int, Event] = {}
    if rows:
        _insert(transaction, list(rows.values()))
        famous = celebrities.settle(transaction, {row.author for row in rows.values()})
        for (place, row), post in zip(rows.items(), show(connection, list(rows.values())), strict=True):
            created[place] = _log(transaction, "post.created", row, post, famous, creations[place].mark)
    return [created.get(place) or _resend(transaction, creation) for place, creation in enumerate(creations)]


def _insert(transaction: Transaction, rows: list[PostRow]) -> None:
    connection = transaction.connection
    # An id repeats only for a given time, two million items later. The next millisecond will do.
    while taken := set(connection.scalars(_TAKEN_IDS, {"ids": [row.id for row in rows]})):
        for row in rows:
            row.id += (row.id in taken) << SERIAL_BITS
    connection.execute(_ADD_POSTS, [asdict(row) for row in rows])
    connection.execute(
        _ADD_SOURCES, [{"source": name, "post": row.id} for row in rows for name in row.sources()]
    )


def _resend(transaction: Transaction, creation: Creation) -> Event | Refusal:
    row = find(transaction.connection, None, f"{FOREIGN_PREFIX}{creation.foreign_id}")
    if row.author != creation.actor.user and not creation.actor.moderator:
        return Refusal("conflict", f"the foreign_id {row.foreign_id!r} belongs to another author's post")

    post, event = _revise(transaction, row, creation.columns, creation.mark)
    if event is None and creation.mark:
        # Nothing changed, but a late retry with this key must not undo a later edit.
        return transaction.log("note", [], msgspec.json.encode(post), item=row.id, mark=creation.mark)
    return event or Event(0, 0, "note", [], data=msgspec.json.encode(post))


@one_by_one
def edit(transaction: Transaction, request: Edit) -> Post:
    row = _own_post(transaction, request.actor, request.reference)
    require_content(asdict(row) | request.columns)
    return _revise(transaction, row, request.columns, None)[0]


def _revise(
    transaction: Transaction, row: PostRow, columns: dict[str, Any], mark: RequestMark | None
) -> tuple[Post, Event | None]:
    connection = transaction.connection
    if replace(row, **columns) == row:
        return show(connection, [row])[0], None

    columns = columns | {"edited_at": transaction.now()}
    connection.execute(update(posts).filter_by(id=row.id).values(columns))
    row = replace(row, **columns)
    post = show(connection, [row])[0]
    return post, _log(
        transaction, "post.updated", row, post, celebrities.settle(transaction, [row.author]), mark
    )


@one_by_one
def remove(transaction: Transaction, request: Deletion) -> None:
    connection = transaction.connection
    row = _own_post(transaction, request.actor, request.reference)
    connection.execute(delete(posts).filter_by(id=row.id))
    connection.execute(
        delete(post_sources).filter_by(post=row.id).where(post_sources.c.source.in_(row.sources()))
    )
    log.erase(connection, [row.id])

    data = msgspec.json.encode({"id": str(row.id), "foreign_id": row.foreign_id})
    pushed = not celebrities.settle(transaction, [row.author])
    transaction.log("post.deleted", row.sources(), data, author=row.author, pushed=pushed, item=row.id)


def _own_post(transaction: Transaction, actor: Actor, reference: str) -> PostRow:
    row = find(transaction.connection, None if actor.moderator else actor.user, reference)
    if row.author != actor.user and not actor.moderator:
        raise Refusal("forbidden", "only its author may change a post")
    return row


def _log(
    transaction: Transaction,
    kind: EventType,
    row: PostRow,
    post: Post,
    famous: set[str],
    mark: RequestMark | None,
) -> Event:
    data, pushed = msgspec.json.encode(post), row.author not in famous
    return transaction.log(
        kind, row.sources(), data, author=row.author, pushed=pushed, item=row.id, mark=mark
    )
