"""Signing in as a sample person, with no password. Only the demo has these routes."""

from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from aiohttp import web

from ...clients import sign_token
from ...protocol.errors import Refusal
from .cast import PEOPLE

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def add_routes(app: web.Application, secret: str) -> None:
    async def list_people(request: web.Request) -> web.Response:
        _require_local(request)
        return web.json_response(
            [{"id": each.id, "name": each.name, "bio": each.bio, "avatar": each.avatar} for each in PEOPLE]
        )

    async def give_token(request: web.Request) -> web.Response:
        _require_local(request)
        user = request.match_info["id"]
        if all(person.id != user for person in PEOPLE):
            raise Refusal("not_found", f"{user[:60]!r} is not one of the sample people")
        return web.json_response({"token": sign_token(secret, user)})

    async def give_ops_token(request: web.Request) -> web.Response:
        _require_local(request)
        return web.json_response({"token": sign_token(secret, "operator", scope="ops")})

    app.router.add_post("/demo/ops/token", give_ops_token)
    app.router.add_get("/demo/people", list_people)
    app.router.add_post("/demo/people/{id}/token", give_token)
    app.router.add_static("/demo/avatars", Path(__file__).with_name("avatars"))


def _require_local(request: web.Request) -> None:
    """A loopback peer is not enough: it may be a proxy, or a page whose name was pointed at 127.0.0.1."""
    host = None
    with suppress(ValueError):
        host = request.url.host if "Host" in request.headers else None
    direct = not any(name in request.headers for name in _PROXY_HEADERS)
    if not (direct and _is_loopback(request.remote) and (host == "localhost" or _is_loopback(host))):
        raise Refusal("forbidden", "the sample sign-in works only on the demo's own machine, at localhost")


def _is_loopback(address: str | None) -> bool:
    try:
        return ip_address(address or "").is_loopback
    except ValueError:
        return False
