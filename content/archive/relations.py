"""Memberships, blocks, mutes and follows. They go in by the API's own rule."""

import json
from typing import Annotated, Any, cast

from msgspec import Meta
from sqlalchemy import Row, select

from ...protocol.errors import Refusal
from ...protocol.models import Notify, Time
from ...protocol.names import community_source, tag_source, user_source
from ...store import tables
from ...store.transaction import Transaction
from .. import relations
from ..relations import Change, Past, Relation
from .kind import Batch, Entry, Id, Kind, Record, Tally, text_of, time_of, time_of_creation

# Lists of people are ordered by the position at which each relation began. Imported ones are given
# places below zero: their source's position less the first of these, or else their time less the second.
_ABOVE_POSITIONS, _ABOVE_TIMES = 2**40, 2**52
_SOURCES = {"target": user_source, "community": community_source, "tag": tag_source}


class _Relation(Record, kw_only=True):
    user: Id
    created_at: Time | None = None
    order: Annotated[int, Meta(ge=-(2**62), lt=_ABOVE_POSITIONS)] | None = None


class Member(_Relation, tag="member", kw_only=True):
    community: Id


class Block(_Relation, tag="block", kw_only=True):
    target: Id


class Mute(_Relation, tag="mute", kw_only=True):
    target: Id


class Follow(_Relation, tag="follow", kw_only=True):
    target: Id | None = None
    community: Id | None = None
    tag: Id | None = None
    notify: Notify = "none"


def _kind(record: type[_Relation]) -> Kind:
    kind = cast(relations.Kind, record.__struct_config__.tag)

    def exported(row: Row[*tuple[Any, ...]]) -> Record:
        sort, _, name = row.source.partition(":")
        fields: dict[str, Any] = {"target" if sort == "user" else sort: name}
        if record is Follow:
            fields["notify"] = row.notify
        return record(user=row.owner, created_at=time_of(row.created_at), order=row.place, **fields)

    def entry(given: _Relation, now: float) -> Entry:
        named = {field: name for field in _SOURCES if (name := text_of(getattr(given, field, None)))}
        if len(named) != 1:
            raise Refusal("invalid_request", "a follow needs either a `target`, a `community` or a `tag`")
        (source,) = (_SOURCES[field](name) for field, name in named.items())
        created_at = time_of_creation(given.created_at, now)
        place = created_at - _ABOVE_TIMES if given.order is None else given.order - _ABOVE_POSITIONS
        relation = Relation(str(given.user), kind, source)
        change = Change(relation, True, getattr(given, "notify", None), Past(place, created_at))
        # Loaded in the order of this key, so that a connected user is told to refresh once, not once a batch.
        return Entry(json.dumps([relation.owner, source]), change, named.get("community"))

    table = tables.relations
    return Kind(
        record, Change, select(table).filter_by(kind=kind, until=tables.OPEN), table, exported, entry, _load
    )


def _load(transaction: Transaction, batch: Batch) -> Tally:
    changes: list[Change] = [entry.row for entry in batch.entries]
    known = relations.current(transaction.connection, [change.relation for change in changes])
    outcomes = relations.change(transaction, [change for change in changes if change.relation not in known])
    skipped = sum(isinstance(outcome, Refusal) for outcome in outcomes)
    return Tally(len(outcomes) - skipped, skipped)


MEMBERS, BLOCKS, MUTES, FOLLOWS = map(_kind, (Member, Block, Mute, Follow))
