"""Chooses the comments of a page of trees.

Siblings are kept in every order by an index, so a page costs the same in a thread of any size.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, FromClause, Select, bindparam, func, select, true, tuple_

from ..protocol.discussion import CommentSort
from ..store.dialects import among, first_of_each, values_of
from ..store.tables import comments
from .past_scores import AS_OF, then, votes_then
from .ranks import RANKS, START, Place

# A page takes the cheapest comments. Each step down the page's own list costs 1, and each step down a
# list of replies this much, so early comments show a few replies and later ones none.
_REPLY_COST = 8
_FIRST_PARENTS = 24

_RANK_COLUMNS = {"best": "best", "top": "score", "trending": "trending"}
# Above every rank, and still after START.
_ACCEPTED_RANK = START[0] - 1
_c, _BIG = comments.c, comments.c.id.type


class Branch(NamedTuple):
    """Where a page of trees begins. A cursor holds one."""

    post: int
    sort: CommentSort
    # 0 for the top of the thread.
    parent: int = 0
    after: Place = START
    # None for now.
    as_of: int | None = None
    # Replies that were shown out of turn, on an earlier page.
    shown: tuple[int, ...] = ()
    # The answer that leads the top of the thread. Later pages keep to it, whatever is accepted since.
    accepted: int | None = None


class Node(NamedTuple):
    cost: int
    id: int
    parent: int
    place: Place


class Outline(NamedTuple):
    as_of: int
    # Cheapest first, so any start of it holds each node's parent and earlier siblings.
    nodes: list[Node]
    # How many of the page's own list there are, counting one past what a page can hold.
    roots: int
    # How many replies each node has.
    replies: dict[int, int]


@cache
def _unchanged(dialect: str, sort: CommentSort) -> Select[*tuple[Any, ...]]:
    parents = values_of(dialect, "parents", _c.parent)
    rank, last = _RANK_COLUMNS.get(sort), bindparam("id", type_=_BIG)

    def first(table: FromClause) -> Select[*tuple[Any, ...]]:
        c = table.c
        query = select(c.parent, c.id).where(
            c.post == bindparam("post"), c.parent == parents.c[0], c.listed == true()
        )
        if rank:
            later = tuple_(c[rank], c.id) < tuple_(bindparam("rank", type_=_BIG), last)
            query = (
                query.add_columns(c[rank])
                .where(later, c.version <= AS_OF)
                .order_by(c[rank].desc(), c.id.desc())
            )
        elif sort == "new":
            query = query.where(c.id < last).order_by(c.id.desc())
        else:
            query = query.where(c.id > last).order_by(c.id)
        return query.limit(bindparam("limit"))

    return select(first_of_each(dialect, parents, first, comments))


# `+ 0` keeps the planner on the index of changes, which are few, and off that of siblings.
_CHANGED: Select[*tuple[Any, ...]] = select(
    _c.parent,
    _c.id,
    *votes_then(_c.post, _c.id, _c.ups, _c.downs),
    then(_c.post, _c.id, "trending", _c.trending),
).where(_c.post == bindparam("post"), _c.version > AS_OF, among("ids", _c.parent + 0), _c.listed)
_LAST_CHANGE = select(func.max(_c.version)).where(_c.post == bindparam("post"))


@cache
def _reply_counts(dialect: str) -> Select[int, int]:
    """Parent by parent. For a list, PostgreSQL plans as for a usual thread, and reads all of a huge one."""
    (parent,) = values_of(dialect, "parents", _c.parent).c
    count = select(func.count()).where(_c.post == bindparam("post"), _c.parent == parent, _c.listed == true())
    return select(parent, count.correlate_except(comments).scalar_subquery())


def outline(connection: Connection, branch: Branch, depth: int, limit: int) -> Outline:
    as_of = branch.as_of
    if as_of is None:
        as_of = connection.scalar(_LAST_CHANGE, {"post": branch.post}) or 0

    roots = _roots(connection, branch, as_of, limit + 1)
    nodes = [Node(cost, comment, branch.parent, place) for cost, (place, comment) in enumerate(roots[:limit])]
    # The level of each node whose replies have yet to be read.
    unread, step = {node.id: 1 for node in nodes}, _FIRST_PARENTS
    # The cheapest go first, since their replies push most of the others off the page.
    while parents := [node for node in nodes if unread.get(node.id, depth) < depth][:step]:
        # Once the page is full, a reply gets in only by being cheaper than its dearest node.
        if not (most := limit if len(nodes) < limit else (nodes[-1].cost - parents[0].cost) // _REPLY_COST):
            break
        listed = _replies(connection, branch, as_of, [node.id for node in parents], START, most)
        for node in parents:
            level = unread.pop(node.id)
            for turn, (place, comment) in enumerate(listed[node.id], 1):
                nodes.append(Node(node.cost + turn * _REPLY_COST, comment, node.id, place))
                unread[comment] = level + 1
        nodes, step = sorted(nodes)[:limit], 2 * step
    return Outline(
        as_of, nodes, len(roots), count_replies(connection, branch.post, [node.id for node in nodes])
    )


def _roots(connection: Connection, branch: Branch, as_of: int, limit: int) -> list[tuple[Place, int]]:
    """The page's own list: at least `limit` of it, if there are so many."""
    out_of_turn = [*branch.shown, branch.accepted]
    listed = _replies(connection, branch, as_of, [branch.parent], branch.after, limit + len(out_of_turn))
    roots = [each for each in listed[branch.parent] if each[1] not in out_of_turn]
    if branch.accepted is not None and branch.after == START and branch.accepted not in branch.shown:
        roots.insert(0, ((_ACCEPTED_RANK, branch.accepted), branch.accepted))
    return roots


def count_replies(connection: Connection, post: int, ids: Collection[int]) -> dict[int, int]:
    parameters = {"post": post, "parents": [(parent,) for parent in ids]}
    return dict(connection.execute(_reply_counts(connection.dialect.name), parameters).all())


def _replies(
    connection: Connection, branch: Branch, as_of: int, parents: list[int], after: Place, limit: int
) -> dict[int, Sequence[tuple[Place, int]]]:
    """The first replies to each parent, in order, each with its place."""
    sort, rank = branch.sort, _RANK_COLUMNS.get(branch.sort)
    # Places run downward, so oldest first goes by the negative of the id.
    sign = -1 if sort == "old" else 1
    parameters = {"post": branch.post, "as_of": as_of}
    window = {
        "parents": [(parent,) for parent in parents],
        "rank": after[0],
        "id": sign * after[1],
        "limit": limit,
    }

    found: dict[int, set[tuple[Place, int]]] = defaultdict(set)
    for parent, comment, *value in connection.execute(
        _unchanged(connection.dialect.name, sort), parameters | window
    ).all():
        found[parent].add(((value[0] if rank else 0, sign * comment), comment))
    # Read second, so that a comment which changes in between is found twice rather than not at all.
    if rank:
        for parent, comment, *votes, trending in connection.execute(_CHANGED, parameters | {"ids": parents}):
            place = trending if rank == "trending" else RANKS[rank](comment, *votes), comment
            if place < after:
                found[parent].add((place, comment))
    return {parent: sorted(found[parent], reverse=True)[:limit] for parent in parents}
