"""The WebSocket opening handshake."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from websockets.exceptions import InvalidHandshake
from websockets.extensions.permessage_deflate import ServerPerMessageDeflateFactory
from websockets.headers import build_extension, parse_extension
from websockets.utils import accept_key

from ..protocol.codec import CODECS, JSON
from ..protocol.errors import Refusal
from .frames import SocketFormat, socket_format

_DEFLATE = ServerPerMessageDeflateFactory(server_no_context_takeover=True, client_no_context_takeover=True)
_KEY = re.compile(r"[A-Za-z0-9+/]{22}==")
# Answers are remembered by their offer. A browser's has about 50 characters.
_MAX_OFFER_CHARS = 2_000


def negotiate(request: Mapping[str, str]) -> tuple[dict[str, str], SocketFormat]:
    """The headers of the 101 response to these, and the format agreed on."""
    key = request.get("Sec-WebSocket-Key", "")
    if (
        request.get("Upgrade", "").lower() != "websocket"
        or "upgrade" not in request.get("Connection", "").lower()
    ):
        raise Refusal(
            "invalid_request", "this is a WebSocket route: a proxy must pass `Upgrade` and `Connection`"
        )
    if request.get("Sec-WebSocket-Version") != "13" or not _KEY.fullmatch(key):
        raise Refusal(
            "invalid_request", "the handshake needs Sec-WebSocket-Version 13 and a Sec-WebSocket-Key"
        )
    response = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept_key(key)}

    codec = JSON
    if offered := request.get("Sec-WebSocket-Protocol"):
        known = [CODECS[name] for name in map(str.strip, offered.split(",")) if name in CODECS]
        if not known:
            raise Refusal("invalid_request", f"the subprotocol must be {' or '.join(CODECS)}")
        codec = known[0]
        response["Sec-WebSocket-Protocol"] = codec.subprotocol

    window_bits = 0
    if agreed := _agree_on_deflate(request.get("Sec-WebSocket-Extensions", "")[:_MAX_OFFER_CHARS]):
        response["Sec-WebSocket-Extensions"], window_bits = agreed
    return response, socket_format(codec, window_bits)


@lru_cache(maxsize=16)
def _agree_on_deflate(header: str) -> tuple[str, int] | None:
    """An offer that cannot be met is declined, and the socket works without compression."""
    with suppress(InvalidHandshake):
        for name, parameters in parse_extension(header) if header else []:
            if name == _DEFLATE.name:
                with suppress(InvalidHandshake):
                    answer, extension = _DEFLATE.process_request_params(parameters, [])
                    return build_extension([(name, answer)]), extension.local_max_window_bits
    return None
