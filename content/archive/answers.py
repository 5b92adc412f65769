"""Accepted answers."""

from sqlalchemy import bindparam, select, update

from ...store.dialects import among
from ...store.tables import posts
from ...store.transaction import Transaction
from .. import answers, comment_rows, items, reputation
from .kind import Batch, Entry, Kind, Link, Record, Tally

_ANSWERED = select(posts.c.id, posts.c.accepted)
_QUESTIONS = _ANSWERED.where(among("ids", posts.c.id), posts.c.kind == "question")
_ACCEPT = update(posts).where(posts.c.id == bindparam("post"))


class Acceptance(Record, tag="acceptance", kw_only=True):
    comment_id: Link


def _entry(acceptance: Acceptance, now: float) -> Entry:
    comment = str(acceptance.comment_id)
    return Entry(comment, None, None, "comment", comment)


def _load(transaction: Transaction, batch: Batch) -> Tally:
    """Skips what is no answer to a question, and an answer to one that has accepted another."""
    connection = transaction.connection
    wanted = [batch.ids[entry.owner or 0] for entry in batch.entries]
    rows = comment_rows.load(connection, wanted)
    threads = {"ids": [row.post for row in rows.values()]}
    accepted: dict[int, int | None] = dict(connection.execute(_QUESTIONS, threads).all())

    added: dict[int, int] = {}
    skipped = 0
    for row in map(rows.get, wanted):
        if (
            not row
            or row.parent
            or row.status == "deleted"
            or accepted.get(row.post, -1) not in (None, row.id)
        ):
            skipped += 1
        elif accepted[row.post] is None:
            accepted[row.post] = added[row.post] = row.id
    if added:
        connection.execute(_ACCEPT, [{"post": post, "accepted": answer} for post, answer in added.items()])
        found = items.load(connection, added.values()).values()
        reputation.enter(transaction, (answers.earning(answer, 1) for answer in found))
    return Tally(len(added), skipped)


ACCEPTANCES = Kind(
    Acceptance,
    type(None),
    _ANSWERED.where(posts.c.accepted.is_not(None)),
    posts,
    lambda row: Acceptance(comment_id=str(row.accepted)),
    _entry,
    _load,
)
