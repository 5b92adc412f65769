"""A socket's votes that await their commit. Many share one, and their replies share one write."""

import asyncio
import logging
from collections import deque
from typing import Any

from ..protocol import messages
from ..protocol.discussion import Vote
from ..protocol.errors import Refusal
from ..protocol.messages import CommandId, Message
from .link import Link

logger = logging.getLogger(__name__)

_MAX_WAITING = 500


class Ballots:
    def __init__(self, link: Link[Any]) -> None:
        self._link = link
        self._waiting: deque[tuple[CommandId, asyncio.Future[Vote]]] = deque()
        self._answering = asyncio.create_task(self._answer(), name="answer votes")

    @property
    def done(self) -> bool:
        return self._answering.done()

    async def add(self, command_id: CommandId, vote: asyncio.Future[Vote]) -> None:
        self._waiting.append((command_id, vote))
        if len(self._waiting) >= _MAX_WAITING:
            await self.answered()

    async def answered(self) -> None:
        await self._answering

    async def _answer(self) -> None:
        waiting = self._waiting
        while waiting:
            await asyncio.wait([waiting[0][1]])
            replies: list[Message] = []
            while waiting and waiting[0][1].done():
                replies.append(_reply(*waiting.popleft()))
            self._link.send(*replies)


def _reply(command_id: CommandId, vote: asyncio.Future[Vote]) -> Message:
    if (error := vote.exception()) is None:
        return messages.vote_reply(command_id, vote.result())
    if not isinstance(error, Refusal):
        logger.error("a vote failed", exc_info=error)
        error = Refusal("internal", "internal error: the server's log has the cause")
    return messages.refusal(command_id, error)
