"""All that stands between a request or a command and the rest of the node."""

from dataclasses import dataclass

from .caller import Caller
from .rates import Rates
from .settings import AccessSettings
from .standings import Standings
from .tokens import Tokens


@dataclass(frozen=True)
class Guard:
    settings: AccessSettings
    tokens: Tokens
    standings: Standings
    rates: Rates

    async def caller(
        self, token: str | None, acting_as: str | None = None, *, remember: bool = False
    ) -> Caller:
        """`remember` is for HTTP, which shows the same token with every request."""
        caller = (await self.tokens.caller(token, remember=remember)).acting_as(acting_as)
        await self.standings.check(caller)
        return caller
