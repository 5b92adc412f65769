"""Which web pages may call this server. One list serves CORS and the WebSocket handshake."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from ...protocol.errors import Refusal

ANY = "*"

_DEFAULT_PORTS = {"http": 80, "https": 443}
PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Allow-Headers": (
        "Authorization, Cache-Control, Content-Encoding, Content-Type, "
        "Idempotency-Key, If-None-Match, Last-Event-ID"
    ),
    "Access-Control-Max-Age": "7200",
}


def origin_of(url: str) -> str:
    """As a browser writes it. Raises ValueError if there is none."""
    parts = urlsplit(url.strip())
    if not (parts.scheme and parts.hostname) or ANY in parts.netloc:
        raise ValueError(url)
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
    port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


class Origins:
    def __init__(self, allowed: Sequence[str], public_url: str | None) -> None:
        self._allowed = frozenset(allowed)
        self._own = public_url and origin_of(public_url)

    def headers_for(self, request: Mapping[str, str]) -> dict[str, str]:
        """What to add to the answer to a request with these headers. Refuses another site's page."""
        origin = request.get("Origin")
        if origin is None:
            return {}
        if ANY in self._allowed or origin in self._allowed:
            named = ANY if ANY in self._allowed else origin
            return {
                "Access-Control-Allow-Origin": named,
                "Access-Control-Expose-Headers": "ETag, Retry-After",
            }
        # The scheme is not compared, since a proxy may have ended TLS.
        if origin == self._own or origin.partition("://")[2] == request.get("Host"):
            return {}
        raise Refusal(
            "forbidden", f"pages at {origin[:100]!r} may not call this server: name it in --allow-origin"
        )
