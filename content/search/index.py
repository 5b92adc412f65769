"""Writing documents to the index, and reading them back."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, bindparam, delete, select, update

from ...store import fulltext
from ...store.dialects import among, insert_many, insert_rows
from ...store.tables.search import search_documents, search_progress, search_terms
from . import standing
from .documents import Document

# Counting every document's terms would cost more than indexing them. Past the first, one stands for many.
_COUNTED_IN_FULL = 1_024
_SAMPLE_ONE_IN = 32

_d, _t = search_documents.c, search_terms.c
_PROGRESS = select(search_progress)
_MOVE = update(search_progress).where(search_progress.c.steps == bindparam("seen"))
_TAKE = (
    delete(search_documents).where(among("posts", _d.post)).returning(_d.post, _d.key, _d.terms, _d.answers)
)
_COUNTS = select(_t.term, _t.documents).where(among("terms", _t.term))
_DROP_UNUSED = delete(search_terms).where(among("terms", _t.term), _t.documents == 0)


class Progress(NamedTuple):
    # Counts writes, so that one which was prepared before another is turned away.
    steps: int
    # How many documents have been given a number.
    numbered: int
    swept: int | None


def progress(connection: Connection) -> Progress:
    return Progress(*connection.execute(_PROGRESS).one())


def move(connection: Connection, seen: Progress, now: Progress) -> bool:
    """False if another has written since `seen`. Otherwise no other can, until this transaction ends."""
    return connection.execute(_MOVE, {"seen": seen.steps, **now._asdict()}).rowcount == 1


def replace(connection: Connection, posts: Sequence[int], documents: Sequence[Document], number: int) -> None:
    """Drops the posts' documents and adds these. A new post is numbered `number` plus its place."""
    taken = connection.execute(_TAKE, {"posts": posts}).all()
    numbers = {post: standing.number_in(key) for post, key, *_ in taken}
    old = [_entry(key, terms, orjson.loads(answers)) for _, key, terms, answers in taken]

    keys = [standing.key(each.points, numbers.get(each.post, n)) for n, each in enumerate(documents, number)]
    keyed = list(zip(keys, documents, strict=True))
    rows = [_row(key, each) for key, each in keyed]
    new = [_entry(key, each.terms, each.answers) for key, each in keyed]
    insert_many(connection, search_documents, search_documents.c.keys(), rows)
    fulltext.replace(connection, old, new)
    _count(connection, old, new)


def _row(key: int, document: Document) -> tuple[int, int, str, int, str, str]:
    answers = orjson.dumps(document.answers).decode()
    return document.post, key, document.stamp, len(document.terms) + len(answers), document.terms, answers


def _entry(key: int, terms: str, answers: dict[str, str]) -> fulltext.Entry:
    return key, " ".join([terms, *answers.values()])


def _count(connection: Connection, old: Sequence[fulltext.Entry], new: Sequence[fulltext.Entry]) -> None:
    changes = Counter[str]()
    for sign, entries in (-1, old), (1, new):
        for key, terms in entries:
            if weight := _stands_for(standing.number_in(key)):
                changes.update(dict.fromkeys(terms.split(), sign * weight))

    if rows := [change for change in changes.items() if change[1]]:
        add = insert_rows(connection.dialect.name, search_terms, "term", "documents")
        summed = {"documents": _t.documents + add.excluded.documents}
        connection.execute(add.on_conflict_do_update(index_elements=["term"], set_=summed), {"rows": rows})
    if fewer := [term for term, change in rows if change < 0]:
        connection.execute(_DROP_UNUSED, {"terms": fewer})


def _stands_for(number: int) -> int:
    return 1 if number < _COUNTED_IN_FULL else 0 if number % _SAMPLE_ONE_IN else _SAMPLE_ONE_IN


def counts(connection: Connection, terms: Collection[str]) -> Counter[str]:
    """About how many documents hold each. A rare term may be said to be in none."""
    return Counter(dict(connection.execute(_COUNTS, {"terms": list(terms)}).all()))
