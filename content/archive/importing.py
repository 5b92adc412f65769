"""Loads a staged archive in batches, each a write like any other, so it is safe beside a running server."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection, exists, select

from ...protocol.names import EVERYONE
from ...store import tables
from ...store.database import Database
from ...store.transaction import Transaction
from ...store.writer import Writer, one_by_one
from .. import communities, items
from .kind import BadLine, Batch, Kind, Tally
from .kinds import KINDS
from .posts import load_listings
from .staging import Staging

# Given a step's name and size, gives a function to tell of each advance.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], object]]]


@dataclass
class Summary:
    added: int = 0
    known: int = 0
    skipped: int = 0


@one_by_one
def _write(transaction: Transaction, work: Callable[[Transaction], Any]) -> Any:
    return work(transaction)


async def check(database: Database, staging: Staging, progress: Progress) -> None:
    """Raises BadLine for what the file lacks and the database does too, or on which the two disagree."""
    for wanted in staging.missing_communities():
        places = await database.read(communities.load, [name for _, name in wanted])
        for line, name in wanted:
            if name not in places:
                raise BadLine(line, f"there is no community {name!r}, in the file or the database")

    for wanted in staging.missing_items():
        spellings = {name: (items.FOREIGN_PREFIX + name, name) for *_, name in wanted}
        known = await database.read(items.locate, [each for both in spellings.values() for each in both])
        for line, kind, name in wanted:
            matches = [known[each] for each in spellings[name] if each in known]
            if not (item := next((item for item in matches if item.is_post == (kind == "post")), None)):
                hint = (
                    ". A comment at the top has no `parent_id`"
                    if kind == "comment" and name in ("", "0")
                    else ""
                )
                raise BadLine(line, f"there is no {kind} {name!r}, in the file or the database{hint}")
            staging.found(kind, name, item.id)
    staging.link()

    if await database.read(_has_content):
        for kind in KINDS:
            if kind.check and kind.name in staging.sizes:
                with progress(f"checking {kind.name} records", staging.sizes[kind.name]) as advance:
                    for batch in staging.batches(kind):
                        await database.read(kind.check, batch)
                        advance(len(batch.entries))


def _has_content(connection: Connection) -> bool:
    return any(connection.scalar(select(exists(table))) for table in (tables.posts, tables.communities))


async def load(writer: Writer, staging: Staging, progress: Progress) -> dict[str, Summary]:
    """By kind. However it ends, `announce` is due."""
    summaries: dict[str, Summary] = {}
    for kind in KINDS:
        if kind.name in staging.sizes:
            summary = summaries[kind.name] = Summary()
            with progress(f"{kind.name} records", staging.sizes[kind.name]) as advance:
                for batch in staging.batches(kind):
                    added, skipped = await writer.submit(_write, partial(_load, kind, batch))
                    summary.added += added
                    summary.skipped += skipped
                    summary.known += len(batch.entries) - added - skipped
                    advance(len(batch.entries))

    with progress("listings", staging.listings) as advance:
        for listings in staging.listing_batches():
            await writer.submit(_write, partial(_list, listings))
            advance(len(listings))
    return summaries


async def announce(writer: Writer) -> None:
    """Has every open subscription `refresh`. Due even if nothing was added: an earlier run may have been
    killed before it came to this."""
    await writer.submit(_write, _refresh_all)


def _load(kind: Kind, batch: Batch, transaction: Transaction) -> Tally:
    if (tally := kind.load(transaction, batch)).added:
        _void_caches(transaction)
    return tally


def _list(listings: list[tuple[str, int]], transaction: Transaction) -> None:
    if load_listings(transaction, listings):
        _void_caches(transaction)


def _void_caches(transaction: Transaction) -> None:
    """With the batch itself, so no cache is stale even if the import is killed. No socket hears of it."""
    transaction.log("bulk.changed", [])


def _refresh_all(transaction: Transaction) -> None:
    transaction.log("relations.changed", [EVERYONE])
