"""Turns many concurrent calls into few."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Request = TypeVar("Request")
Result = TypeVar("Result")


class Batcher(Generic[Request, Result]):
    """Runs one batch at a time. A batch is whatever arrived during the one before, so a lone call
    waits for nothing, and every call is served by work that began after it was made."""

    def __init__(
        self,
        name: str,
        run: Callable[[list[Request]], Awaitable[Sequence[Result | Exception]]],
        max_size: int,
    ) -> None:
        self._name = name
        self._run = run
        self._max_size = max_size
        self._waiting: deque[tuple[Request, asyncio.Future[Result]]] = deque()
        self._task: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def submit(self, request: Request) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((request, future))
        if self._task is None:
            self._task = loop.create_task(self._drain(), name=self._name)
        return future

    async def idle(self) -> None:
        while self._task:
            await asyncio.wait([self._task])

    async def _drain(self) -> None:
        try:
            while self._waiting:
                batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._max_size))]
                try:
                    results = await self._run([request for request, _ in batch])
                except Exception as error:
                    results = [error] * len(batch)

                for (_, future), result in zip(batch, results, strict=True):
                    if future.cancelled():
                        continue
                    if isinstance(result, Exception):
                        future.set_exception(result)
                    else:
                        future.set_result(result)
                # A batch of reads on SQLite never waits, and a long line of them would hold the loop.
                if len(batch) == self._max_size:
                    await asyncio.sleep(0)
        finally:
            self._task = None
