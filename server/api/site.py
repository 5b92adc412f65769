"""The web app and the browser client, as files."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

from ... import clients

_CLIENTS = Path(clients.__file__).parent
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: http: https:; media-src 'self' http: https:; "
        "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def add_routes(app: web.Application) -> None:
    """The paths mirror the folders, so the modules import each other alike on disk and over HTTP."""
    app.router.add_get("/", _file(_CLIENTS / "web" / "index.html"))
    app.router.add_get("/ops", _file(_CLIENTS / "web" / "ops" / "index.html"))
    for path in *_CLIENTS.glob("js/*.js"), *_CLIENTS.glob("web/**/*.*"):
        app.router.add_get(f"/{path.relative_to(_CLIENTS)}", _file(path))


def _file(path: Path) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    async def send(_: web.Request) -> web.StreamResponse:
        return web.FileResponse(path, headers=_HEADERS)

    return send
