"""Makes a page of a list, from where its cursor says."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection

from ..content.ranks import Place
from ..protocol.discussion import Comment
from ..protocol.models import Page, Paging, Post
from ..store.database import Database
from ..store.log import read_head
from .cursors import Cursors

T = TypeVar("T")
Item = TypeVar("Item", Post, Comment)

_MAX_STEP = 2_000


async def read_page(
    database: Database,
    cursors: Cursors,
    name: str,
    paging: Paging,
    read: Callable[[Connection, Any, int], Sequence[tuple[Any, T]]],
) -> Page[T]:
    """Straight from SQL. `read` gives so many items after a place, or after None, each with its own place."""
    after = cursors.read(name, paging.after) if paging.after else None

    def page(connection: Connection) -> Page[T]:
        position, found = read_head(connection), read(connection, after, paging.limit + 1)
        following = cursors.make(name, found[paging.limit - 1][0]) if found[paging.limit :] else None
        return Page([item for _, item in found[: paging.limit]], following, str(position))

    return await database.read(page)


async def fill(
    places: Callable[[Place, int], Awaitable[Sequence[Place]]],
    show: Callable[[Sequence[int]], Awaitable[list[Item]]],
    after: Place,
    limit: int,
) -> tuple[list[Item], Place | None]:
    """The items, and the place of the last if more follow. `places` gives so many after a place, though some
    may turn out to be gone or hidden."""
    found: list[tuple[Item, Place]] = []
    factor = 1
    # One more than the page shows tells whether another follows.
    while (lacking := limit + 1 - len(found)) > 0:
        step = min(factor * lacking, _MAX_STEP)
        listed = {place[1]: place for place in await places(after, step)}
        found += [(item, listed[int(item.id)]) for item in await show(list(listed))]
        if len(listed) < step:
            break
        after, factor = min(listed.values()), 2 * factor
    return [item for item, _ in found[:limit]], found[limit - 1][1] if found[limit:] else None
