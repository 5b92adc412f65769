"""Follows, blocks and mutes: changing them."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from ..protocol.errors import Refusal
from ..protocol.models import Follow, Notify
from ..protocol.names import blocks_source, follower_source, key_of, user_source
from ..store.dialects import among, insert_rows
from ..store.tables import OPEN, relations
from ..store.times import to_datetime
from ..store.transaction import Transaction
from . import celebrities, users
from .followers import bucket_of

Kind = Literal["follow", "block", "mute"]


class Relation(NamedTuple):
    owner: str
    kind: Kind
    target: str


class Terms(NamedTuple):
    notify: Notify
    created_at: int


class Change(NamedTuple):
    relation: Relation
    holds: bool = True
    # None keeps what was there.
    notify: Notify | None = None


class Outcome(NamedTuple):
    terms: Terms | None
    changed: bool


_c = relations.c
_CURRENT = select(_c.owner, _c.kind, _c.source, _c.notify, _c.created_at).where(
    among("keys", _c.owner, _c.kind, _c.until, _c.source)
)
_BEGUN = "owner", "kind", "source", "since", "until", "bucket", *Terms._fields
_AMEND = update(relations).where(
    _c.owner == bindparam("o"), _c.kind == bindparam("k"), _c.until == OPEN, _c.source == bindparam("s")
)


def current(connection: Connection, wanted: Iterable[Relation]) -> dict[Relation, Terms]:
    keys = [(owner, kind, OPEN, user_source(target)) for owner, kind, target in wanted]
    return {
        Relation(owner, kind, key_of(source)): Terms(notify, created_at)
        for owner, kind, source, notify, created_at in connection.execute(_CURRENT, {"keys": keys}).all()
    }


def as_follow(target: str, terms: Terms) -> Follow:
    return Follow("user", target, terms.notify, to_datetime(terms.created_at))


def change(transaction: Transaction, changes: list[Change]) -> list[Outcome | Refusal]:
    """Plays the changes in memory, then stores their net effect at one position of the log."""
    involved = {each for change in changes for each in (change.relation, *_ruled_out_by(change.relation))}
    before = current(transaction.connection, involved)
    after = dict(before)
    outcomes = [_play(after, change, transaction) for change in changes]
    _store(transaction, before, after)
    return outcomes


def _ruled_out_by(relation: Relation) -> list[Relation]:
    """A follow and a block cannot both hold between two people, in either direction."""
    owner, kind, target = relation
    if kind == "mute":
        return []
    rival = "block" if kind == "follow" else "follow"
    return [Relation(owner, rival, target), Relation(target, rival, owner)]


def _play(state: dict[Relation, Terms], change: Change, transaction: Transaction) -> Outcome | Refusal:
    relation = change.relation
    if not change.holds:
        return Outcome(None, state.pop(relation, None) is not None)
    if relation.owner == relation.target:
        return Refusal("invalid_request", f"you cannot {relation.kind} yourself")

    for rival in _ruled_out_by(relation):
        if rival in state and rival.kind == "block":
            return Refusal("blocked", "there is a block between you and this user")
        state.pop(rival, None)

    old = state.get(relation)
    terms = old or Terms("none", transaction.now())
    state[relation] = terms = Terms(change.notify or terms.notify, terms.created_at)
    return Outcome(terms, terms != old)


def _store(transaction: Transaction, before: dict[Relation, Terms], after: dict[Relation, Terms]) -> None:
    connection = transaction.connection
    begun = [relation for relation in after if relation not in before]
    ended = [relation for relation in before if relation not in after]
    if amended := [r for r, terms in after.items() if before.get(r, terms) != terms]:
        connection.execute(_AMEND, [_key(r) | after[r]._asdict() for r in amended])
    if not begun and not ended:
        return

    touched = {source for relation in begun + ended for source in _sources_touched(relation)}
    seq = transaction.log("relations.changed", sorted(touched)).seq
    if ended:
        connection.execute(_AMEND, [_key(relation) | {"until": seq} for relation in ended])
    if begun:
        rows = [
            (r.owner, r.kind, user_source(r.target), seq, OPEN, bucket_of(r.owner), *after[r]) for r in begun
        ]
        connection.execute(insert_rows(connection.dialect.name, relations, *_BEGUN), {"rows": rows})

    followers, following = Counter[str](), Counter[str]()
    for changed, step in (begun, 1), (ended, -1):
        for owner, kind, target in changed:
            if kind == "follow":
                following[owner] += step
                followers[target] += step
    users.add_to_counts(connection, followers, following)
    # Promoting now, while the followers to tell are few, keeps a huge account's first post cheap.
    # Demoting waits for a post, or one follower could flip the standing at will.
    celebrities.settle(transaction, followers.keys(), may_demote=False)


def _key(relation: Relation) -> dict[str, str | int]:
    return {"o": relation.owner, "k": relation.kind, "s": user_source(relation.target)}


def _sources_touched(relation: Relation) -> list[str]:
    if relation.kind != "block":
        return [follower_source(relation.owner)]
    both = relation.owner, relation.target
    return [*map(follower_source, both), *map(blocks_source, both)]
