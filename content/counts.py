"""Counters. Writes only note their changes; these are added up a few times a second, so that a hot item
costs a few row updates however many votes it gets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import (
    Connection,
    Select,
    Table,
    bindparam,
    case,
    delete,
    func,
    literal,
    select,
    tuple_,
    update,
)

from ..protocol.models import Counts
from ..protocol.names import comment_counts_source, counts_source
from ..store.dialects import among, insert_rows
from ..store.tables import COUNTERS, comments, count_changes, past_scores, post_sources, posts
from ..store.transaction import Transaction
from . import items, post_rows, ranks, reputation, trends

# A pass takes whole threads, so that a new version includes every vote before it.
_CHANGES_A_PASS = 2_000


class Change(NamedTuple):
    post: int
    item: int
    ups: int = 0
    downs: int = 0
    comments: int = 0
    views: int = 0
    # For its author's reputation.
    points: int = 0
    # Of a comment: see trends.py.
    trend: int = 0


class ItemCounts(Counts, kw_only=True):
    id: str
    # For the rule of visibility, and never sent. None while the item is not live, when nobody is told.
    author: str | None

    def sent(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*Counts.__struct_fields__, "id")}


decode = msgspec.json.Decoder(list[ItemCounts]).decode


_some_posts = select(count_changes.c.post).limit(_CHANGES_A_PASS)
_TAKE = (
    delete(count_changes)
    .where(count_changes.c.post.in_(_some_posts))
    .returning(*(count_changes.c[name] for name in Change._fields))
)
_TAKE_OF = (
    delete(count_changes).where(among("posts", count_changes.c.post)).returning(*_TAKE.exported_columns)
)
_OLDEST = select(func.min(count_changes.c.created_at))
_PAST = "post", "item", "seq", "ups", "downs", "trending", "created_at"
_SET_RANKS = update(post_sources).where(
    post_sources.c.source == bindparam("s"), post_sources.c.post == bindparam("p")
)
_SET_POST = update(posts).where(posts.c.id == bindparam("i"))
_SET_COMMENT = update(comments).where(comments.c.post == bindparam("p"), comments.c.id == bindparam("i"))


def _counted(table: Table) -> Select[*tuple[Any, ...]]:
    author = case((table.c.status == "live", table.c.author)).label("author")
    return select(table.c.id, author, *(table.c[name] for name in COUNTERS), table.c.version)


_OF_POSTS = _counted(posts).where(among("ids", posts.c.id))
_BEFORE = [
    select(table.c.id, table.c.author, table.c.status, *(table.c[name] for name in COUNTERS))
    .add_columns(trend.label("trend"), trending.label("trending"))
    .where(among("ids", table.c.id))
    for table, trend, trending in [
        (posts, literal(""), literal(0)),
        (comments, comments.c.trend, comments.c.trending),
    ]
]
_SINCE = (
    _counted(comments)
    .where(comments.c.post == bindparam("post"), comments.c.status == "live")
    .where(
        tuple_(comments.c.version, comments.c.id)
        > tuple_(bindparam("version", type_=comments.c.id.type), bindparam("id", type_=comments.c.id.type))
    )
    .order_by(comments.c.version, comments.c.id)
    .limit(bindparam("limit"))
)


def _shown(
    item: int, author: str | None, ups: int, downs: int, comments: int, views: int, version: int
) -> ItemCounts:
    return ItemCounts(ups, downs, ups - downs, comments, views, version, id=str(item), author=author)


def of_posts(connection: Connection, ids: list[int]) -> dict[int, ItemCounts]:
    query = _OF_POSTS.where(posts.c.status == "live")
    return {row.id: _shown(*row) for row in connection.execute(query, {"ids": ids})}


def of_comments_after(
    connection: Connection, post: int, after: tuple[int, int], limit: int
) -> list[ItemCounts]:
    """In order of version and id."""
    parameters = {"post": post, "version": after[0], "id": after[1], "limit": limit}
    return [_shown(*row) for row in connection.execute(_SINCE, parameters)]


def _summed(changes: Iterable[Sequence[int]]) -> list[Change]:
    """A sum of nothing stays, and makes a new version: voters whose votes cancel out wait for one too."""
    groups: dict[tuple[int, ...], list[Sequence[int]]] = defaultdict(list)
    for change in changes:
        groups[change[0], change[1]].append(Change(*change)[2:])
    return [Change(*key, *map(sum, zip(*group, strict=True))) for key, group in groups.items()]


def _taken(rows: Iterable[Sequence[Any]]) -> list[Change]:
    return _summed((*rest, trends.unpacked(trend)) for *rest, trend in rows)


def note(transaction: Transaction, changes: Iterable[Sequence[int]]) -> None:
    """Each is a Change, or a tuple like one."""
    if rows := [(transaction.now(), *rest, trends.packed(trend)) for *rest, trend in _summed(changes)]:
        connection = transaction.connection
        connection.execute(
            insert_rows(connection.dialect.name, count_changes, "created_at", *Change._fields), {"rows": rows}
        )


def oldest_change(connection: Connection) -> int | None:
    return connection.scalar(_OLDEST)


def add_up(transaction: Transaction) -> None:
    """Takes noted changes and updates their items in one transaction, so a crash loses and repeats none."""
    _apply(transaction, _taken(transaction.connection.execute(_TAKE).all()))


def add_unannounced(transaction: Transaction, changes: Iterable[Sequence[int]]) -> None:
    """Updates the items at once, and tells nobody. The caller logs the next event, which is their version."""
    if summed := _summed(changes):
        # That version must include the votes that are waiting, too.
        waiting = transaction.connection.execute(_TAKE_OF, {"posts": list({each.post for each in summed})})
        _apply(transaction, _taken(waiting.all()))
        _apply(transaction, summed, announce=False)


def _apply(transaction: Transaction, changes: list[Change], *, announce: bool = True) -> None:
    connection = transaction.connection
    threads = items.load(connection, {change.post for change in changes if announce})
    ids = {"ids": [change.item for change in changes]}
    before = {row.id: row for query in _BEFORE for row in connection.execute(query, ids)}

    # One event for a post, and one for its comments. Its position is the new version of all that it names.
    groups: dict[tuple[int, bool], list[Change]] = defaultdict(list)
    for change in changes:
        if change.item in before:
            groups[change.post, change.item == change.post].append(change)

    past: list[tuple[int, ...]] = []
    earnings: list[reputation.Earning] = []
    updated: dict[bool, list[dict[str, Any]]] = {True: [], False: []}
    for (post, is_post), group in groups.items():
        version, shown = transaction.seq + 1, list[ItemCounts]()
        for change in group:
            old = before[change.item]
            new = {name: getattr(old, name) + getattr(change, name) for name in COUNTERS}
            author = old.author if old.status == "live" else None
            shown.append(_shown(change.item, author, **new, version=version))
            updated[is_post].append(
                new
                | {"i": change.item, "version": version}
                | ({} if is_post else _comment_ranks(change, new, trends.unpacked(old.trend)))
            )
            if change.ups or change.downs or change.trend:
                past.append((post, change.item, version, old.ups, old.downs, old.trending, transaction.now()))
            earnings.append(reputation.Earning(post, change.item, old.author, "votes", change.points))
        if announce:
            _announce(transaction, threads[post], is_post, shown)

    for statement, rows in (_SET_POST, updated[True]), (_SET_COMMENT, updated[False]):
        if rows:
            connection.execute(statement, rows)
    reputation.enter(transaction, earnings)
    if past:
        connection.execute(insert_rows(connection.dialect.name, past_scores, *_PAST), {"rows": past})
        _rank_posts(connection, [post for post, item, *_ in past if post == item])


def _comment_ranks(change: Change, counters: dict[str, int], old_trend: int) -> dict[str, Any]:
    votes = change.item, counters["ups"], counters["downs"]
    return {"p": change.post, **ranks.of_comment(*votes, old_trend + change.trend)}


def _announce(transaction: Transaction, post: items.Item, of_post: bool, shown: list[ItemCounts]) -> None:
    source = counts_source(post.id) if of_post else comment_counts_source(post.id)
    # What is not live is counted all the same, for when it is restored, but nobody is told.
    sources = [source] if post.status == "live" else []
    transaction.log("counts", sources, msgspec.json.encode(shown), gate=post.gate, item=post.id)


def _rank_posts(connection: Connection, ids: list[int]) -> None:
    """Only for posts on which votes have landed."""
    rows = [
        {"s": source, "p": row.id, **row.ranks()}
        for row in post_rows.load(connection, ids)
        for source in row.listings()
    ]
    if rows:
        connection.execute(_SET_RANKS, rows)
