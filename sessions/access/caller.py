"""What a token's holder may do."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

from ...content.items import Actor
from ...content.visibility import MODERATOR
from ...protocol.claims import Ability, Claims, words
from ...protocol.errors import Refusal
from ...protocol.names import Channel


class Grants(NamedTuple):
    scopes: frozenset[str]
    # None if the token does not narrow them.
    abilities: frozenset[str] | None
    channels: tuple[str, ...]


@lru_cache(maxsize=1_024)
def _shared(grants: Grants) -> Grants:
    """Most tokens of a site grant the same, and a copy for each socket would be a third of its memory."""
    return grants


class Caller(NamedTuple):
    # None if signed out.
    user: str | None
    grants: Grants
    expires_at: float = math.inf
    # The token's `sub` and `iat`. Without the latter, it is older than any revocation.
    holder: str | None = None
    issued_at: float = 0
    # Whether this is the backend, acting for `user`.
    delegated: bool = False

    @classmethod
    def of(cls, claims: Claims) -> Self:
        abilities = None if claims.can is None else frozenset(words(claims.can))
        grants = Grants(frozenset(words(claims.scope)), abilities, tuple(claims.channels))
        return cls(claims.sub, _shared(grants), claims.exp, claims.sub, claims.iat or 0)

    @property
    def is_backend(self) -> bool:
        return "backend" in self.grants.scopes

    @property
    def is_moderator(self) -> bool:
        return self.is_backend and not self.delegated

    @property
    def viewer(self) -> str | None:
        """Whose blocks and memberships apply. Nobody can hide from the backend by blocking its name."""
        return MODERATOR if self.is_moderator else self.user

    def actor(self) -> Actor:
        return Actor(self.require_user(), self.is_moderator, agent=self.holder if self.delegated else None)

    def acting_as(self, user: str | None) -> Self:
        if user is None:
            return self
        self.require_backend("act for another user")
        return self._replace(user=user, delegated=True)

    def require_user(self) -> str:
        if self.user is None:
            raise Refusal("unauthorized", "this needs a token")
        return self.user

    def require(self, ability: Ability) -> None:
        if self.grants.abilities is not None and ability not in self.grants.abilities:
            self.require_user()
            raise Refusal("forbidden", f"the token's `can` claim does not include `{ability}`")

    def require_backend(self, action: str) -> None:
        if not self.is_backend:
            self.require_user()
            raise Refusal("forbidden", f"only a token with the `backend` scope may {action}")

    def require_ops(self) -> None:
        if "ops" not in self.grants.scopes:
            self.require_user()
            raise Refusal("forbidden", "this needs a token with the `ops` scope")

    def require_channel(self, channel: Channel) -> None:
        self.require("read")
        channel = channel.subject
        if channel.kind in ("home", "notifications"):
            self.require_user()
        elif channel.kind == "all":
            self.require_backend("subscribe to `all`")
        elif channel.kind == "ops":
            self.require_ops()
        elif channel.kind == "app" and not self.is_backend:
            self.require_user()
            if not any(_matches(pattern, channel.name) for pattern in self.grants.channels):
                raise Refusal("forbidden", f"the token's `channels` claim does not include {channel.name!r}")


SIGNED_OUT = Caller(None, Grants(frozenset(), frozenset({"read"}), ()))


def _matches(pattern: str, name: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern
