"""Puts together a node's guard."""

import logging
from collections.abc import Sequence

from ..channels.streams import Streams
from ..sessions.access.guard import Guard
from ..sessions.access.standings import Standings
from ..sessions.access.tokens import Tokens
from ..store.database import Database
from ..store.writer import Writer
from .background import Background
from .membership import Membership
from .settings import Settings

logger = logging.getLogger(__name__)


async def open_guard(
    settings: Settings,
    secrets: Sequence[str],
    database: Database,
    writer: Writer,
    streams: Streams,
    membership: Membership,
) -> Guard:
    access = settings.access
    if access.jwks_url and not access.audience:
        logger.warning("without --audience, tokens that the provider signed for other applications work here")
    standings = Standings(database, writer, streams)
    await standings.open()
    return Guard(access, Tokens(secrets, access, public=settings.public), standings, membership.rates)


def start_guard(guard: Guard, background: Background) -> None:
    background.start("revocations", guard.standings.run)
    if guard.tokens.key_set:
        background.start("fetching keys", guard.tokens.key_set.run)
