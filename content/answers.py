"""Accepting an answer: a live comment at the top of a question."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, select

from ..protocol.errors import Refusal
from ..protocol.models import Post
from ..store import tables
from ..store.transaction import Transaction
from ..store.writer import one_by_one
from . import comment_rows, items, post_rows, posts, reputation
from .items import Actor, Item
from .reputation import ACCEPTED_POINTS, Earning
from .visibility import load_one_toward

_ACCEPTED = select(tables.posts.c.accepted).filter_by(id=bindparam("post"))


class Choice(NamedTuple):
    actor: Actor
    post: str
    # None takes it back.
    comment: str | None


@one_by_one
def accept(transaction: Transaction, choice: Choice) -> Post:
    connection = transaction.connection
    question = items.own(connection, choice.actor, "post", choice.post)
    (row,) = post_rows.load(connection, [question.id])
    if choice.comment is not None and row.kind != "question":
        raise Refusal("invalid_request", "only a post whose `kind` is `question` can accept an answer")
    answer = None if choice.comment is None else _answer(transaction, choice.actor, question, choice.comment)
    chosen = answer.id if answer else None
    if chosen == row.accepted:
        return post_rows.show(connection, [row])[0]

    former = items.load(connection, [] if row.accepted is None else [row.accepted])
    reputation.enter(transaction, [earning(each, -1) for each in former.values()])
    post = posts.set_accepted(transaction, question, chosen)
    if answer:
        reputation.enter(transaction, [earning(answer, 1)])
        transaction.log("answer.accepted", [], b"{}", gate=answer.gate, item=answer.id)
    return post


def _answer(transaction: Transaction, actor: Actor, question: Item, reference: str) -> Item:
    connection = transaction.connection
    item = items.locate(connection, [reference]).get(reference)
    if not item or item.is_post or not item.is_open_to(load_one_toward(connection, actor.viewer, item.gate)):
        raise items.missing("comment", reference)
    if item.post != question.id:
        raise Refusal("invalid_request", "`comment_id` is a comment on another post")
    if comment_rows.load(connection, [item.id])[item.id].parent:
        raise Refusal("invalid_request", "`comment_id` is a reply, and only a top-level comment is an answer")
    return item


def earning(answer: Item, sign: int) -> Earning:
    """Answering one's own question earns nothing."""
    points = 0 if answer.gate.author == answer.gate.host else sign * ACCEPTED_POINTS
    return Earning(answer.post, answer.id, answer.gate.author, "accepted", points)


def forget_items(transaction: Transaction, post: int, ids: Collection[int]) -> None:
    """An answer that is deleted stops being accepted. Its points go with the rest of its entries."""
    connection = transaction.connection
    if post not in ids and connection.scalar(_ACCEPTED, {"post": post}) in ids:
        posts.set_accepted(transaction, items.load(connection, [post])[post], None)
