"""Writing comments: create, edit, delete, moderate."""

from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, bindparam, exists, insert, select, update

from ..protocol.discussion import Comment
from ..protocol.errors import Refusal
from ..protocol.messages import EventType
from ..protocol.names import thread_source
from ..store.log import Event, Gate
from ..store.tables import comments
from ..store.transaction import RequestMark, Transaction
from ..store.writer import attempt, one_by_one
from . import answers, comment_rows, counts, holds, items, revisions, traces, uploads
from .comment_rows import CommentRow, show
from .idempotency import once_per_key
from .items import Actor, Item, Origin
from .visibility import Viewer, load_one_toward, load_toward

_c = comments.c
_ADD = insert(comments)
_UPDATE = update(comments).filter_by(post=bindparam("p"), id=bindparam("i"))
_HAS_REPLIES = select(exists().where(_c.post == bindparam("post"), _c.parent == bindparam("id"), _c.listed))


class Creation(NamedTuple):
    actor: Actor
    post: str
    parent: str | None
    body: str
    origin: Origin

    @property
    def mark(self) -> RequestMark | None:
        return self.origin.mark


class Edit(NamedTuple):
    actor: Actor
    reference: str
    body: str


def checked_body(body: str) -> str:
    if not body.strip():
        raise Refusal("invalid_request", "a comment needs a `body`")
    return body


@once_per_key
def create(transaction: Transaction, creations: list[Creation]) -> list[Event | Refusal]:
    """Each result's data is the comment. A `foreign_id` that is already known updates that comment."""
    connection = transaction.connection
    known = items.known_foreign_ids(connection, [creation.origin for creation in creations])
    targets = items.locate(connection, {each for c in creations for each in (c.post, c.parent) if each})
    parents = comment_rows.load(connection, [item.id for item in targets.values() if not item.is_post])
    viewers = load_toward(
        connection,
        [
            (c.actor.viewer, targets[each].gate)
            for c in creations
            for each in (c.post, c.parent)
            if each in targets
        ],
    )
    paused = holds.paused(connection, targets.values())

    results: dict[int, Event | Refusal] = {}
    rows: dict[int, CommentRow] = {}
    for place, creation in enumerate(creations):
        if (foreign_id := creation.origin.foreign_id) in known:
            continue
        if refusal := _refusal(creation, targets, viewers, paused):
            results[place] = refusal
            continue
        post = targets[creation.post]
        parent = parents[targets[creation.parent].id] if creation.parent is not None else None
        comment, created_at = creation.origin.stamp(transaction)
        place_in_tree = (parent.id, parent.path_of_replies()) if parent else (0, "")
        rows[place] = CommentRow(
            post.id,
            comment,
            foreign_id,
            *place_in_tree,
            creation.actor.user,
            post.gate.community,
            creation.body,
            created_at,
        )
        if creation.actor.screened:
            rows[place].status, rows[place].listed = "held", False
        if foreign_id:
            known.add(foreign_id)

    if added := list(rows.values()):
        items.make_ids_unique(connection, added)
        connection.execute(_ADD, [asdict(row) for row in added])
        uploads.attach_to_comments(connection, [(creations[place].actor, row) for place, row in rows.items()])
        counts.note(transaction, (change for row in added if row.listed for change in count_changes(row, 1)))
        holds.add(transaction, [(row.post, row.id) for row in added if not row.listed])
        for (place, row), comment in zip(rows.items(), show(connection, added), strict=True):
            post = targets[creations[place].post].gate
            gate = post._replace(author=row.author, host=post.author)
            kind = "comment.created" if row.listed else "item.held"
            results[place] = _log(transaction, kind, row, comment, gate, creations[place].mark)
    return [results.get(place) or attempt(_resend, transaction, each) for place, each in enumerate(creations)]


def _refusal(
    creation: Creation, targets: dict[str, Item], viewers: dict[str, Viewer], paused: set[int]
) -> Refusal | None:
    def is_there(item: Item) -> bool:
        viewer = viewers[creation.actor.viewer]
        return viewer.admits(item.gate) if item.id in paused else item.is_open_to(viewer)

    post, parent = targets.get(creation.post), None
    if not (post and post.is_post and is_there(post)):
        return items.missing("post", creation.post)
    if creation.parent is not None:
        parent = targets.get(creation.parent)
        if not (parent and not parent.is_post and is_there(parent)):
            return items.missing("comment", creation.parent)
        if parent.post != post.id:
            return Refusal("invalid_request", "`parent_id` is a comment on another post")
    return holds.not_yet() if (parent or post).id in paused else None


def _resend(transaction: Transaction, creation: Creation) -> Event:
    item = items.resent(transaction.connection, creation.actor, "comment", creation.origin.foreign_id)
    post = items.locate(transaction.connection, [creation.post]).get(creation.post)
    if not post or post.id != item.post:
        raise Refusal("conflict", f"the foreign_id {item.foreign_id!r} belongs to a comment on another post")
    comment, event = _revise(transaction, creation.actor, item, creation.body, creation.mark)
    return event or items.unannounced(transaction, item.id, comment, creation.mark)


