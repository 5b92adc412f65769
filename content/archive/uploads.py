"""Uploads and their uses. Only files in the database go too: a folder or a bucket is copied apart."""

from typing import Annotated, Any

from msgspec import Meta
from sqlalchemy import Row, select

from ...protocol.errors import Refusal
from ...protocol.media import NAME
from ...store.dialects import among, insert_many, upsert
from ...store.files import PART_BYTES
from ...store.tables.uploads import upload_parts, upload_uses, uploads
from ...store.transaction import Transaction
from .. import items
from ..uploads import UNUSED_SECONDS, Use, attach
from ..uploads import Upload as UploadRow
from .items import Count
from .kind import Batch, Entry, Id, Kind, Link, Record, Tally

UploadName = Annotated[str, Meta(pattern=rf"^{NAME}$(?!\n)")]

_u = uploads.c
_KEPT = _u.owner.is_not(None)


class Upload(Record, tag="upload", kw_only=True):
    name: UploadName
    owner: Id
    size_bytes: Count
    in_database: bool = False


class UploadPart(Record, tag="upload_part", kw_only=True):
    upload: UploadName
    number: Count
    content: Annotated[bytes, Meta(max_length=PART_BYTES)]


class UploadUse(Record, tag="upload_use", kw_only=True):
    upload: UploadName
    post_id: Link | None = None
    comment_id: Link | None = None
    user: Id | None = None
    # For the item's author alone, even if the item is live.
    held: bool = False


def _load_uploads(transaction: Transaction, batch: Batch) -> Tally:
    expires_at = transaction.now() + UNUSED_SECONDS * 10**6
    rows = [(*entry.row, expires_at) for entry in batch.entries]
    return Tally(insert_many(transaction.connection, uploads, (*UploadRow._fields, "expires_at"), rows))


def _load_parts(transaction: Transaction, batch: Batch) -> Tally:
    connection, parts = transaction.connection, [entry.row for entry in batch.entries]
    waiting = select(_u.name).where(among("names", _u.name), _u.in_database, _KEPT)
    wanted = set(connection.scalars(waiting, {"names": [part[0] for part in parts]}))
    rows = [dict(zip(upload_parts.c.keys(), part, strict=True)) for part in parts if part[0] in wanted]
    add = upsert(connection, upload_parts).on_conflict_do_nothing().returning(upload_parts.c.number)
    return Tally(len(connection.execute(add, rows).all()) if rows else 0, len(parts) - len(rows))


def _exported_use(row: Row[*tuple[Any, ...]]) -> UploadUse:
    if row.profile:
        return UploadUse(upload=row.upload, user=row.profile)
    if row.item == row.post:
        return UploadUse(upload=row.upload, post_id=str(row.item), held=row.status == "held")
    return UploadUse(upload=row.upload, comment_id=str(row.item), held=row.status == "held")


def _use_entry(use: UploadUse, now: float) -> Entry:
    if use.user is not None:
        return Entry(f"user\0{use.user}\0{use.upload}", (str(use.user), use.upload, False))
    kind, item = ("post", use.post_id) if use.comment_id is None else ("comment", use.comment_id)
    if item is None:
        raise Refusal("invalid_request", "an upload_use needs a `post_id`, a `comment_id` or a `user`")
    return Entry(f"{kind}\0{item}\0{use.upload}", ("", use.upload, use.held), None, kind, str(item))


def _load_uses(transaction: Transaction, batch: Batch) -> Tally:
    targets, uses = items.load(transaction.connection, batch.ids.values()), list[Use]()
    held = set[Use]()
    for entry in batch.entries:
        profile, upload, is_held = entry.row
        if entry.owner is None:
            uses.append(Use(0, 0, profile, upload))
        elif (item := targets.get(batch.ids[entry.owner])) and item.status != "deleted":
            uses.append(Use(item.post, item.id, profile, upload))
            if is_held:
                held.add(uses[-1])
    return Tally(attach(transaction.connection, uses, held), len(batch.entries) - len(uses))


UPLOADS = Kind(
    Upload,
    UploadRow,
    select(uploads).where(_KEPT),
    uploads,
    lambda row: Upload(**{name: getattr(row, name) for name in UploadRow._fields}),
    lambda each, now: Entry(
        each.name, UploadRow(each.name, str(each.owner), each.size_bytes, each.in_database)
    ),
    _load_uploads,
)
PARTS = Kind(
    UploadPart,
    tuple[str, int, bytes],
    select(upload_parts).where(upload_parts.c.upload.in_(select(_u.name).where(_u.in_database, _KEPT))),
    upload_parts,
    lambda row: UploadPart(upload=row.upload, number=row.number, content=row.content),
    lambda part, now: Entry(f"{part.upload}\0{part.number}", (part.upload, part.number, part.content)),
    _load_parts,
)
USES = Kind(
    UploadUse, tuple[str, str, bool], select(upload_uses), upload_uses, _exported_use, _use_entry, _load_uses
)
