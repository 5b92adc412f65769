"""What the index should hold of each post, and the posts of which it holds something else."""

from collections.abc import Collection, Iterator, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import orjson
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Row,
    bindparam,
    case,
    cast,
    func,
    literal,
    select,
)

from ...protocol.names import community_source, user_source
from ...store.dialects import among
from ...store.tables import comments, communities, posts
from ...store.tables.search import search_documents
from . import standing, words

# No word has a space or a colon, so no query can ask for these terms.
EVERY_POST, PRIVATE = words.term("every post"), words.term("private post")

MAX_ANSWERS = 200
MAX_ANSWERS_CHARS = 200_000
# A post is indexed in one piece, with its answers, and nothing else runs on the node meanwhile.
_MAX_TERMS = _MAX_ANSWERS_TERMS = 10_000


def author_term(user: str) -> str:
    return words.term(user_source(user))


def community_term(name: str) -> str:
    return words.term(community_source(name))


class Text(NamedTuple):
    post: int
    stamp: str
    points: float
    title: str
    tags: list[str]
    body: str
    # Terms that let a search pass over what its caller may not see.
    marks: list[str]
    answers: dict[int, str]


class Document(NamedTuple):
    post: int
    stamp: str
    points: float
    terms: str
    answers: dict[str, str]


_p, _c, _d = posts.c, comments.c, search_documents.c


def _answers_to(post: ColumnElement[int]) -> ColumnElement[bool]:
    return (_c.post == post) & (_c.parent == 0) & _c.listed & (_c.status == "live")


# Changes when an answer comes, goes or is edited.
_answers_sum = select(cast(func.sum((_c.id + func.coalesce(_c.edited_at, 0)) % 1_000_000_007), BigInteger))
_is_private = select(communities.c.private).where(
    communities.c.source == literal(community_source("")) + _p.community
)
_STATES = select(
    _p.id,
    _p.ups - _p.downs,
    _p.views,
    _p.accepted,
    _p.edited_at,
    _is_private.scalar_subquery().label("private"),
    case((_p.kind == "question", _answers_sum.where(_answers_to(_p.id)).scalar_subquery())).label("answered"),
).where(among("posts", _p.id), _p.status == "live")
_SIZES = _STATES.add_columns(func.coalesce(func.length(_p.title), 0) + func.length(_p.body))
_TEXTS = _STATES.add_columns(_p.title, _p.tags, _p.body, _p.author, _p.community)
_STAMPS = select(_d.post, _d.stamp).where(among("posts", _d.post))

_best_first = (_c.id == func.coalesce(_p.accepted, 0)).desc(), _c.score.desc(), _c.id
_placed = (
    select(_c.post, _c.id)
    .add_columns(func.row_number().over(partition_by=_c.post, order_by=_best_first).label("place"))
    .add_columns(
        func.sum(func.length(_c.body)).over(partition_by=_c.post, order_by=_best_first).label("chars")
    )
    .join_from(posts, comments, _answers_to(_p.id))
    .where(among("posts", _p.id))
    .subquery()
)
_ANSWERS = (
    select(_c.post, _c.id, _c.body)
    .join_from(_placed, comments, (_c.post == _placed.c.post) & (_c.id == _placed.c.id))
    .where(_placed.c.place <= MAX_ANSWERS, _placed.c.chars <= MAX_ANSWERS_CHARS)
    .order_by(_placed.c.place)
)
_ANSWERS_CHARS = (
    select(_c.post, func.sum(func.length(_c.body)))
    .join_from(posts, comments, _answers_to(_p.id))
    .where(among("posts", _p.id))
    .group_by(_c.post)
)


def _merit(state: Row[*tuple[Any, ...]]) -> float:
    """In coarse steps, since each step has the post indexed again."""
    _, score, views, accepted, *_ = state
    return round(standing.merit(score, views, accepted is not None) * 2) / 2


def _stamp(state: Row[*tuple[Any, ...]]) -> str:
    return blake2b(orjson.dumps([_merit(state), *state[3:7]]), digest_size=8).hexdigest()


def after(connection: Connection, post: int, limit: int) -> list[int]:
    """The next ids of posts, with those that only the index still knows."""
    queries = (
        select(ids).where(ids > bindparam("post")).order_by(ids).limit(limit) for ids in (_p.id, _d.post)
    )
    return sorted({each for query in queries for each in connection.scalars(query, {"post": post})})[:limit]


def outdated(connection: Connection, ids: Collection[int]) -> dict[int, int]:
    """Those of the posts that must be indexed or dropped, with the characters to be read for each."""
    wanted = {"posts": list(ids)}
    stamps = dict(connection.execute(_STAMPS, wanted).all())
    states = connection.execute(_SIZES, wanted).all()
    stale = [state for state in states if stamps.pop(state[0], None) != _stamp(state)]
    sizes = dict.fromkeys(stamps, 0) | {state[0]: state[-1] for state in stale}
    if answered := [state[0] for state in stale if state.answered is not None]:
        for post, chars in connection.execute(_ANSWERS_CHARS, {"posts": answered}):
            sizes[post] += chars
    return dict(sorted(sizes.items()))


def batches(sizes: dict[int, int], max_size: int, max_count: int) -> Iterator[list[int]]:
    """One that is too large by itself goes alone."""
    batch, total = list[int](), 0
    for each, size in sizes.items():
        if batch and (total + size > max_size or len(batch) == max_count):
            yield batch
            batch, total = [], 0
        batch.append(each)
        total += size
    if batch:
        yield batch


def texts(connection: Connection, ids: Sequence[int]) -> list[Text]:
    """Of those that are live. Answers are read after the stamp, so they are never older than it says."""
    found: dict[int, Text] = {}
    rows = connection.execute(_TEXTS, {"posts": ids}).all()
    for row in rows:
        post, *_, private, _, title, tags, body, author, community = row
        marks = [EVERY_POST, author_term(author), *([PRIVATE, community_term(community)] if private else [])]
        points = _merit(row) + standing.recency(post)
        found[post] = Text(post, _stamp(row), points, title or "", orjson.loads(tags), body, marks, {})
    if answered := [row[0] for row in rows if row.answered is not None]:
        for post, answer, body in connection.execute(_ANSWERS, {"posts": answered}):
            found[post].answers[answer] = body
    return [found[post] for post in sorted(found)]


def document_of(text: Text) -> Document:
    heading = words.indexed(" ".join([text.title, *text.tags]), _MAX_TERMS)
    leading = [*text.marks, *map(words.in_heading, heading), *heading, *words.prefixes(text.title)]
    # In the order of the text, they could be read back with a dictionary.
    terms = sorted({*leading, *words.indexed(text.body, _MAX_TERMS)})
    return Document(text.post, text.stamp, text.points, " ".join(terms), dict(_answers(text)))


def _answers(text: Text) -> Iterator[tuple[str, str]]:
    room = _MAX_ANSWERS_TERMS
    for answer, body in text.answers.items():
        if terms := room and words.indexed(body, room):
            room -= len(terms)
            yield str(answer), " ".join(sorted(terms))
