"""Uploading images, and serving them."""

import re
import warnings
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, cast

from aiohttp import BodyPartReader, MultipartReader, StreamReader, web

from ...content import items, uploads
from ...content.media import access
from ...protocol.errors import Refusal
from ...protocol.media import CONTENT_TYPES, NAME, PATH, Uploaded
from ...protocol.models import Name
from .call import Call, Services
from .reading import convert
from .routes import Routes, bearer_token
from .targets import query_of

routes = Routes()

_FILE = {"type": "string", "format": "binary"}
FORM: dict[str, Any] = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        }
    },
}
_HOW = "send one image as multipart/form-data, in a field named `file`"
# For the boundaries and headers of a form.
_FORM_BYTES = 16 * 1024
_FORM_LINES = 100
_CHUNK_BYTES = 256 * 1024
_HEADERS = {
    # Whatever a file held, a browser would not take it for a page, nor run it with this server's origin.
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "X-Robots-Tag": "noindex",
    "Vary": "Origin, Authorization",
}
_BROWSER_SECONDS = 3600


@routes("POST", "/v1/media", "post", status=201)
async def upload_image(call: Call) -> Uploaded:
    """Uploads a JPEG, PNG, GIF or WebP image. It is kept while the uploader's posts or profile name it."""
    request, images = call.request, call.node.images
    # aiohttp's `content_type` uses the parser of email, which an odd header keeps busy for most of a second.
    kind = request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if kind != "multipart/form-data" or "Content-Encoding" in request.headers:
        raise Refusal("invalid_request", f"{_HOW}, with no Content-Encoding")
    images.check_size((request.content_length or 0) - _FORM_BYTES)
    site = call.site_url()
    name, picture = await images.take(
        call.caller.actor(), _file_in(call), lambda digest: call._replace(content=digest).idempotency_mark()
    )
    return Uploaded(site + PATH + name, picture.width, picture.height)


@routes("DELETE", "/v1/media/{name}", "post")
async def delete_image(call: Call, name: Name) -> None:
    """Deletes an image, whatever uses it. For its uploader and the backend. `name` is the end of its URL."""
    await call.node.writer.submit(uploads.remove, items.Deletion(call.caller.actor(), name))


class _FewLines:
    """A body. aiohttp would read any number of lines before the first part, giving no other task a turn."""

    def __init__(self, content: StreamReader) -> None:
        self._content = content
        self._lines = 0

    async def readline(self, *, max_line_length: int = _FORM_BYTES) -> bytes:
        self._lines += 1
        if self._lines > _FORM_LINES:
            raise Refusal("invalid_request", f"a form may have at most {_FORM_LINES} lines besides its file")
        return await self._content.readline(max_line_length=max_line_length)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)


async def _file_in(call: Call) -> AsyncIterator[bytes]:
    """A second part is refused, since to ignore it would lose what it held."""
    try:
        form = MultipartReader(call.request.headers, cast(StreamReader, _FewLines(call.request.content)))
        if not isinstance(part := await form.next(), BodyPartReader):
            raise Refusal("invalid_request", f"the form has no file: {_HOW}")
        while not part.at_eof():
            yield await part.read_chunk(_CHUNK_BYTES)
        if await form.next() is not None:
            raise Refusal("invalid_request", f"the form has more than one field: {_HOW}")
    except (ValueError, AssertionError, RuntimeError):
        raise Refusal("invalid_request", f"the form is malformed: {_HOW}") from None
    # A file can be slow to come, and a revocation may have come meanwhile.
    await call.node.guard.standings.check(call.caller, writing=True)


def add_routes(app: web.Application, node: Services) -> None:
    # These quote a form's header, and Python keeps the text of each warning that it has shown.
    warnings.filterwarnings("ignore", module="aiohttp.multipart")
    app.router.add_get(PATH + "{name}", partial(_serve, node))


async def _serve(node: Services, request: web.Request) -> web.Response:
    """An <img> sends no token, so what is public needs none, even without --public."""
    name, token = request.match_info["name"], bearer_token(request)
    if not re.fullmatch(NAME, name):
        raise Refusal("not_found", "that is not the name of an image")
    viewer = None if token is None else await _viewer(node, token, query_of(request).get("as"))
    if not (image := await node.database.read(access.find, name, viewer)):
        raise items.missing("image", name)

    # One that nothing uses yet may be about to go into a private post.
    upload, is_public = image.upload, token is None and image.is_used
    caching = f"max-age={_BROWSER_SECONDS}, s-maxage={node.settings.edge_seconds}"
    headers = _HEADERS | {"ETag": f'"{name}"', "Cache-Control": caching if is_public else "no-store"}
    if any(held.value == name for held in request.if_none_match or ()):
        return web.Response(status=304, headers=headers)
    headers |= {
        "Content-Type": CONTENT_TYPES[name.partition(".")[2]],
        "Content-Length": str(upload.size_bytes),
    }
    body = None if request.method == "HEAD" else await node.images.library.open(upload)
    return web.Response(body=body, headers=headers)


async def _viewer(node: Services, token: str, acting_as: str | None) -> str | None:
    """A token that may not read opens no more than no token does."""
    user = None if acting_as is None else convert(acting_as, Name, "as")
    caller = await node.guard.caller(token, user, remember=True)
    abilities = caller.grants.abilities
    return caller.viewer if abilities is None or "read" in abilities else None
