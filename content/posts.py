"""Writing posts: create, edit, delete, moderate."""

from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, bindparam, delete, exists, insert, select, update

from ..protocol.errors import Refusal
from ..protocol.messages import EventType
from ..protocol.models import NewPost, Post
from ..protocol.names import comments_source, thread_source
from ..store.dialects import among
from ..store.log import Event, Gate
from ..store.tables import comments, post_sources, posts
from ..store.transaction import RequestMark, Transaction
from ..store.writer import attempt, one_by_one
from . import celebrities, communities, counts, holds, items, post_rows, retagging, revisions, traces, uploads
from .idempotency import once_per_key
from .items import Actor, Item, Origin
from .post_rows import PostRow, columns_of, require_content, show
from .visibility import load_toward

_ADD_POSTS = insert(posts)
_ADD_LISTINGS = insert(post_sources)
_DROP_POST = delete(posts).filter_by(id=bindparam("post"))
_DROP_LISTINGS = delete(post_sources).where(
    post_sources.c.post == bindparam("post"), among("sources", post_sources.c.source)
)
_HAS_COMMENTS = select(exists().where(comments.c.post == bindparam("post")))


class Creation(NamedTuple):
    actor: Actor
    columns: dict[str, Any]
    community: str | None
    origin: Origin

    @classmethod
    def checked(cls, actor: Actor, post: NewPost, origin: Origin) -> "Creation":
        columns = columns_of(post) | {"kind": post.kind}
        require_content(columns)
        return cls(actor, columns, post.community, origin)

    @property
    def mark(self) -> RequestMark | None:
        return self.origin.mark


class Edit(NamedTuple):
    actor: Actor
    reference: str
    columns: dict[str, Any]


@once_per_key
def create(transaction: Transaction, creations: list[Creation]) -> list[Event | Refusal]:
    """Each result's data is the post. A `foreign_id` that is already known updates that post instead."""
    connection = transaction.connection
    known = items.known_foreign_ids(connection, [creation.origin for creation in creations])
    places = communities.load(
        connection, {creation.community for creation in creations if creation.community}
    )
    private = {name for name, community in places.items() if community.private}
    viewers = load_toward(
        connection,
        [(c.actor.viewer, Gate(None, None, c.community, c.community in private)) for c in creations],
    )

    results: dict[int, Event | Refusal] = {}
    rows: dict[int, PostRow] = {}
    for place, (actor, columns, community, origin) in enumerate(creations):
        if origin.foreign_id in known:
            continue
        if community and (
            refusal := communities.refusal_at(community, places.get(community), viewers[actor.viewer])
        ):
            results[place] = refusal
            continue
        post, created_at = origin.stamp(transaction)
        rows[place] = PostRow(
            post, origin.foreign_id, actor.user, **columns, created_at=created_at, community=community
        )
        rows[place].status = "held" if actor.screened else "live"
        if origin.foreign_id:
            known.add(origin.foreign_id)

    if added := list(rows.values()):
        items.make_ids_unique(connection, added)
        connection.execute(_ADD_POSTS, [asdict(row) for row in added])
        uploads.attach_to_posts(connection, [(creations[place].actor, row) for place, row in rows.items()])
        _list(connection, [row for row in added if row.status == "live"])
        holds.add(transaction, [(row.id, row.id) for row in added if row.status == "held"])
        famous = celebrities.settle(transaction, {row.author for row in added})
        for (place, row), post in zip(rows.items(), show(connection, added), strict=True):
            if row.status == "held":
                results[place] = _log(transaction, "item.held", row, post, Gate(), creations[place].mark)
                continue
            gate = Gate(row.author, None, row.community, row.community in private)
            results[place] = transaction.log(
                "post.created",
                row.listings(),
                msgspec.json.encode(post),
                gate=gate,
                pushed=row.author not in famous,
                item=row.id,
                mark=creations[place].mark,
            )
    return [results.get(place) or attempt(_resend, transaction, each) for place, each in enumerate(creations)]


def _resend(transaction: Transaction, creation: Creation) -> Event:
    item = items.resent(transaction.connection, creation.actor, "post", creation.origin.foreign_id)
    if creation.community not in (None, item.gate.community):
        raise Refusal("conflict", f"the post {item.foreign_id!r} cannot move to another community")
    post, event = _revise(transaction, creation.actor, item, creation.columns, creation.mark)
    return event or items.unannounced(transaction, item.id, post, creation.mark)


@one_by_one
def edit(transaction: Transaction, request: Edit) -> Post:
    item = items.own(transaction.connection, request.actor, "post", request.reference)
    return _revise(transaction, request.actor, item, request.columns, None)[0]


