"""Sends a request until it has an outcome: signs it, retries it safely, and reads the answer."""

import logging
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from yarl import URL

from ..protocol.models import ErrorBody
from .backoff import pause_seconds
from .errors import FeedlineError
from .tokens import Tokens, TokenSource
from .transports import Answer, NoAnswer, Request, Transport

logger = logging.getLogger(__name__)

# 502 and 504 are what a proxy says while the node behind it restarts.
_PASSING_STATUSES = (429, 502, 503, 504)


class Upload(NamedTuple):
    """A body that is sent as the one file of a form."""

    content: bytes


class Requester:
    def __init__(self, url: str, token: TokenSource, transport: Transport, retry_seconds: float) -> None:
        self.url = _checked(url)
        self.tokens = Tokens(token)
        # Until Feedline has answered once, a failure to connect is more likely a wrong URL than an outage.
        self.reached = False
        self._transport = transport
        self._retry_seconds = retry_seconds

    async def request(
        self, method: str, path: str, body: Any, query: Mapping[str, Any], into: Any, key: str | None
    ) -> Any:
        if key is None and method == "POST" and self._retry_seconds:
            key = secrets.token_urlsafe(16)
        content_type, content = _encoded(body)
        answer = await self._settle(
            Request(
                method,
                URL(self.url + path, encoded=True).update_query(_given(query)),
                _given({"Content-Type": content_type, "Idempotency-Key": key}),
                content,
            )
        )
        if into is bytes:
            return answer.content
        try:
            result = msgspec.json.decode(answer.content, type=into) if answer.status != 204 else None
        except msgspec.DecodeError as error:
            raise self._unreachable(f"its answer is not Feedline's ({error})", answer.status) from None
        self.reached = True
        return result

    async def _settle(self, request: Request) -> Answer:
        deadline, failures, maybe_done = time.monotonic() + self._retry_seconds, 0, False
        while True:
            try:
                answer = await self._signed_exchange(request)
            except NoAnswer as cause:
                error, retry_after = self._unreachable(str(cause)), None
                if not (cause.sent or self.reached):
                    raise error from cause
                maybe_done |= cause.sent
            else:
                if answer.status < 300:
                    return answer
                error, retry_after = self._refusal(answer), answer.retry_after
                if maybe_done and (request.method, error.code) == ("DELETE", "not_found"):
                    return Answer(204, None, b"")
                if answer.status not in _PASSING_STATUSES:
                    raise error
                maybe_done |= answer.status != 429

            seconds = pause_seconds(failures, retry_after)
            if time.monotonic() + seconds > deadline:
                raise error
            logger.warning(
                "%s %s: %s; trying again in %.1f s", request.method, request.url.path, error, seconds
            )
            await self._transport.pause(seconds)
            failures += 1

    async def _signed_exchange(self, request: Request) -> Answer:
        """A refused token is replaced once. If the new one is refused too, a third would fare no better."""
        token = await self.tokens.current()
        answer = await self._transport.exchange(_signed(request, token))
        if answer.status == 401 and self.tokens.discard(token):
            answer = await self._transport.exchange(_signed(request, await self.tokens.current()))
        return answer

    def _refusal(self, answer: Answer) -> FeedlineError:
        try:
            error = msgspec.json.decode(answer.content, type=ErrorBody).error
        except msgspec.DecodeError:
            what = "a redirect" if answer.status < 400 else repr(answer.content[:80].decode(errors="replace"))
            return self._unreachable(f"it sent status {answer.status} and {what}", answer.status)
        self.reached = True
        return FeedlineError(error.code, error.message, answer.status)

    def _unreachable(self, cause: str, status: int | None = None) -> FeedlineError:
        return FeedlineError("unreachable", f"no Feedline server answered at {self.url}: {cause}", status)


def _checked(url: str) -> str:
    with suppress(ValueError):
        parsed = URL(url.strip())
        if parsed.scheme in ("http", "https") and parsed.host and not (parsed.query or parsed.fragment):
            return str(parsed).rstrip("/")
    raise FeedlineError("invalid_url", f"{url!r} is not a server's address, such as http://127.0.0.1:8080")


def _signed(request: Request, token: str | None) -> Request:
    if not token:
        return request
    return request._replace(headers=request.headers | {"Authorization": f"Bearer {token}"})


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _encoded(body: Any) -> tuple[str, bytes | None]:
    if not isinstance(body, Upload):
        return "application/json", None if body is msgspec.UNSET else msgspec.json.encode(body)
    boundary = secrets.token_hex(16)
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="file"\r\n\r\n'
    return (
        f"multipart/form-data; boundary={boundary}",
        head.encode() + body.content + f"\r\n--{boundary}--\r\n".encode(),
    )
