"""Lists that the server gives a page at a time."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any, Generic, TypeVar

from ..protocol.discussion import CommentTree
from ..protocol.models import Page

T = TypeVar("T")
P = TypeVar("P", bound=Page[Any])


class Pages(Generic[T, P]):
    """`await` it for one page. `async for` gives every item, and fetches each page as it is needed."""

    def __init__(self, fetch: Callable[[str | None], Awaitable[P]], after: str | None) -> None:
        self._fetch = fetch
        self._after = after

    def __await__(self) -> Generator[Any, None, P]:
        return self._fetch(self._after).__await__()

    async def __aiter__(self) -> AsyncGenerator[T]:
        # Items, and the cursors of those still to fetch. A thread can be too deep for recursion.
        waiting: list[Any] = [self._after]
        while waiting:
            item = waiting.pop()
            if isinstance(item, str | None):
                page = await self._fetch(item)
                items, after = page.items, page.next
            else:
                yield item
                if not isinstance(item, CommentTree):
                    continue
                items, after = item.replies, item.more and item.more.after
            waiting += [after, *reversed(items)] if after else reversed(items)
