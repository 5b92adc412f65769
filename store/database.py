"""One interface to both databases.

Queries are plain functions of a SQLAlchemy connection, written once. Each database runs them in
the way that is fastest for it.
"""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from sqlalchemy import Connection

from ..protocol.errors import Refusal

P = ParamSpec("P")
T = TypeVar("T")

# A key of `connection.info`, set by a write that removed text of which no copy should stay on disk.
ERASED = "erased"


class Unavailable(Refusal):
    """The database did not answer. A write that ends so may or may not have been committed."""

    def __init__(self, cause: object) -> None:
        super().__init__(
            "unavailable", "the database is unavailable: try again, with the same Idempotency-Key"
        )
        self.cause = cause


class Database(Protocol):
    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs outside a transaction: each statement sees all that was committed before it."""
        ...

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Runs in one transaction, which is on disk when this returns."""
        ...

    async def close(self) -> None: ...
