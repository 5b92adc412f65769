"""Follows, blocks, mutes and memberships: changing them."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, func, select, update

from ..protocol import limits
from ..protocol.discussion import Community
from ..protocol.errors import Refusal
from ..protocol.models import Follow, Notify
from ..protocol.names import (
    access_source,
    follower_source,
    is_community_source,
    is_user_source,
    key_of,
    user_source,
)
from ..store.dialects import among, insert_rows
from ..store.tables import OPEN, relations
from ..store.times import to_datetime
from ..store.transaction import Transaction
from . import celebrities, communities, users
from .followers import bucket_of
from .visibility import SEES_ALL, SEES_PUBLIC

Kind = Literal["follow", "block", "mute", "member"]


class Relation(NamedTuple):
    owner: str
    kind: Kind
    source: str


class Terms(NamedTuple):
    notify: Notify
    created_at: int


class Past(NamedTuple):
    """When an imported relation began. `place` is negative: before the log, and in the source's order."""

    place: int
    created_at: int


class Change(NamedTuple):
    relation: Relation
    holds: bool = True
    # None keeps what was there.
    notify: Notify | None = None
    past: Past | None = None


class Outcome(NamedTuple):
    terms: Terms | None
    changed: bool


class _Tally(NamedTuple):
    """Relations that count toward one limit."""

    owner: str
    kind: str
    of_people: bool


_c = relations.c
_CURRENT = select(_c.owner, _c.kind, _c.source, _c.notify, _c.created_at).where(
    among("keys", _c.owner, _c.kind, _c.until, _c.source)
)
_BEGUN = "owner", "kind", "source", "place", "since", "until", "bucket", *Terms._fields
_AMEND = update(relations).where(
    _c.owner == bindparam("o"), _c.kind == bindparam("k"), _c.until == OPEN, _c.source == bindparam("s")
)
_OTHERS_HELD = (
    select(_c.owner, func.count())
    .where(among("owners", _c.owner), _c.kind == bindparam("kind"), _c.until == OPEN)
    .group_by(_c.owner)
)
_HELD = {
    # Follows of people are counted as they are made. The names of all other sources sort before theirs.
    "follow": _OTHERS_HELD.where(_c.source < user_source("")),
    "block": _OTHERS_HELD,
    "mute": _OTHERS_HELD,
}


def current(connection: Connection, wanted: Iterable[Relation]) -> dict[Relation, Terms]:
    keys = [(owner, kind, OPEN, source) for owner, kind, source in wanted]
    return {
        Relation(owner, kind, source): Terms(notify, created_at)
        for owner, kind, source, notify, created_at in connection.execute(_CURRENT, {"keys": keys}).all()
    }


def as_follow(source: str, terms: Terms) -> Follow:
    kind, _, name = source.partition(":")
    return Follow(kind, name, terms.notify, to_datetime(terms.created_at))


def change(
    transaction: Transaction, changes: list[Change], *, limited: bool = True
) -> list[Outcome | Refusal]:
    """Plays the changes in memory, then stores their net effect at one position of the log."""
    connection = transaction.connection
    involved = {each for change in changes for each in (change.relation, *_bearing_on(change.relation))}
    before = current(connection, involved)
    after = dict(before)
    places = communities.load(
        connection, {key_of(r.source) for r in involved if is_community_source(r.source)}
    )
    # An import brings whatever its source allowed.
    capped = {c.relation for c in changes if limited and c.holds and c.relation.kind in _HELD and not c.past}
    held = _held(connection, capped - before.keys())
    outcomes: list[Outcome | Refusal] = []
    for change in changes:
        relation = change.relation
        tally, was = _tally_of(relation), relation in after
        most = limits.FOLLOWS if relation.kind == "follow" else limits.BLOCKS
        if change.holds and relation in capped and not was and held[tally] >= most:
            what = "people" if tally.of_people else "communities and tags"
            outcomes.append(Refusal("too_many", f"a user may {relation.kind} at most {most} {what}"))
            continue
        outcomes.append(_play(after, change, places, transaction))
        held[tally] += (relation in after) - was
    _store(transaction, before, after, {each.relation: each.past.place for each in changes if each.past})
    return outcomes


