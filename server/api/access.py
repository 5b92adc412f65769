"""Revocation and suspension."""

from ...content import standings
from ...protocol.claims import Suspension
from ...protocol.models import Name
from .call import Call
from .routes import Routes

routes = Routes()


@routes("DELETE", "/v1/users/{id}/tokens", "profile")
async def revoke_tokens(call: Call, id: Name) -> None:
    """Revokes all of a user's tokens so far, and closes their streams. For the backend. It answers within
    about a second, once every node refuses them and a newly signed token will work."""
    call.caller.require_backend("revoke tokens")
    await call.node.guard.standings.revoke(id)


@routes("GET", "/v1/users/{id}/suspension", "read")
async def read_suspension(call: Call, id: Name) -> Suspension:
    """Whether a user is suspended. For the backend."""
    call.caller.require_backend("read a suspension")
    return Suspension((await call.node.database.read(standings.load, [id]))[id].suspended)


@routes("PUT", "/v1/users/{id}/suspension", "profile")
async def suspend_user(call: Call, id: Name) -> None:
    """Refuses all of a user's tokens, old and new, and closes their streams. For the backend."""
    call.caller.require_backend("suspend a user")
    await call.node.guard.standings.suspend(id, suspended=True)


@routes("DELETE", "/v1/users/{id}/suspension", "profile")
async def lift_suspension(call: Call, id: Name) -> None:
    """Lets a suspended user in again. For the backend."""
    call.caller.require_backend("lift a suspension")
    await call.node.guard.standings.suspend(id, suspended=False)
