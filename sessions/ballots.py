"""A socket's votes that await their commit. Many share one, and their replies share one write."""

import asyncio
import logging
from collections.abc import Awaitable
from itertools import takewhile
from typing import Any

from ..protocol import messages
from ..protocol.discussion import Vote
from ..protocol.errors import Refusal, internal_error
from ..protocol.messages import CommandId, Message
from .link import Link

logger = logging.getLogger(__name__)

_MAX_WAITING = 500


class Ballots:
    __slots__ = ("_link", "_waiting")

    def __init__(self, link: Link[Any]) -> None:
        self._link = link
        # Not a deque, which would cost an idle socket 600 bytes for having voted once.
        self._waiting: list[tuple[CommandId, asyncio.Future[Vote]]] = []

    def add(self, command_id: CommandId, vote: asyncio.Future[Vote]) -> Awaitable[None] | None:
        """Returns what to wait for, if there is no room for another."""
        self._waiting.append((command_id, vote))
        if len(self._waiting) == 1:
            vote.add_done_callback(self._answer)
        return self.answered() if len(self._waiting) >= _MAX_WAITING else None

    async def answered(self) -> None:
        while self._waiting:
            await asyncio.wait([self._waiting[-1][1]])

    def _answer(self, _: object) -> None:
        """Votes are committed in order, so those that are done come first."""
        replies = [_reply(*each) for each in takewhile(lambda each: each[1].done(), self._waiting)]
        del self._waiting[: len(replies)]
        self._link.send(*replies)
        if self._waiting:
            self._waiting[0][1].add_done_callback(self._answer)


def _reply(command_id: CommandId, vote: asyncio.Future[Vote]) -> Message:
    if (error := vote.exception()) is None:
        return messages.vote_reply(command_id, vote.result())
    if not isinstance(error, Refusal):
        logger.error("a vote failed", exc_info=error)
        error = internal_error()
    return messages.refusal(command_id, error)
