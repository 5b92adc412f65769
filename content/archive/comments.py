"""Comments, with the blanks that hold replies."""

from typing import Any, Literal

from msgspec.structs import astuple
from sqlalchemy import Connection, Row

from ...protocol.errors import Refusal
from ...protocol.models import Body, Status
from ...store import tables
from ...store.transaction import Transaction
from .. import comment_rows, comments, counts, items, ranks, reputation, trends
from ..comment_rows import CommentRow
from .items import ItemRecord, common_columns, export_query, exported_fields, insert, unknown
from .kind import (
    BadLine,
    Batch,
    Entry,
    Id,
    Kind,
    Link,
    Tally,
    text_of,
)

_RANKS = "best", "score", "trending", "trend"


class Comment(ItemRecord, tag="comment", kw_only=True):
    post_id: Link
    parent_id: Link | None = None
    author: Id | None = None
    status: Status | Literal["deleted"] = "live"
    body: Body = ""


def _exported_comment(row: Row[*tuple[Any, ...]]) -> Comment:
    return Comment(**exported_fields(row), post_id=str(row.post), parent_id=text_of(row.parent or None))


def _comment_entry(comment: Comment, now: float) -> Entry:
    blank = comment.status == "deleted"
    if comment.author is None and not blank:
        raise Refusal("invalid_request", 'a comment needs an `author`, or else the `status` "deleted"')
    row = CommentRow(
        **common_columns(comment, now),
        post=0,
        parent=0,
        path="",
        author=None if blank else str(comment.author),
        community=None,
        body="" if blank else comments.checked_body(comment.body),
        status=comment.status,
        listed=comment.status == "live",
    )
    post, parent = str(comment.post_id), text_of(comment.parent_id)
    return Entry(row.foreign_id or "", row, None, "post", post, text_of(comment.id), row.created_at, parent)


def _check_comments(connection: Connection, batch: Batch) -> None:
    """Staging has checked the parents that are in the file. The others have lines below zero."""
    ids, lacking = batch.ids, unknown("comment", connection, batch)
    replies = [
        (line, ids[owner or 0], ids[parent]) for line, _, owner, parent in lacking if parent and parent < 0
    ]
    parents = items.load(connection, {parent for *_, parent in replies})
    for line, post, parent in replies:
        if parent in parents and parents[parent].post != post:
            raise BadLine(line, "`parent_id` is a comment on another post")


def _load_comments(transaction: Transaction, batch: Batch) -> Tally:
    """Parents come before their replies."""
    connection, ids = transaction.connection, batch.ids
    lacking = unknown("comment", connection, batch)
    posts = items.load(connection, {ids[entry.owner] for entry in lacking if entry.owner})
    placed = comment_rows.load(connection, {ids[entry.parent] for entry in lacking if entry.parent})

    added: list[CommentRow] = []
    for line, row, owner, parent in lacking:
        # A server may have deleted the post meanwhile.
        if not (post := posts.get(ids[owner or 0])) or (parent and ids[parent] not in placed):
            continue
        row.post, row.community = post.id, post.gate.community
        if parent:
            above = placed[ids[parent]]
            if above.post != post.id:
                raise BadLine(line, "`parent_id` is a comment on another post")
            row.parent, row.path = above.id, above.path_of_replies()
        placed[row.id] = row
        added.append(row)

    rows = [(*astuple(row), *_ranks(row)) for row in added]
    insert(connection, tables.comments, (*CommentRow.__struct_fields__, *_RANKS), rows)
    earnings = (reputation.of_totals(row.post, row.id, row.author, row.ups, row.downs) for row in added)
    reputation.enter(transaction, earnings)
    live = [row for row in added if row.status == "live"]
    for blank in {row.parent for row in live if row.parent and not placed[row.parent].listed}:
        comments.relist(connection, placed[blank])
    counts.add_unannounced(transaction, (change for row in live for change in comments.count_changes(row, 1)))
    return Tally(len(added), len(lacking) - len(added))


def _ranks(row: CommentRow) -> list[int | str]:
    """Its anonymous votes are as old as it is."""
    trend = (row.ups - row.downs) * trends.weight(row.created_at)
    columns = ranks.of_comment(row.id, row.ups, row.downs, trend)
    return [columns[name] for name in _RANKS]


COMMENTS = Kind(
    Comment,
    CommentRow,
    export_query(tables.comments),
    tables.comments,
    _exported_comment,
    _comment_entry,
    _load_comments,
    _check_comments,
)