def _tally_of(relation: Relation) -> _Tally:
    return _Tally(relation.owner, relation.kind, is_user_source(relation.source))


def _held(connection: Connection, wanted: set[Relation]) -> Counter[_Tally]:
    held, tallies = Counter[_Tally](), set(map(_tally_of, wanted))
    for kind, of_people in {(tally.kind, tally.of_people) for tally in tallies}:
        owners = [tally.owner for tally in tallies if tally[1:] == (kind, of_people)]
        if kind == "follow" and of_people:
            counts = [(user.id, user.following) for user in users.load(connection, owners).values()]
        else:
            counts = connection.execute(_HELD[kind], {"owners": owners, "kind": kind}).all()
        held.update({_Tally(owner, kind, of_people): count for owner, count in counts})
    return held


def _bearing_on(relation: Relation) -> list[Relation]:
    """A follow and a block cannot both hold between two people, and a private community needs membership."""
    owner, kind, source = relation
    if is_community_source(source):
        return [Relation(owner, "member", source)]
    if kind == "mute" or not is_user_source(source):
        return []
    rival = "block" if kind == "follow" else "follow"
    return [Relation(owner, rival, source), Relation(key_of(source), rival, user_source(owner))]


def _play(
    state: dict[Relation, Terms], change: Change, places: dict[str, Community], transaction: Transaction
) -> Outcome | Refusal:
    relation = change.relation
    if not change.holds:
        return Outcome(None, state.pop(relation, None) is not None)
    if relation.source == user_source(relation.owner):
        return Refusal("invalid_request", f"you cannot {relation.kind} yourself")

    for other in _bearing_on(relation):
        if other.kind == "member":
            # A follow outlasts the membership that allowed it, so an imported one needs none.
            name, member = key_of(other.source), relation.kind == "member" or other in state or change.past
            if refusal := communities.refusal_at(name, places.get(name), SEES_ALL if member else SEES_PUBLIC):
                return refusal
        elif other.kind == "block" and other in state:
            return Refusal("blocked", "there is a block between you and this user")
        else:
            state.pop(other, None)

    old = state.get(relation)
    terms = old or Terms("none", change.past.created_at if change.past else transaction.now())
    state[relation] = terms = Terms(change.notify or terms.notify, terms.created_at)
    return Outcome(terms, terms != old)


def _store(
    transaction: Transaction,
    before: dict[Relation, Terms],
    after: dict[Relation, Terms],
    places: dict[Relation, int],
) -> None:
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
        rows = [(*r, places.get(r, seq), seq, OPEN, bucket_of(r.owner), *after[r]) for r in begun]
        connection.execute(insert_rows(connection.dialect.name, relations, *_BEGUN), {"rows": rows})

    followers, following, readers = Counter[str](), Counter[str](), Counter[str]()
    for changed, step in (begun, 1), (ended, -1):
        for owner, kind, source in changed:
            if kind == "follow" and is_user_source(source):
                following[owner] += step
                followers[key_of(source)] += step
            elif kind == "follow" and is_community_source(source):
                readers[source] += step
    communities.add_followers(connection, readers)
    users.add_to_counts(connection, followers, following)
    # Promoting now, while the followers to tell are few, keeps a huge account's first post cheap.
    # Demoting waits for a post, or one follower could flip the standing at will.
    celebrities.settle(transaction, followers.keys(), may_demote=False)


def _key(relation: Relation) -> dict[str, str | int]:
    return {"o": relation.owner, "k": relation.kind, "s": relation.source}


def _sources_touched(relation: Relation) -> list[str]:
    owner, kind, source = relation
    if kind in ("follow", "mute"):
        return [follower_source(owner)]
    people = [owner, key_of(source)] if kind == "block" else [owner]
    return [*map(follower_source, people), *map(access_source, people)]
