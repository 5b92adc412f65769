"""The asyncio client."""

from pathlib import Path
from typing import Self

from .api import Api
from .requester import Requester
from .subscription import Subscription
from .tokens import TokenSource
from .transports import LoopTransport


class Client(Api):
    """Use it as `async with Client(url, token) as client`.

    `token` may be a function, plain or async, which is called whenever a new one is needed. A request has
    `timeout_seconds` for each try, and no try begins later than `retry_seconds` after the first.
    """

    def __init__(
        self,
        url: str,
        token: TokenSource = None,
        *,
        acting_as: str | None = None,
        timeout_seconds: float = 20,
        retry_seconds: float = 60,
    ) -> None:
        self._transport = LoopTransport(timeout_seconds)
        super().__init__(Requester(url, token, self._transport, retry_seconds), acting_as)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.http.close()

    def subscribe(
        self, channel: str, *, since: str | None = None, position_file: Path | str | None = None
    ) -> Subscription:
        """The channel's events, each once and in order, across any number of reconnects."""
        return Subscription(self._transport, self._requester, self.acting_as, channel, since, position_file)
