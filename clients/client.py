"""The asyncio client."""

from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from ..protocol.models import ErrorBody, Follow, HomePage, Page, Post, User
from .errors import FeedlineError
from .subscription import Subscription


class Client:
    """Use it as `async with Client(url, token) as client`."""

    def __init__(self, url: str, token: str | None = None, *, acting_as: str | None = None) -> None:
        self.url = url.rstrip("/")
        # May be replaced at any time; subscriptions use the new one when they next connect.
        self.token = token
        self.acting_as = acting_as
        # Subscriptions hold connections for good, so a limit on them would starve requests.
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.close()

    def subscribe(
        self, channel: str, *, since: str | None = None, position_file: Path | str | None = None
    ) -> Subscription:
        """The channel's events, each once and in order, across any number of reconnects."""
        return Subscription(self._http, f"{self.url}/v1/stream", self._hello, channel, since, position_file)

    def _hello(self) -> dict[str, Any]:
        return {"op": "hello", "token": self.token, "as": self.acting_as}

    async def create_post(self, body: str = "", *, idempotency_key: str | None = None, **fields: Any) -> Post:
        content = {"body": body, **fields}
        return await self.request("POST", "/v1/posts", content, into=Post, idempotency_key=idempotency_key)

    async def post(self, id: str) -> Post:
        return await self.request("GET", f"/v1/posts/{_part(id)}", into=Post)

    async def edit_post(self, id: str, **fields: Any) -> Post:
        return await self.request("PATCH", f"/v1/posts/{_part(id)}", fields, into=Post)

    async def delete_post(self, id: str) -> None:
        await self.request("DELETE", f"/v1/posts/{_part(id)}")

    async def home(self, **query: Any) -> HomePage:
        return await self.request("GET", "/v1/home", query=query, into=HomePage)

    async def posts_by(self, user: str, **query: Any) -> Page[Post]:
        return await self.request("GET", f"/v1/users/{_part(user)}/posts", query=query, into=Page[Post])

    async def all_of_home(self, **query: Any) -> AsyncIterator[Post]:
        page = None
        while page is None or page.next:
            page = await self.home(**query, after=page and page.next)
            for post in page.items:
                yield post

    async def user(self, id: str) -> User:
        return await self.request("GET", f"/v1/users/{_part(id)}", into=User)

    async def update_user(self, id: str, **fields: Any) -> User:
        return await self.request("PUT", f"/v1/users/{_part(id)}", fields, into=User)

    async def follow(self, user: str, **options: Any) -> Follow:
        return await self.request("PUT", f"/v1/follows/user/{_part(user)}", options, into=Follow)

    async def unfollow(self, user: str) -> None:
        await self.request("DELETE", f"/v1/follows/user/{_part(user)}")

    async def block(self, user: str) -> None:
        await self.request("PUT", f"/v1/blocks/{_part(user)}")

    async def unblock(self, user: str) -> None:
        await self.request("DELETE", f"/v1/blocks/{_part(user)}")

    async def mute(self, user: str) -> None:
        await self.request("PUT", f"/v1/mutes/{_part(user)}")

    async def unmute(self, user: str) -> None:
        await self.request("DELETE", f"/v1/mutes/{_part(user)}")

    async def publish(self, channel: str, data: Any, *, idempotency_key: str | None = None) -> str:
        """Sends `data` to an `app:` channel, and returns its position."""
        path = f"/v1/channels/{_part(channel)}/events"
        return (await self.request("POST", path, data, idempotency_key=idempotency_key))["position"]

    async def request(
        self,
        method: str,
        path: str,
        body: Any = msgspec.UNSET,
        *,
        query: Mapping[str, Any] = {},
        into: Any = Any,
        idempotency_key: str | None = None,
    ) -> Any:
        """Any call of the HTTP API. `path` must already be percent-encoded."""
        headers = {
            "Authorization": self.token and f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Idempotency-Key": idempotency_key,
        }
        try:
            url = URL(self.url + path, encoded=True).update_query(_given({**query, "as": self.acting_as}))
            content = None if body is msgspec.UNSET else msgspec.json.encode(body)
            async with self._http.request(method, url, data=content, headers=_given(headers)) as response:
                raw = await response.read()
            if not response.ok:
                error = msgspec.json.decode(raw, type=ErrorBody).error
                raise FeedlineError(error.code, error.message, response.status)
            return msgspec.json.decode(raw, type=into) if raw else None
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
            raise FeedlineError(
                "unreachable", f"no Feedline server answered at {self.url}: {error}"
            ) from error


def _part(text: str) -> str:
    return quote(text, safe=":")


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
