"""Takes an item's earlier text out of the log, when an edit replaces what a moderator took down.

An item may have any number of events, and a post millions of comments, whose notifications quote its title.
So what one step cannot take is noted in `retractions`, and is kept out of replay until a job has got to it.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from ..store.database import Database
from ..store.dialects import among
from ..store.log import Event
from ..store.tables import comments, events
from ..store.tables.editing import retractions
from ..store.transaction import Transaction
from ..store.writer import Writer, one_by_one

_EVENTS_A_STEP, _COMMENTS_A_STEP = 500, 200

_NOTIFIED = "notification.created"
VERSIONS = "post.created", "post.updated", "comment.created", "comment.updated"
_QUOTING = *VERSIONS, "item.held", "item.changed", "note", _NOTIFIED

_c = events.c
_UNDER_WAY = select(retractions)
_COMMENTS = (
    select(comments.c.id)
    .where(comments.c.post == bindparam("post"), comments.c.id >= bindparam("first"))
    .order_by(comments.c.id)
    .limit(bindparam("limit"))
)
_EVENTS = (
    select(_c.item, _c.seq, _c.type)
    .where(_c.item.is_not(None), among("items", _c.item), _c.seq > bindparam("after"))
    .order_by(_c.item, _c.seq)
    .limit(bindparam("limit"))
)
# Unlike a deletion, it leaves each event its `item`, by which the bell knows what is news.
_BLANK = update(events).where(among("seqs", _c.seq), func.length(_c.data) > 0).values(data=b"")


class Retraction(NamedTuple):
    item: int
    # Whether it is of the notifications of this post's comments, and not of the item's own events.
    of_title: bool
    # Later events have the new text.
    through: int
    # It goes on with this comment, and after this event.
    next_comment: int = 0
    after: int = 0

    def covers(self, kind: str, seq: int) -> bool:
        return seq <= self.through and kind in ((_NOTIFIED,) if self.of_title else _QUOTING)


def begin(transaction: Transaction, item: int, *, retitled: bool) -> None:
    """Takes the first step, which for most items is all."""
    transaction.flush()
    for of_title in (False, True) if retitled else (False,):
        _advance(transaction.connection, Retraction(item, of_title, transaction.seq))


def under_way(connection: Connection) -> list[Retraction]:
    return [Retraction(*row) for row in connection.execute(_UNDER_WAY)]


def without(found: Collection[Event], unfinished: Sequence[Retraction]) -> list[Event]:
    """The retractions must have been read before the events, or one could have ended in between."""
    of_items = {each.item: each for each in unfinished if not each.of_title}
    of_titles = {each.item: each for each in unfinished if each.of_title}

    def is_retracted(event: Event) -> bool:
        bearing = [of_items.get(event.item or 0)]
        if of_titles and event.type == _NOTIFIED and event.data:
            bearing.append(of_titles.get(int(orjson.loads(event.data)["post_id"])))
        return any(each and each.covers(event.type, event.seq) for each in bearing)

    return [event for event in found if not (unfinished and is_retracted(event))]


async def finish_all(database: Database, writer: Writer) -> None:
    while await database.read(under_way):
        await writer.submit(_take_step, None)


@one_by_one
def _take_step(transaction: Transaction, _: None) -> None:
    if row := transaction.connection.execute(_UNDER_WAY.limit(1)).first():
        _advance(transaction.connection, Retraction(*row))


def _advance(connection: Connection, retraction: Retraction) -> None:
    connection.execute(delete(retractions).filter_by(item=retraction.item, of_title=retraction.of_title))
    if rest := _blank_some(connection, retraction):
        connection.execute(insert(retractions).values(rest._asdict()))


def _blank_some(connection: Connection, retraction: Retraction) -> Retraction | None:
    item, of_title, through, next_comment, after = retraction
    ids = [next_comment if of_title else item]
    if of_title and not after:
        window = {"post": item, "first": next_comment, "limit": _COMMENTS_A_STEP}
        ids = list(connection.scalars(_COMMENTS, window))
    rows = connection.execute(_EVENTS, {"items": ids, "after": after, "limit": _EVENTS_A_STEP}).all()
    connection.execute(_BLANK, {"seqs": [seq for _, seq, kind in rows if retraction.covers(kind, seq)]})

    if len(rows) == _EVENTS_A_STEP and (of_title or rows[-1].seq < through):
        return retraction._replace(next_comment=rows[-1].item, after=rows[-1].seq)
    if of_title and (after or len(ids) == _COMMENTS_A_STEP):
        return retraction._replace(next_comment=ids[-1] + 1, after=0)
    return None
