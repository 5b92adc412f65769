"""Erasing a user, in steps that are each a short write, so that it can be begun again at any point."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, literal_column, select, tuple_, union_all, update

from ..protocol.models import ProfileChange
from ..protocol.names import user_source
from ..store import tables
from ..store.database import ERASED
from ..store.dialects import among
from ..store.tables import OPEN
from ..store.transaction import Transaction
from ..store.writer import Rule, Writer, one_by_one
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

# Other writes wait for a step, and each item takes some 25 statements.
_ITEMS_A_STEP, _RELATIONS_A_STEP, _EVENTS_A_STEP = 4, 1_000, 2_000


class _Progress(NamedTuple):
    """Ended follows and blanked events stay in their tables, and no step should pass over them again."""

    user: str
    follower: tuple[int, str] = (-OPEN, "")
    seq: int = 0


async def erase(writer: Writer, user: str) -> None:
    progress = _Progress(user)
    while progress:
        progress = await writer.submit(_step, progress)


@one_by_one
def _step(transaction: Transaction, progress: _Progress) -> _Progress | None:
    if any(forget(transaction, progress.user) for forget in _PARTS):
        return progress
    # Followers go after the posts, so that they are told of each deletion.
    return _followers(transaction, progress) or _profile(transaction, progress)


def _relations(transaction: Transaction, user: str) -> bool:
    """Others' blocks and mutes of the user are theirs, and stay in case the user comes back."""
    c = tables.relations.c
    own = select(c.owner, c.kind, c.source).filter_by(owner=user, until=OPEN).limit(_RELATIONS_A_STEP)
    return _end(transaction, [Relation(*row) for row in transaction.connection.execute(own)])


def _followers(transaction: Transaction, progress: _Progress) -> _Progress | None:
    c, source = tables.relations.c, user_source(progress.user)
    rows = transaction.connection.execute(
        select(c.place, c.owner)
        .filter_by(source=source, kind="follow", until=OPEN)
        .where(tuple_(c.place, c.owner) > progress.follower)
        .order_by(c.place, c.owner)
        .limit(_RELATIONS_A_STEP)
    ).all()
    if _end(transaction, [Relation(owner, "follow", source) for _, owner in rows]):
        return progress._replace(follower=(rows[-1].place, rows[-1].owner))
    return None


def _end(transaction: Transaction, ended: list[Relation]) -> bool:
    return bool(ended and relations.change(transaction, [Change(each, holds=False) for each in ended]))


def _posts(transaction: Transaction, user: str) -> bool:
    live = select(tables.post_sources.c.post).filter_by(source=user_source(user))
    rest = (
        select(tables.posts.c.id)
        .filter_by(author=user)
        .where(tables.posts.c.status != literal_column("'live'"))
    )
    ids = transaction.connection.scalars(union_all(live, rest).limit(_ITEMS_A_STEP)).all()
    return _remove(transaction, posts.remove, user, ids)


def _comments(transaction: Transaction, user: str) -> bool:
    ids = transaction.connection.scalars(
        select(tables.comments.c.id).filter_by(author=user).limit(_ITEMS_A_STEP)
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


def _profile(transaction: Transaction, progress: _Progress) -> _Progress | None:
    """The user's earlier names leave the log, and with the last of them the profile goes."""
    connection, user = transaction.connection, progress.user
    events, sources = tables.events, tables.event_sources.c
    transaction.flush()
    own = select(sources.seq).filter_by(source=user_source(user)).where(sources.seq > progress.seq)
    seqs = connection.scalars(own.order_by(sources.seq).limit(_EVENTS_A_STEP)).all()
    names = update(events).filter_by(type="user.updated").where(among("seqs", events.c.seq))
    connection.execute(names.values(data=b""), {"seqs": seqs})
    if len(seqs) == _EVENTS_A_STEP:
        return progress._replace(seq=seqs[-1])

    users.update_profile(
        transaction, [users.ProfileUpdate(Actor(user), user, ProfileChange(None, None, None))]
    )
    connection.execute(delete(tables.users).filter_by(id=user))
    connection.info[ERASED] = True
    return None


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
)
