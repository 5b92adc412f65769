"""Keeps counters added up. Every node offers to, and one does in each period."""

import asyncio
import secrets
from collections.abc import Callable

from prometheus_client import Gauge

from ..content import counts
from ..store import leases
from ..store.database import Database
from ..store.transaction import Transaction
from ..store.writer import Writer, one_by_one

LAG = Gauge(
    "feedline_score_lag_seconds", "The age of the oldest vote not yet counted.", multiprocess_mode="livemax"
)

# So an item's row is updated, and its viewers are told, at most five times a second.
_PERIOD_SECONDS = 0.2


@one_by_one
def _pass(transaction: Transaction, turn: str) -> int | None:
    """Returns the time by the log's clock, or None if another has this period."""
    if not leases.hold(transaction.connection, "counts", turn, _PERIOD_SECONDS):
        return None
    counts.add_up(transaction)
    return transaction.now()


async def keep_counted(database: Database, writer: Writer, clock: Callable[[], float]) -> None:
    async def oldest() -> int | None:
        noted_at = await database.read(counts.oldest_change)
        LAG.set(0 if noted_at is None else max(0, clock() - noted_at / 1e6))
        return noted_at

    while True:
        turn = secrets.token_hex(8)
        if await oldest() is not None and (began := await writer.submit(_pass, turn)):
            # A backlog takes several passes. What has come since the first waits for the next period.
            while (await oldest() or began) < began and await writer.submit(_pass, turn):
                pass
        await asyncio.sleep(_PERIOD_SECONDS)
