"""Loads many follows by the same rule as one, so it is safe beside a running server, and safe to repeat."""

import sqlite3
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from ..protocol.errors import Refusal
from ..protocol.names import user_source
from ..store.writer import Writer, one_by_one
from . import relations
from .relations import Change, Relation

# Every other write waits for a batch, so one should take no more than about a tenth of a second.
_BATCH_FOLLOWS = 2_000

_change_together = one_by_one(partial(relations.change, limited=False))


@dataclass
class Summary:
    added: int = 0
    known: int = 0
    self_follows: int = 0
    blocked: int = 0


@contextmanager
def staged(follows: Iterable[tuple[str, str]]) -> Generator[tuple[int, Iterator[list[Change]]]]:
    """Takes in all of `follows`, so that a fault shows before any write. Gives their number, and batches.

    They are sorted on disk by follower. Each batch then touches few pages of the database, and a connected
    follower is told to refresh once, not once a batch.
    """
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE follows (follower TEXT, followed TEXT)")
        total = scratch.executemany("INSERT INTO follows VALUES (?, ?)", follows).rowcount
        rows = scratch.execute("SELECT * FROM follows ORDER BY follower, followed")

        def batches() -> Iterator[list[Change]]:
            while batch := rows.fetchmany(_BATCH_FOLLOWS):
                yield [
                    Change(Relation(follower, "follow", user_source(followed)))
                    for follower, followed in batch
                ]

        yield total, batches()


async def load(
    writer: Writer, batches: Iterable[list[Change]], on_follows: Callable[[int], object]
) -> Summary:
    summary = Summary()
    for batch in batches:
        for outcome in await writer.submit(_change_together, batch):
            if not isinstance(outcome, Refusal):
                summary.added += outcome.changed
                summary.known += not outcome.changed
            elif outcome.code == "blocked":
                summary.blocked += 1
            else:
                summary.self_follows += 1
        on_follows(len(batch))
    return summary
