"""Fills a page, though some of the items that a list names turn out to be gone or hidden."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from ..content.ranks import Place
from ..protocol.discussion import Comment
from ..protocol.models import Post

Item = TypeVar("Item", Post, Comment)

_MAX_STEP = 2_000


async def fill(
    places: Callable[[Place, int], Awaitable[Sequence[Place]]],
    show: Callable[[Sequence[int]], Awaitable[list[Item]]],
    after: Place,
    limit: int,
) -> tuple[list[Item], Place | None]:
    """The items, and the place of the last if more follow. `places` gives so many after a place."""
    found: list[tuple[Item, Place]] = []
    # One more than the page shows tells whether another follows.
    step = limit + 1
    while len(found) <= limit:
        listed = {place[1]: place for place in await places(after, step)}
        found += [(item, listed[int(item.id)]) for item in await show(list(listed))]
        if len(listed) < step:
            break
        after, step = min(listed.values()), min(2 * step, _MAX_STEP)
    return [item for item, _ in found[:limit]], found[limit - 1][1] if found[limit:] else None
