"""Group commit: the writes that arrive during one commit share the next."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar

from prometheus_client import Summary
from sqlalchemy import Connection

from ..protocol.errors import Refusal
from ..protocol.position import Position
from .batcher import Batcher
from .database import Database, Unavailable
from .transaction import Transaction

GROUPS = Summary("feedline_commit_writes", "Commits, and the writes in them.")

# Many seconds' worth. A request whose client has left still waits, so connections are no bound.
_MAX_WAITING = 100_000

Request = TypeVar("Request")
Result = TypeVar("Result")

# Carries out requests of one kind, in order. A refusal is a result, and leaves nothing written.
Rule = Callable[[Transaction, list[Request]], Sequence[Result | Refusal]]

_Write = tuple[Rule[Any, Any], Any]


def attempt(
    rule: Callable[[Transaction, Request], Result], transaction: Transaction, request: Request
) -> Result | Refusal:
    try:
        return rule(transaction, request)
    except Refusal as refusal:
        return refusal


def one_by_one(rule: Callable[[Transaction, Request], Result]) -> Rule[Request, Result]:
    """For writes too rare to need batched statements. `rule` must refuse before it writes."""

    @wraps(rule)
    def each(transaction: Transaction, requests: list[Request]) -> list[Result | Refusal]:
        return [attempt(rule, transaction, request) for request in requests]

    return each


class Writer:
    def __init__(
        self, database: Database, clock: Callable[[], float], on_logged: Callable[[Position], None]
    ) -> None:
        self._database = database
        self._clock = clock
        self._on_logged = on_logged
        self._groups: Batcher[_Write, Any] = Batcher("group commit", self._commit, max_size=2_000)

    def submit(self, rule: Rule[Request, Result], request: Request) -> asyncio.Future[Result]:
        """Resolves once the write is on disk."""
        if self._groups.waiting >= _MAX_WAITING:
            raise Unavailable("too many writes are waiting for it")
        return self._groups.submit((rule, request))

    async def idle(self) -> None:
        await self._groups.idle()

    async def _commit(self, group: list[_Write]) -> list[Any]:
        try:
            results, head = await self._database.write(lambda connection: self._apply(connection, group))
        except Unavailable as error:
            return [error] * len(group)
        except Exception as error:
            if len(group) == 1:
                return [error]
            # Halving finds the write at fault, and lets its neighbours through.
            middle = len(group) // 2
            return await self._commit(group[:middle]) + await self._commit(group[middle:])

        GROUPS.observe(len(group))
        if head:
            self._on_logged(head)
        return results

    def _apply(self, connection: Connection, group: list[_Write]) -> tuple[list[Any], Position | None]:
        # No write in a group was answered before another was made, so any order among them is right.
        places: dict[Rule[Any, Any], list[int]] = defaultdict(list)
        for place, (rule, _) in enumerate(group):
            places[rule].append(place)

        transaction = Transaction(connection, int(self._clock() * 1e6))
        results: list[Any] = [None] * len(group)
        for rule, own in places.items():
            for place, result in zip(own, rule(transaction, [group[place][1] for place in own]), strict=True):
                results[place] = result
            transaction.flush()
        return results, transaction.finish()
