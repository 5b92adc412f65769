"""Edit history."""

from typing import Annotated, Any, NamedTuple

import msgspec
import orjson
from msgspec import Meta
from sqlalchemy import Row, select

from ...protocol.errors import Refusal
from ...protocol.models import NewPost, PostChange, Time
from ...store.dialects import insert_many
from ...store.tables.editing import revisions
from ...store.transaction import Transaction
from .. import comments, items, post_rows
from .kind import Batch, Entry, Kind, Link, Record, Tally, time_of, time_of_creation

_BLANK = post_rows.columns_of(NewPost())


class Revision(Record, PostChange, tag="revision", kw_only=True):
    post_id: Link | None = None
    comment_id: Link | None = None
    number: Annotated[int, Meta(ge=1, le=2**53)]
    created_at: Time | None = None
    published: bool = True


class _Version(NamedTuple):
    number: int
    content: str
    published: bool
    created_at: int


def _exported(row: Row[*tuple[Any, ...]]) -> Revision:
    fields: dict[str, Any] = {"post_id" if row.item == row.post else "comment_id": str(row.item)}
    for name, value in orjson.loads(row.content).items():
        fields[name] = msgspec.json.decode(value) if name in post_rows.JSON_COLUMNS else value
    return Revision(number=row.number, created_at=time_of(row.created_at), published=row.published, **fields)


def _entry(revision: Revision, now: float) -> Entry:
    if revision.comment_id is not None:
        kind, item = "comment", revision.comment_id
        columns = {"body": comments.checked_body(revision.body or "")}
    elif revision.post_id is not None:
        kind, item, columns = "post", revision.post_id, _BLANK | post_rows.columns_of(revision)
    else:
        raise Refusal("invalid_request", "a revision needs a `post_id` or a `comment_id`")
    created_at = time_of_creation(revision.created_at, now)
    version = _Version(revision.number, orjson.dumps(columns).decode(), revision.published, created_at)
    return Entry(f"{kind}\0{item}\0{revision.number}", version, None, kind, str(item))


def _load(transaction: Transaction, batch: Batch) -> Tally:
    targets = items.load(transaction.connection, batch.ids.values())
    rows = [
        (item.post, item.id, *entry.row)
        for entry in batch.entries
        if (item := targets.get(batch.ids[entry.owner or 0])) and item.status != "deleted"
    ]
    added = insert_many(transaction.connection, revisions, ("post", "item", *_Version._fields), rows)
    return Tally(added, len(batch.entries) - len(rows))


REVISIONS = Kind(Revision, _Version, select(revisions), revisions, _exported, _entry, _load)
