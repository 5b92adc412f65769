"""Which uploads there are, and what uses them. An upload lives as long as its owner names its URL."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, select, update

from ..protocol.errors import Refusal
from ..protocol.media import names_in
from ..store.dialects import among, insert_rows
from ..store.log import Event
from ..store.tables.uploads import upload_parts, upload_uses, uploads
from ..store.transaction import RequestMark, Transaction
from ..store.writer import one_by_one
from . import items, revisions
from .idempotency import once_per_key
from .items import Actor, Deletion, Item, missing

if TYPE_CHECKING:
    from .comment_rows import CommentRow
    from .post_rows import PostRow

    _Row = PostRow | CommentRow

# Time enough to write the post.
UNUSED_SECONDS = 24 * 3600
MAX_UNUSED = 1_000
_STEP_ROWS = 200

_u, _use = uploads.c, upload_uses.c
_DELETED = {"expires_at": 0, "owner": None}
_KEPT = _u.expires_at.is_distinct_from(0)
_USED = exists().where(_use.upload == _u.name)
# A moderator has removed one of the owner's own items, and no other use makes up for that.
CONDEMNS = (_use.status == "removed") & (_use.audience == _u.owner)
_FOLLOW = update(upload_uses).filter_by(post=bindparam("p"), item=bindparam("i"), profile="")
_HIDE, _PUBLISH = _FOLLOW.returning(_use.upload), _FOLLOW.where(among("names", _use.upload))
# By whole keys, or PostgreSQL reads all of a huge thread's.
_OF_ITEMS = among("keys", _use.post, _use.item)
_CONDEMNED = select(_u.name).join(upload_uses, _u.name == _use.upload).where(_OF_ITEMS, CONDEMNS)
_END_USES = delete(upload_uses).returning(_use.upload)
_END_USES_OF_ITEMS = _END_USES.where(_OF_ITEMS, _use.profile == "")


class Upload(NamedTuple):
    name: str
    owner: str
    size_bytes: int
    in_database: bool


class Reservation(NamedTuple):
    upload: Upload
    mark: RequestMark | None
    # Of the owner's uploads that nothing uses yet. None for the backend, which has no limit.
    max_unused_bytes: int | None


class Use(NamedTuple):
    post: int
    item: int
    profile: str
    upload: str


UPLOADS = select(*(_u[name] for name in Upload._fields)).where(_KEPT)


@once_per_key
@one_by_one
def reserve(transaction: Transaction, request: Reservation) -> Event:
    """The result's data is the name: with a key that was used before, the one given then."""
    if request.max_unused_bytes is not None:
        _require_room(transaction.connection, request.upload, request.max_unused_bytes)
    row = request.upload._asdict() | {"expires_at": transaction.now() + UNUSED_SECONDS * 10**6}
    transaction.connection.execute(insert(uploads), row)
    return transaction.log("note", [], request.upload.name.encode(), mark=request.mark)


def _require_room(connection: Connection, upload: Upload, max_bytes: int) -> None:
    unused = select(func.count(), func.sum(_u.size_bytes)).where(_u.owner == upload.owner, _u.expires_at > 0)
    count, size_bytes = connection.execute(unused).one()
    if count >= MAX_UNUSED or (size_bytes or 0) + upload.size_bytes > max_bytes:
        limit = f"{MAX_UNUSED} uploads that nothing uses, of {max_bytes} bytes in all"
        raise Refusal("too_many", f"a user may have at most {limit}: use or delete some")


def find(connection: Connection, name: str) -> Upload | None:
    row = connection.execute(UPLOADS.where(_u.name == name)).first()
    return Upload(*row) if row else None


def attach_to_posts(connection: Connection, written: Iterable[tuple[Actor, "PostRow"]]) -> None:
    uses = [(actor, Use(row.id, row.id, "", name)) for actor, row in written for name in row.images()]
    _attach_own(connection, uses)


def attach_to_comments(connection: Connection, written: Iterable[tuple[Actor, "CommentRow"]]) -> None:
    uses = [(actor, Use(row.post, row.id, "", name)) for actor, row in written for name in row.images()]
    _attach_own(connection, uses)


def attach_to_edited(connection: Connection, actor: Actor, post: int, before: "_Row", after: "_Row") -> None:
    had, names = before.images(), after.images()
    _attach_added(connection, actor, (post, after.id, ""), had, names)
    if after.status == "live" and names - had:
        _publish(connection, post, after, names - had)


def _attach_added(
    connection: Connection, actor: Actor, user: tuple[int, int, str], before: set[str], after: set[str]
) -> None:
    """A link that was there stays a link, or the backend's edit would publish a copied private image."""
    _attach_own(connection, [(actor, Use(*user, name)) for name in after - before])


def _attach_own(connection: Connection, uses: list[tuple[Actor, Use]]) -> None:
    """A link to another's upload is no use, or anyone who saw an image could keep it online."""
    if uses:
        query = select(_u.name, _u.owner).where(among("names", _u.name), _KEPT)
        owners = dict(connection.execute(query, {"names": [use.upload for _, use in uses]}).all())
        attach(connection, (use for actor, use in uses if _may_keep(actor, owners.get(use.upload))))