@one_by_one
def edit(transaction: Transaction, request: Edit) -> Comment:
    connection, (actor, reference, body) = transaction.connection, request
    if (
        (item := items.locate(connection, [reference]).get(reference))
        and not (item.is_post or actor.moderator or item.post_status == "live")
        and holds.paused(connection, [item])
        and load_one_toward(connection, actor.user, item.gate).admits(item.gate)
    ):
        raise holds.not_yet()
    return _revise(transaction, actor, items.own(connection, actor, "comment", reference), body, None)[0]


def _revise(
    transaction: Transaction, actor: Actor, item: Item, body: str, mark: RequestMark | None
) -> tuple[Comment, Event | None]:
    connection = transaction.connection
    row = comment_rows.load(connection, [item.id])[item.id]
    if body == row.body:
        return show(connection, [row])[0], None
    revisions.keep(connection, item, {"body": row.body}, row.edited_at or row.created_at)
    if holds.catch_edit(transaction, actor, item):
        row = _move(transaction, item, "held")
    elif revisions.is_redaction(actor, item):
        revisions.retract(transaction, item)
    uploads.attach_to_edited(connection, actor, row.post, row, replace(row, body=body))
    row = _update(connection, row, body=body, edited_at=transaction.now())
    (comment,) = show(connection, [row])
    told = row.status == item.post_status == "live"
    return comment, _log(transaction, "comment.updated", row, comment, item.gate, mark, told)


@one_by_one
def remove(transaction: Transaction, request: items.Deletion) -> traces.Deleted | None:
    """The row stays, blank, to hold the place of any replies. Gives what is left for `traces.finish`."""
    connection = transaction.connection
    item = items.own(connection, request.actor, "comment", request.reference, to_delete=True)
    answers.forget_items(transaction, item.post, [item.id])
    left = traces.forget(transaction, traces.Deleted(item.post, item.id))
    row = _move(transaction, item, "deleted")
    _update(connection, row, body="", author=None, foreign_id=None, labels="[]")
    return left


@one_by_one
def moderate(transaction: Transaction, request: items.Ruling) -> Comment:
    connection = transaction.connection
    item = items.own(connection, request.actor, "comment", request.reference)
    goes_live_unseen = request.status == "live" and "live" not in (item.status, item.post_status)
    if goes_live_unseen and holds.paused(connection, items.load(connection, [item.post]).values()):
        raise holds.not_yet()
    before = comment_rows.load(connection, [item.id])[item.id]
    relabelled = _update(connection, before, **request.columns(before.edited_at)).labels != before.labels
    holds.release(connection, item)
    row = _move(transaction, item, request.status)
    (comment,) = show(connection, [row])
    if relabelled and row.status == item.status == item.post_status == "live":
        _log(transaction, "comment.updated", row, comment, item.gate, None)
    return comment


def _move(transaction: Transaction, item: Item, status: str) -> CommentRow:
    """To subscribers, a comment that stops being live is `deleted`, and one that starts is `created`."""
    connection = transaction.connection
    row = _update(connection, comment_rows.load(connection, [item.id])[item.id], status=status)
    step = (status == "live") - (item.status == "live")
    told = bool(step) and item.post_status == "live"
    if step:
        counts.note(transaction, count_changes(row, step))
    relisted = relist(connection, row)

    if step > 0:
        _log(transaction, "comment.created", row, show(connection, [row])[0], item.gate, None, told)
        # Blank ancestors have come back with it, and no event describes those.
        if told and any(each != row.id for each in relisted):
            transaction.log(
                "refresh", [thread_source(row.post), items.COMMENTS_REFRESHED], b"{}", gate=item.gate
            )
    else:
        shown = row.shown(None)
        gone = {name: getattr(shown, name) for name in ("id", "foreign_id", "post_id", "parent_id")}
        _log(transaction, "comment.deleted", row, gone, item.gate, None, told)
    return row


def relist(connection: Connection, row: CommentRow | None) -> list[int]:
    """Works up from a comment whose status has changed, and returns those whose node came or went."""
    changed: list[int] = []
    while row:
        listed = row.status == "live" or bool(
            connection.scalar(_HAS_REPLIES, {"post": row.post, "id": row.id})
        )
        if listed == row.listed:
            break
        changed.append(_update(connection, row, listed=listed).id)
        row = comment_rows.load(connection, [row.parent]).get(row.parent)
    return changed


def count_changes(row: CommentRow, step: int) -> list[counts.Change]:
    """A post counts all its live comments, and a comment its own live replies."""
    return [counts.Change(row.post, item, comments=step) for item in (row.post, row.parent) if item]


def _update(connection: Connection, row: CommentRow, **values: Any) -> CommentRow:
    connection.execute(_UPDATE, {"p": row.post, "i": row.id, **values})
    after = replace(row, **values)
    if after.status != row.status:
        uploads.follow_status(connection, row.post, after)
    return after


def _log(
    transaction: Transaction,
    kind: EventType,
    row: CommentRow,
    shown: object,
    gate: Gate,
    mark: RequestMark | None,
    told: bool = True,
) -> Event:
    """A change that nobody may be told of is logged for caches alone."""
    kind = kind if told else "item.changed"
    sources = [] if kind.startswith("item.") else row.sources()
    return transaction.log(kind, sources, msgspec.json.encode(shown), gate=gate, item=row.id, mark=mark)
