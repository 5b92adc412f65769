"""The host application's own messages, on `app:` channels."""

from typing import NamedTuple

from ..store.log import Event
from ..store.transaction import RequestMark, Transaction
from .idempotency import once_per_key


class Publication(NamedTuple):
    channel: str
    data: bytes
    mark: RequestMark | None


@once_per_key
def publish(transaction: Transaction, publications: list[Publication]) -> list[Event]:
    return [transaction.log("message", [channel], data, mark=mark) for channel, data, mark in publications]