def _may_keep(actor: Actor, owner: str | None) -> bool:
    return owner is not None and (actor.moderator or owner in (actor.user, actor.agent))


def attach(connection: Connection, uses: Iterable[Use], held: Collection[Use] = ()) -> int:
    """An edit only adds uses, as the item's history still shows what it took out. Tells how many are new."""
    if not (uses := list(uses)):
        return 0
    claim = update(uploads).where(among("names", _u.name), _KEPT).values(expires_at=None)
    kept = set(connection.scalars(claim.returning(_u.name), {"names": [use.upload for use in uses]}))
    found = items.load(connection, {use.item for use in uses if not use.profile})
    rows = [
        (*use, *(("live", "") if use.profile else _state(found[use.item], use in held)))
        for use in uses
        if use.upload in kept
    ]
    add = insert_rows(connection.dialect.name, upload_uses, *Use._fields, "status", "audience")
    return connection.execute(add.on_conflict_do_nothing(), {"rows": rows}).rowcount


def _state(item: Item, is_held: bool) -> tuple[str, str]:
    status = "held" if is_held and item.status == "live" else item.status
    return status, (item.gate.community if status == "live" else item.gate.author) or ""


def follow_status(connection: Connection, post: int, row: "_Row") -> None:
    """For whatever changes an item's status. An image goes live with it only if a version that its readers
    may see names it. Any other stays held, for the author, who can read the whole history."""
    hidden = {"status": "held" if row.status == "live" else row.status, "audience": row.author or ""}
    used = set(connection.scalars(_HIDE, {"p": post, "i": row.id, **hidden}))
    if used and row.status == "live":
        if not used <= (shown := row.images()):
            shown |= names_in(*revisions.published_texts(connection, post, row.id))
        _publish(connection, post, row, used & shown)


def _publish(connection: Connection, post: int, row: "_Row", names: set[str]) -> None:
    live = {"status": "live", "audience": row.community or ""}
    connection.execute(_PUBLISH, {"p": post, "i": row.id, "names": list(names), **live})


def set_for_profile(
    connection: Connection, actor: Actor, user: str, before: set[str], names: set[str]
) -> None:
    _attach_added(connection, actor, (0, 0, user), before, names)
    dropped = _END_USES.filter_by(post=0, item=0, profile=user).where(_use.upload.not_in(names))
    _delete_unused(connection, connection.scalars(dropped).all())


def _delete_unused(connection: Connection, names: Collection[str]) -> None:
    if names:
        unused = update(uploads).where(among("names", _u.name), ~_USED).values(_DELETED)
        connection.execute(unused, {"names": names})


@one_by_one
def remove(transaction: Transaction, request: Deletion) -> None:
    actor, name = request
    if not (upload := find(transaction.connection, name)):
        raise missing("image", name)
    if not _may_keep(actor, upload.owner):
        raise Refusal("forbidden", "only its uploader or the backend may delete an image")
    _delete(transaction.connection, [name])


def forget_items(transaction: Transaction, post: int, ids: Collection[int]) -> None:
    connection, which = transaction.connection, {"keys": [(post, item) for item in ids]}
    # Or deleting a removed item would bring back an image with other uses.
    _delete(connection, connection.scalars(_CONDEMNED, which).all())
    _delete_unused(connection, connection.scalars(_END_USES_OF_ITEMS, which).all())


def forget_user(transaction: Transaction, user: str) -> bool:
    """Their uploads go, whoever else has linked to them."""
    set_for_profile(transaction.connection, Actor(user), user, set(), set())
    return _delete_some(transaction.connection, _u.owner == user)


def is_any_expired(connection: Connection, now: int) -> bool:
    return bool(connection.scalar(select(exists().where(_u.expires_at.between(1, now)))))


@one_by_one
def expire_some(transaction: Transaction, now: int) -> None:
    _delete_some(transaction.connection, _u.expires_at.between(1, now))


def _delete_some(connection: Connection, which: ColumnElement[bool]) -> bool:
    """Tells whether more are due."""
    names = connection.scalars(select(_u.name).where(which).limit(_STEP_ROWS)).all()
    _delete(connection, names)
    return len(names) == _STEP_ROWS


def _delete(connection: Connection, names: Collection[str]) -> None:
    if names:
        connection.execute(update(uploads).where(among("names", _u.name)).values(_DELETED), {"names": names})
        connection.execute(delete(upload_uses).where(among("names", _use.upload)), {"names": names})


def deleted(connection: Connection, *, only_in_database: bool) -> list[str]:
    """Some of those whose files have yet to go."""
    query = select(_u.name).where(_u.expires_at == 0).limit(_STEP_ROWS)
    return list(connection.scalars(query.where(_u.in_database) if only_in_database else query))


def drop(connection: Connection, names: list[str]) -> None:
    connection.execute(delete(uploads).where(among("names", _u.name)), {"names": names})


def next_in_database(connection: Connection, after: str) -> Upload | None:
    query = UPLOADS.where(_u.in_database, _u.name > after).order_by(_u.name).limit(1)
    row = connection.execute(query).first()
    return Upload(*row) if row else None


def moved_out(connection: Connection, name: str) -> None:
    connection.execute(update(uploads).filter_by(name=name).values(in_database=False))
    connection.execute(delete(upload_parts).filter_by(upload=name))
