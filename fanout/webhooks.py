"""Signed calls to the host application, in the Standard Webhooks format."""

from datetime import UTC, datetime
from typing import Any

import aiohttp
import msgspec
import standardwebhooks

from ..protocol.errors import SetupError
from .responses import read_start

_TIMEOUT = aiohttp.ClientTimeout(total=10)
_MIN_SECRET_CHARS = 32
_MAX_ANSWER_BYTES = 64 * 1024


class WebhookFailed(Exception):
    """It may or may not have arrived. The message never holds the URL, which may be a secret."""


class Webhook:
    def __init__(self, url: str, secret: str | None) -> None:
        self._url = url
        try:
            if len((secret or "").removeprefix("whsec_")) < _MIN_SECRET_CHARS:
                raise ValueError
            self._signer = standardwebhooks.Webhook(secret or "")
        except (ValueError, standardwebhooks.webhooks.EmptyWebhookSecretError):
            raise SetupError(
                "a webhook needs FEEDLINE_WEBHOOK_SECRET, of 24 bytes or more in base64: "
                "try `openssl rand -base64 32`"
            ) from None

    async def send(self, message_id: str, kind: str, data: Any) -> bytes:
        """Returns the start of the answer. A retry has the same id, by which the receiver can tell."""
        now = datetime.now(UTC)
        body = msgspec.json.encode({"type": kind, "timestamp": now, "data": data})
        headers = {
            "Content-Type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body),
        }
        try:
            call = aiohttp.request(
                "POST", self._url, data=body, headers=headers, timeout=_TIMEOUT, allow_redirects=False
            )
            async with call as response:
                if not 200 <= response.status < 300:
                    raise WebhookFailed(f"it answered {response.status}")
                return await read_start(response, _MAX_ANSWER_BYTES)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise WebhookFailed(type(error).__name__) from None
