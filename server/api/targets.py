"""A request's target, which is its path and query. A few make up most requests, so each is read only once."""

import re
from collections.abc import Hashable
from typing import TypeVar
from urllib.parse import unquote

from aiohttp import web
from aiohttp.web_urldispatcher import MatchInfoError

from ...protocol.codec import invalid
from ...protocol.errors import Refusal

T = TypeVar("T")

_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
# Far more than any route has.
_MAX_SEGMENTS = 32
_MAX_KNOWN, _MAX_KNOWN_CHARS = 200, 200


class Known(dict[Hashable, T]):
    """What has been worked out for recent short targets."""

    def keep(self, key: Hashable, target: str, value: T) -> T:
        if len(target) <= _MAX_KNOWN_CHARS:
            if len(self) >= _MAX_KNOWN:
                self.clear()
            self[key] = value
        return value


def hasten(router: web.UrlDispatcher) -> None:
    resolve, known = router.resolve, Known[web.UrlMappingMatchInfo]()

    async def resolve_once(request: web.Request) -> web.UrlMappingMatchInfo:
        path = request.rel_url.raw_path
        if (match := known.get(key := (request.method, path))) is not None:
            return web.UrlMappingMatchInfo(match, match.route)
        # The router copies the path for each of its segments. With a line as long as a URL may be, that
        # takes seconds, and it comes before any middleware.
        if path.count("/") > _MAX_SEGMENTS:
            return MatchInfoError(web.HTTPNotFound())
        match = await resolve(request)
        return match if match.http_exception else known.keep(key, path, match)

    router.resolve = resolve_once


def check_escapes(target: str) -> None:
    """aiohttp lets bad escapes through, and then `%ff` and `%fe` would name one user."""
    if "%" in target:
        if _STRAY_PERCENT.search(target):
            raise Refusal("invalid_request", "the URL has a `%` that begins no escape: write it as `%25`")
        try:
            unquote(target, errors="strict")
        except UnicodeError as error:
            raise invalid(error, "the URL: ") from None


def query_of(request: web.Request) -> dict[str, str]:
    query: dict[str, str] = {}
    for name, value in request.query.items():
        if name in query:
            raise Refusal("invalid_request", f"the query may give {name[:60]!r} only once")
        query[name] = value
    return query
