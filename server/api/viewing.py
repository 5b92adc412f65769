"""Views."""

from aiohttp import web

from ...content import viewing
from ...protocol.errors import Refusal
from ...protocol.models import Reference
from ...protocol.viewing import Ping, PingReceipt, ViewFigures, ViewsQuery
from ...sessions.access.addresses import network_of
from .call import Call
from .routes import Routes

routes = Routes()


@routes("POST", "/v1/posts/{id}/views", "read", status=202)
async def ping_view(call: Call, id: Reference, body: Ping) -> PingReceipt:
    """Tells of a view, or is a player's heartbeat. It is written within about a second."""
    post = await call.node.threads.post(call.caller.viewer, id)
    address = _address_of(call.request)
    return PingReceipt(call.node.pings.take(post, call.caller.user, address, body.seconds or 0))


@routes("GET", "/v1/posts/{id}/views", "read")
async def read_views(call: Call, id: Reference, query: ViewsQuery) -> ViewFigures:
    """A post's exact views by day, as of the last recount. For its author and the backend."""
    actor = call.caller.actor()
    post = await call.node.threads.post(actor.viewer, id)
    if not actor.moderator and post.author.id != actor.user:
        raise Refusal("forbidden", "only its author may read a post's daily views")
    return await call.node.database.read(viewing.figures, int(post.id), query.before)


def _address_of(request: web.Request) -> str:
    return network_of(request.remote or "")
