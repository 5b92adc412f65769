"""Erasing a user, in steps that are each a short write, so that it can be begun again at any point."""

from collections.abc import Sequence

from sqlalchemy import delete, literal_column, select, union_all, update

from ..protocol.models import ProfileChange
from ..protocol.names import user_source
from ..store import tables
from ..store.database import ERASED
from ..store.tables import OPEN
from ..store.transaction import Transaction
from ..store.writer import Rule, one_by_one
from . import (
    comments,
    notifications,
    posts,
    relations,
    reputation,
    rings,
    traces,
    uploads,
    users,
    viewing,
    votes,
)
from .items import Actor, Deletion
from .relations import Change, Relation

_POSTS_A_STEP, _COMMENTS_A_STEP, _RELATIONS_A_STEP = 10, 25, 1_000


@one_by_one
def step(transaction: Transaction, user: str) -> bool:
    """Tells whether more may be left."""
    return any(forget(transaction, user) for forget in _PARTS)


def _relations(transaction: Transaction, user: str) -> bool:
    """Others' blocks and mutes of the user are theirs, and stay in case the user comes back."""
    c = tables.relations.c
    holding = select(c.owner, c.kind, c.source).where(c.until == OPEN)
    both_ways = union_all(
        holding.filter_by(owner=user), holding.filter_by(source=user_source(user), kind="follow")
    )
    rows = transaction.connection.execute(both_ways.limit(_RELATIONS_A_STEP)).all()
    return bool(rows and relations.change(transaction, [Change(Relation(*row), holds=False) for row in rows]))


def _posts(transaction: Transaction, user: str) -> bool:
    live = select(tables.post_sources.c.post).filter_by(source=user_source(user))
    rest = (
        select(tables.posts.c.id)
        .filter_by(author=user)
        .where(tables.posts.c.status != literal_column("'live'"))
    )
    ids = transaction.connection.scalars(union_all(live, rest).limit(_POSTS_A_STEP)).all()
    return _remove(transaction, posts.remove, user, ids)


def _comments(transaction: Transaction, user: str) -> bool:
    ids = transaction.connection.scalars(
        select(tables.comments.c.id).filter_by(author=user).limit(_COMMENTS_A_STEP)
    ).all()
    return _remove(transaction, comments.remove, user, ids)


def _remove(
    transaction: Transaction, remove: Rule[Deletion, traces.Deleted | None], user: str, ids: Sequence[int]
) -> bool:
    """An item that takes more than one step has used up this one."""
    for each in ids:
        if remove(transaction, [Deletion(Actor(user), str(each))]) != [None]:
            break
    return bool(ids)


def _remains(transaction: Transaction, user: str) -> bool:
    """Of anyone's deleted items, since the user's comments may be among them."""
    if deleted := traces.unfinished(transaction.connection):
        traces.step(transaction, deleted)
    return bool(deleted)


def _votes(transaction: Transaction, user: str) -> bool:
    return votes.discard_some(transaction, [user]) != [None]


def _profile(transaction: Transaction, user: str) -> bool:
    connection, events, sources = transaction.connection, tables.events, tables.event_sources
    transaction.flush()
    own = select(sources.c.seq).filter_by(source=user_source(user))
    connection.execute(
        update(events).filter_by(type="user.updated").where(events.c.seq.in_(own)).values(data=b"")
    )
    users.update_profile(
        transaction, [users.ProfileUpdate(Actor(user), user, ProfileChange(None, None, None))]
    )
    connection.execute(delete(tables.users).filter_by(id=user))
    connection.info[ERASED] = True
    return False


# Followers go after the posts, so that they are told of each deletion.
_PARTS = (
    _remains,
    _posts,
    _comments,
    _votes,
    _relations,
    notifications.forget_user,
    viewing.forget_user,
    reputation.forget_user,
    rings.forget_user,
    uploads.forget_user,
    _profile,
)
