"""Pages as bytes. Readers from whom nothing is hidden get the same page, which is made once."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from hashlib import sha1
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from ..content.visibility import SEES_PUBLIC
from ..protocol.errors import Refusal
from ..protocol.models import Page
from ..protocol.position import Position
from .reading import Reading

T = TypeVar("T")

_MAX_BYTES = 16 << 20
_encode = msgspec.json.Encoder().encode


class Rendered(NamedTuple, Generic[T]):
    """An answer of type T, as JSON."""

    json: bytes
    digest: str
    # If it is a page.
    position: str | None


def render(answer: T) -> Rendered[T]:
    json = _encode(answer)
    # A page's position moves with every event on the site, so it is left out.
    position = answer.position if isinstance(answer, Page) else None
    content = json[: json.rindex(b',"position":')] if position else json
    return Rendered(json, sha1(content, usedforsecurity=False).hexdigest()[:24], position)


class Renditions:
    """Each lasts until the log moves, or for a second at most, since pages depend on time too."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._moment: tuple[Position, int] | None = None
        self._made: dict[Hashable, asyncio.Task[Rendered[Any]]] = {}
        self._size_bytes = 0

    async def get(
        self, reading: Reading, key: Hashable, build: Callable[[Reading], Awaitable[T]]
    ) -> Rendered[T]:
        if await reading.viewer() is SEES_PUBLIC:
            # What is refused to the public may still be its author's to see.
            with suppress(Refusal):
                making = self._making(reading, key, build)
                rendered = making.result() if making.done() else await asyncio.shield(making)
                if await reading.viewer() is SEES_PUBLIC:
                    return rendered
        return render(await build(reading))

    def _making(
        self, reading: Reading, key: Hashable, build: Callable[[Reading], Awaitable[T]]
    ) -> asyncio.Task[Rendered[T]]:
        if (
            moment := (reading.position, int(self._clock()))
        ) != self._moment or self._size_bytes > _MAX_BYTES:
            self._moment, self._made, self._size_bytes = moment, {}, 0
        if (making := self._made.get(key)) is None:
            making = self._made[key] = asyncio.create_task(
                self._make(build(reading.signed_out())), name="make a page"
            )
            # Its readers may all have gone by the time that it fails.
            making.add_done_callback(lambda task: task.cancelled() or task.exception())
        return making

    async def _make(self, building: Awaitable[T]) -> Rendered[T]:
        rendered = render(await building)
        self._size_bytes += len(rendered.json)
        return rendered