def _revise(
    transaction: Transaction, actor: Actor, item: Item, columns: dict[str, Any], mark: RequestMark | None
) -> tuple[Post, Event | None]:
    connection = transaction.connection
    (row,) = post_rows.load(connection, [item.id])
    require_content(asdict(row) | columns)
    if (after := replace(before := row, **columns)) == before:
        return show(connection, [row])[0], None
    retagging.require_room(transaction, row.id, before.listings(), after.listings())
    revisions.keep(connection, item, before.editable(), before.edited_at or before.created_at)
    if holds.catch_edit(transaction, actor, item):
        _withdraw(transaction, before, item.gate)
        columns = columns | {"status": "held"}
    elif revisions.is_redaction(actor, item):
        revisions.retract(transaction, item, retitled=after.title != before.title)
    row = _update(connection, row, **columns, edited_at=transaction.now())
    uploads.attach_to_edited(connection, actor, row.id, before, row)
    (post,) = show(connection, [row])
    if row.status != "live":
        return post, _log(transaction, "item.changed", row, post, item.gate, mark)
    if row.tags != before.tags:
        _unlist(connection, before)
        _list(connection, [row])
    sources = retagging.sources_of_edit(connection, row.id, before.listings(), row.listings())
    return post, _log(transaction, "post.updated", row, post, item.gate, mark, sources)


@one_by_one
def remove(transaction: Transaction, request: items.Deletion) -> traces.Deleted | None:
    """Its comments and votes go with it. If they are many, this gives what is left for `traces.finish`."""
    connection = transaction.connection
    item = items.own(connection, request.actor, "post", request.reference, to_delete=True)
    (row,) = post_rows.load(connection, [item.id])
    # Only events that have been written can be erased.
    transaction.flush()
    _withdraw(transaction, row, item.gate)
    connection.execute(_DROP_POST, {"post": item.id})
    return traces.forget(transaction, traces.Deleted(item.id, item.id))


@one_by_one
def moderate(transaction: Transaction, request: items.Ruling) -> Post:
    """A post that leaves the live state is `deleted` to subscribers, and one that enters it is `created`."""
    connection = transaction.connection
    item = items.own(connection, request.actor, "post", request.reference)
    (before,) = post_rows.load(connection, [item.id])
    row = _update(connection, before, **request.columns(before.edited_at))
    holds.release(connection, item)
    (post,) = show(connection, [row])
    if row.status != "live":
        _withdraw(transaction, before, item.gate)
    elif before.status != "live":
        _list(connection, [row])
        _log(transaction, "post.created", row, post, item.gate)
        holds.resume_comments(connection, row.id)
        # Those who watch only its counts were told of none while it was away.
        counts.note(transaction, [counts.Change(row.id, row.id)])
        _refresh_comments(transaction, row, item.gate, [thread_source(row.id)])
    elif row != before:
        _log(transaction, "post.updated", row, post, item.gate)
    return post


def set_accepted(transaction: Transaction, item: Item, comment: int | None) -> Post:
    """Viewers are told as of an edit, though it is none."""
    connection = transaction.connection
    row = _update(connection, post_rows.load(connection, [item.id])[0], accepted=comment)
    (post,) = show(connection, [row])
    _log(transaction, "post.updated" if row.status == "live" else "item.changed", row, post, item.gate)
    return post


def _withdraw(transaction: Transaction, row: PostRow, gate: Gate) -> None:
    gone = {"id": str(row.id), "foreign_id": row.foreign_id}
    if row.status != "live":
        _log(transaction, "item.changed", row, gone, gate)
        return
    _unlist(transaction.connection, row)
    sources = sorted({*row.listings(), *retagging.former_sources(transaction, row.id)})
    # For those who know it by this name, which another post may take.
    sources += [items.FOREIGN_PREFIX + row.foreign_id] if row.foreign_id else []
    _log(transaction, "post.deleted", row, gone, gate, None, sources)
    _refresh_comments(transaction, row, gate, [])


def _refresh_comments(transaction: Transaction, row: PostRow, gate: Gate, sources: list[str]) -> None:
    """Its comments come and go with it, and may be far too many for an event each."""
    sources = [*sources, comments_source(row.community)] if row.community else sources
    if sources and transaction.connection.scalar(_HAS_COMMENTS, {"post": row.id}):
        transaction.log("refresh", [*sources, items.COMMENTS_REFRESHED], b"{}", gate=gate)


def _list(connection: Connection, rows: list[PostRow]) -> None:
    if entries := [
        {"source": each, "post": row.id, **row.ranks()} for row in rows for each in row.listings()
    ]:
        connection.execute(_ADD_LISTINGS, entries)


def _unlist(connection: Connection, row: PostRow) -> None:
    connection.execute(_DROP_LISTINGS, {"post": row.id, "sources": row.listings()})


def _update(connection: Connection, row: PostRow, **values: Any) -> PostRow:
    connection.execute(update(posts).filter_by(id=row.id).values(values))
    after = replace(row, **values)
    if after.status != row.status:
        uploads.follow_status(connection, row.id, after)
    return after


def _log(
    transaction: Transaction,
    kind: EventType,
    row: PostRow,
    shown: object,
    gate: Gate,
    mark: RequestMark | None = None,
    sources: list[str] | None = None,
) -> Event:
    """A change that nobody may be told of is logged for caches alone."""
    data = msgspec.json.encode(shown)
    if kind.startswith("item."):
        return transaction.log(kind, [], data, item=row.id, mark=mark)
    pushed = not celebrities.settle(transaction, [row.author])
    sources = [*(sources or row.listings()), thread_source(row.id)]
    return transaction.log(kind, sources, data, gate=gate, pushed=pushed, item=row.id, mark=mark)
