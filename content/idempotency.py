"""Idempotency-Key.

The key is kept on the event that its request logged, and a repeat is answered from that event. So a
key lasts as long as the log, and a deleted post leaves no stored reply behind.
"""

from collections.abc import Sequence
from functools import wraps
from hashlib import blake2b
from typing import Protocol, TypeVar

import orjson
from sqlalchemy import select

from ..protocol.errors import Refusal
from ..store.dialects import among
from ..store.log import EVENT_COLUMNS, Event, event_of
from ..store.tables import events
from ..store.transaction import RequestMark, Transaction
from ..store.writer import Rule

_EARLIER = select(*EVENT_COLUMNS, events.c.request_key, events.c.request_digest).where(
    events.c.request_key.is_not(None), among("keys", events.c.request_key)
)


class Marked(Protocol):
    @property
    def mark(self) -> RequestMark | None: ...


Request = TypeVar("Request", bound=Marked)


def mark_of(user: str, key: str, target: str, content: bytes) -> RequestMark:
    def digest(raw: bytes) -> str:
        return blake2b(raw, digest_size=16).hexdigest()

    return RequestMark(
        digest(orjson.dumps(user) + key.encode(errors="surrogateescape")),
        digest(orjson.dumps(target) + content),
    )


def once_per_key(rule: Rule[Request, Event]) -> Rule[Request, Event]:
    @wraps(rule)
    def once(transaction: Transaction, requests: list[Request]) -> Sequence[Event | Refusal]:
        keys = [request.mark.key for request in requests if request.mark]
        if not keys:
            return rule(transaction, requests)

        answered: dict[str, tuple[str, Event | Refusal]] = {
            row.request_key: (row.request_digest, event_of(row))
            for row in transaction.connection.execute(_EARLIER, {"keys": keys})
        }
        firsts: dict[str | int, int] = {}
        for place, request in enumerate(requests):
            if not request.mark or request.mark.key not in answered:
                firsts.setdefault(request.mark.key if request.mark else place, place)

        fresh = [requests[place] for place in firsts.values()]
        results = dict(zip(firsts.values(), rule(transaction, fresh), strict=True))
        for place, result in results.items():
            if mark := requests[place].mark:
                answered[mark.key] = mark.digest, result
        return [
            _answer(request.mark, *answered[request.mark.key]) if request.mark else results[place]
            for place, request in enumerate(requests)
        ]

    return once


def _answer(mark: RequestMark, digest: str, result: Event | Refusal) -> Event | Refusal:
    if mark.digest != digest:
        return Refusal("conflict", "this Idempotency-Key was already used for a different request")
    if isinstance(result, Event) and not result.data:
        return Refusal("gone", "what this Idempotency-Key created has since been deleted")
    return result
