"""Finds posts for a query, a window at a time.

The index gives matches in order of standing. A window is the first few hundred of them, ranked by relevance
too, so the work is the same however many posts match.
"""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any, NamedTuple, cast

import orjson
from sqlalchemy import Connection, Select, literal, select

from ...store import fulltext
from ...store.dialects import among
from ...store.fulltext import all_of, without
from ...store.tables import posts
from ...store.tables.search import search_documents
from .. import items
from ..items import Item
from ..ranks import Place
from ..visibility import Viewer
from . import documents, standing, words
from .queries import Weighed

# Where a window starts: after which key among the matches in headings, and among the others.
# None if there are no more.
Start = Sequence[int | None]
FIRST: Start = 0, 0

_KEYS_A_WINDOW = 150
_KEYS_A_PROBE = 25
_CHARS_A_BATCH = 1_000_000
_MAX_PASSED_OVER = 100
_STEPS_A_POINT = 1_000_000

_d, _p = search_documents.c, posts.c


def _candidates(with_answers: bool) -> Select[*tuple[Any, ...]]:
    answers = _d.answers if with_answers else literal("{}")
    return (
        select(_d.post, _d.terms, answers, _p.ups - _p.downs, _p.views, _p.accepted)
        .join_from(search_documents, posts, _p.id == _d.post)
        .where(among("keys", _d.key))
    )


_CANDIDATES = {each: _candidates(each) for each in (False, True)}
_SIZES = select(_d.key, _d.size).where(among("keys", _d.key))
_ANSWERS = select(_d.post, _d.answers).where(among("posts", _d.post))


class Window(NamedTuple):
    # Its keys, in batches that are each quick to rank, however long the posts are.
    batches: list[list[int]]
    following: Start | None


class Match(NamedTuple):
    place: Place
    # If it matches only with its answers: the terms that it has itself.
    incomplete: set[str] | None


class Answer(NamedTuple):
    item: Item
    terms: set[str]


def window(connection: Connection, weighed: Weighed, viewer: Viewer, start: Start) -> Window:
    """It may name posts that the viewer cannot see."""
    hidden = _hidden_from(viewer)

    def matching(terms: Sequence[str], unwanted: list[str], after: int, limit: int) -> list[int]:
        condition = without(all_of(terms), unwanted + hidden)
        return fulltext.matching(connection, condition, weighed.share(terms), after, limit)

    if weighed.query.loose:
        found = [matching(probe, [], 0, _KEYS_A_PROBE) for probe in weighed.probes()]
        ends = []
    else:
        headed = list(map(words.in_heading, weighed.query.terms))
        kinds = (headed, list[str]()), (weighed.query.terms, [all_of(headed)])
        found = [
            [] if after is None else matching(*kind, after, _KEYS_A_WINDOW)
            for kind, after in zip(kinds, start, strict=True)
        ]
        ends = [keys[-1] if len(keys) == _KEYS_A_WINDOW else None for keys in found]
    keys = list({key for each in found for key in each})
    sizes = dict(connection.execute(_SIZES, {"keys": keys}).all())
    return Window(list(documents.batches(sizes, _CHARS_A_BATCH, len(keys))), ends if any(ends) else None)


def _hidden_from(viewer: Viewer) -> list[str]:
    """Only to spare a search from reading what it would drop. The rule itself is applied to what is found."""
    # `hidden` also names people whose block has ended.
    people = islice(viewer.hidden, _MAX_PASSED_OVER)
    hidden = [documents.author_term(person) for person in people if not viewer.sees(person)]
    joined = cast(Collection[str] | None, viewer.memberships)
    if joined is not None and len(joined) <= _MAX_PASSED_OVER:
        hidden.append(without(documents.PRIVATE, list(map(documents.community_term, joined))))
    return hidden


def matches(connection: Connection, weighed: Weighed, keys: list[int]) -> list[Match]:
    matched: list[Match] = []
    loose = weighed.query.loose
    rows = connection.execute(_CANDIDATES[loose], {"keys": keys}).all()
    for post, terms, answers, score, views, accepted in rows:
        own = weighed.wanted.intersection(terms.split())
        # Of a strict query, the index has said that the answers hold the rest.
        rest = " ".join(orjson.loads(answers).values()).split() if loose else weighed.query.terms
        found = own | weighed.wanted.intersection(rest)
        if (complete := weighed.is_met_by(own)) or weighed.is_met_by(found):
            points = weighed.relevance(own, found, len(terms))
            points += standing.merit(score, views, accepted is not None) + standing.recency(post)
            matched.append(Match((round(points * _STEPS_A_POINT), post), None if complete else own))
    return matched


def answers(connection: Connection, weighed: Weighed, ids: list[int]) -> list[Answer]:
    """Those answers to the posts that hold some of the query, as they now stand."""
    found = {
        int(answer): terms
        for _, indexed in connection.execute(_ANSWERS, {"posts": ids}).all()
        for answer, text in orjson.loads(indexed).items()
        if (terms := weighed.wanted.intersection(text.split()))
    }
    return [Answer(item, found[item.id]) for item in items.load(connection, found).values()]
