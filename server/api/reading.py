"""A request's body and sender, as checked values."""

import asyncio
import codecs
import logging
import zlib
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from ...protocol import limits
from ...protocol.codec import JSON, invalid
from ...protocol.errors import Refusal
from ...sessions.access.addresses import client_address

# Tells zlib to take either a gzip or a deflate header.
_GZIP_OR_DEFLATE = 32 + zlib.MAX_WBITS


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs malformed HTTP as an error, and quotes the line, which may hold a token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


_logger = logging.getLogger(__name__)
_logger.addFilter(_is_our_fault)
# aiohttp would go on inflating a body that has been refused, and answer a bad one in plain text.
# A URL may be as long as a body, since a search may be for a whole stack trace.
PARSER_OPTIONS = {"auto_decompress": False, "logger": _logger, "max_line_size": limits.REQUEST_BYTES}


def from_client(request: web.Request, proxies: Sequence[IPv4Network | IPv6Network]) -> web.Request:
    """The request with the client's address as its `remote`, in place of a proxy's."""
    if not (proxies and request.remote and (forwarded := request.headers.getall("X-Forwarded-For", ()))):
        return request
    return request.clone(remote=client_address(request.remote, forwarded, proxies))


def convert(value: Any, shape: Any, where: str) -> Any:
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise invalid(error, f"{where}: ") from None


async def content_of(request: web.Request) -> bytes:
    with suppress(web.HTTPRequestEntityTooLarge):
        if (request.content_length or 0) <= limits.REQUEST_BYTES:
            content = _inflated(await _read(request), request.headers.get("Content-Encoding", "").lower())
            if len(content) <= limits.REQUEST_BYTES:
                return content
    raise Refusal("too_large", f"a request body may hold at most {limits.REQUEST_BYTES} bytes")


async def _read(request: web.Request) -> bytes:
    # Most bodies come with their head, and need no timer.
    if request.content.is_eof():
        return await request.read()
    try:
        return await asyncio.wait_for(request.read(), limits.BODY_SECONDS)
    except TimeoutError:
        raise Refusal("too_slow", f"a request body must come within {limits.BODY_SECONDS} seconds") from None


def _inflated(content: bytes, encoding: str) -> bytes:
    """Stops one byte past the limit."""
    if encoding in ("", "identity"):
        return content
    if encoding not in ("gzip", "deflate"):
        raise Refusal("invalid_request", "Content-Encoding must be gzip or deflate, or be left out")
    inflater = zlib.decompressobj(_GZIP_OR_DEFLATE)
    with suppress(zlib.error):
        inflated = inflater.decompress(content, limits.REQUEST_BYTES + 1)
        if len(inflated) > limits.REQUEST_BYTES or (inflater.eof and not inflater.unused_data):
            return inflated
    raise Refusal("invalid_request", f"the body is not one whole {encoding} stream, as Content-Encoding says")


def body_of(content: bytes, shape: Any) -> Any:
    if content.strip():
        # Editors on Windows put a byte order mark before the JSON that people then send with curl.
        return JSON.decode(content.removeprefix(codecs.BOM_UTF8), shape)
    if shape is Any:
        raise Refusal("invalid_request", "the body must be JSON, but it is empty")
    return JSON.decode(b"{}", shape)
