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
_ANSWERS = select(_d.post, _d.answers).where(among("posts", _d.post))


class Window(NamedTuple):
    # The best first.
    places: list[Place]
    # For the posts that match only with their answers: the terms that each has itself.
    incomplete: dict[int, set[str]]
    following: Start | None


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
    places, incomplete = _ranked(connection, weighed, {key for keys in found for key in keys})
    return Window(places, incomplete, ends if any(ends) else None)


def _hidden_from(viewer: Viewer) -> list[str]:
    """Only to spare a search from reading what it would drop. The rule itself is applied to what is found."""
    hidden = [documents.author_term(person) for person in islice(viewer.hidden, _MAX_PASSED_OVER)]
    joined = cast(Collection[str] | None, viewer.memberships)
    if joined is not None and len(joined) <= _MAX_PASSED_OVER:
        hidden.append(without(documents.PRIVATE, list(map(documents.community_term, joined))))
    return hidden


def _ranked(
    connection: Connection, weighed: Weighed, keys: set[int]
) -> tuple[list[Place], dict[int, set[str]]]:
    places: list[Place] = []
    incomplete: dict[int, set[str]] = {}
    loose = weighed.query.loose
    rows = connection.execute(_CANDIDATES[loose], {"keys": list(keys)}).all() if keys else ()
    for post, terms, answers, score, views, accepted in rows:
        own = weighed.wanted.intersection(terms.split())
        # Of a strict query, the index has said that the answers hold the rest.
        rest = " ".join(orjson.loads(answers).values()).split() if loose else weighed.query.terms
        found = own | weighed.wanted.intersection(rest)
        if not weighed.is_met_by(own):
            if not weighed.is_met_by(found):
                continue
            incomplete[post] = own
        points = weighed.relevance(own, found, len(terms))
        points += standing.merit(score, views, accepted is not None) + standing.recency(post)
        places.append((round(points * _STEPS_A_POINT), post))
    return sorted(places, reverse=True), incomplete


def answers(connection: Connection, weighed: Weighed, ids: list[int]) -> list[Answer]:
    """Those answers to the posts that hold some of the query, as they now stand."""
    found = {
        int(answer): terms
        for _, indexed in connection.execute(_ANSWERS, {"posts": ids}).all()
        for answer, text in orjson.loads(indexed).items()
        if (terms := weighed.wanted.intersection(text.split()))
    }
    return [Answer(item, found[item.id]) for item in items.load(connection, found).values()]
