"""Typed routes. A handler's signature says how a request is checked, and how it is described.

After `call`, a parameter named `body` or `query` is decoded from that part of the request, and any
other is a part of the path.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, get_type_hints

import msgspec
from aiohttp import web
from msgspec.structs import asdict

from ...protocol.claims import Ability
from ...protocol.errors import RateLimited, Refusal
from ...protocol.models import Name
from ...sessions.access.caller import SIGNED_OUT
from ..ops.intake import TurnedAway
from .caching import shared_response
from .call import Call, Encoded, Services
from .reading import body_of, content_of, convert, from_client
from .targets import Known, check_escapes, query_of

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])

_encode = msgspec.json.Encoder().encode
# A CDN may keep an answer that does not forbid it, and give one user's home to the next.
_UNSHARED = {"Content-Type": "application/json", "Cache-Control": "no-store"}


class _Target(NamedTuple):
    acting_as: str | None
    # Requests share these, so the types of queries are frozen.
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    # What the token must allow. None for a route that takes no token.
    needs: Ability | Literal["token"] | None
    status: int
    # Whether its answers carry an ETag, and may be cached at an edge for the signed-out.
    shared: bool
    writes: bool
    _targets: Known[_Target] = field(default_factory=Known[_Target], compare=False)

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    @cached_property
    def path_names(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @cached_property
    def _path(self) -> type[msgspec.Struct]:
        """msgspec keeps what it has learnt of a struct, but would study any other type at each call."""
        return msgspec.defstruct("Path", [(name, self.types[name]) for name in self.path_names])

    @cached_property
    def _streams(self) -> bool:
        return self.types["return"] is web.StreamResponse

    @property
    def methods(self) -> list[str]:
        """A stream has no end, and so no head to give by itself."""
        return [self.method, "HEAD"] if self.method == "GET" and not self._streams else [self.method]

    @property
    def pattern(self) -> str:
        # aiohttp's default would refuse the braces that an id may hold.
        return re.sub(r"{(\w+)}", r"{\1:[^/]+}", self.path)

    async def respond(self, node: Services, request: web.Request) -> web.StreamResponse:
        acting_as, arguments = self._targets.get(request.raw_path) or self._read_target(request)
        guard, caller = node.guard, SIGNED_OUT
        request = from_client(request, guard.settings.trusted_proxy)
        if self.needs:
            caller = await guard.caller(bearer_token(request), acting_as, remember=True)
            if self.needs != "token":
                caller.require(self.needs)
        if self.writes:
            guard.rates.spend("write", caller, request.remote)
        content = b""
        if "body" in self.types:
            content = await content_of(request)
            arguments = arguments | {"body": body_of(content, self.types["body"])}

        call = Call(node, caller, request, content)
        # A body can be slow to come and a page slow to read, and a revocation may have come meanwhile.
        if self.writes:
            await guard.standings.check(caller, writing=True)
        result = await self.handler(call, **arguments)
        if self._streams:
            return result
        if not self.writes:
            await guard.standings.check(caller)

        if self.shared:
            return await shared_response(call, result)
        if isinstance(result, Encoded):
            return json_response(result.json, result.status)
        return web.Response(status=204) if result is None else json_response(_encode(result), self.status)

    def _read_target(self, request: web.Request) -> _Target:
        check_escapes(request.raw_path)
        query = query_of(request) if request.query_string else {}
        acting_as = convert(query["as"], Name, "as") if self.needs and "as" in query else None
        arguments = asdict(convert(request.match_info, self._path, "the URL")) if self.path_names else {}
        if "query" in self.types:
            arguments["query"] = convert(query, self.types["query"], "the query")
        return self._targets.keep(request.raw_path, request.raw_path, _Target(acting_as, arguments))


class Routes(list[Route]):
    def __call__(
        self,
        method: str,
        path: str,
        needs: Ability | Literal["token"] | None,
        status: int = 200,
        *,
        shared: bool = False,
        only_reads: bool = False,
    ) -> Callable[[Handler], Handler]:
        writes = method != "GET" and not only_reads

        def add(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, needs, status, shared, writes))
            return handler

        return add


def bearer_token(request: web.Request) -> str | None:
    if (header := request.headers.get("Authorization")) is None:
        return None
    scheme, _, token = header.partition(" ")
    if scheme.lower() != "bearer":
        raise Refusal("invalid_token", "the Authorization header must be `Bearer` and a token")
    return token.strip()


def json_response(body: bytes, status: int) -> web.Response:
    return web.Response(body=body, status=status, headers=_UNSHARED)


def refused(refusal: Refusal) -> web.Response:
    response = json_response(_encode({"error": refusal.as_wire()}), refusal.status)
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(refusal, TurnedAway):
        response.headers["Retry-After"] = str(refusal.retry_seconds)
        # Kept alive, the connection would hold a descriptor.
        response.force_close()
    elif isinstance(refusal, RateLimited):
        response.headers["Retry-After"] = str(refusal.retry_seconds)
    elif refusal.status == 408:
        response.force_close()
    elif refusal.status == 503:
        response.headers["Retry-After"] = "1"
    return response
