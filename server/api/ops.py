"""The dashboard's figures and controls. Each covers the whole cluster, from any node."""

import logging

from msgspec import Struct

from ...protocol.models import Name
from ..ops.console import Console
from ..ops.inspection import Disconnect, FindUser
from ..ops.models import Connections, History, Stats, Survey, Threshold
from .call import Call
from .routes import Routes

logger = logging.getLogger(__name__)

routes = Routes()


class DisconnectQuery(Struct, frozen=True):
    reconnect: bool = False


def _console(call: Call) -> Console:
    call.caller.require_ops()
    return call.node.console


def _record(call: Call, action: str, **details: object) -> None:
    logger.info(action, extra={"operator": call.caller.user, **details})


@routes("GET", "/v1/ops/stats", "token")
async def read_stats(call: Call) -> Stats:
    """The nodes and their figures. Those of other nodes are up to a second old."""
    return await _console(call).stats()


@routes("GET", "/v1/ops/history", "token")
async def read_history(call: Call) -> History:
    """The cluster's figures for each second of the last five minutes, or since this node started."""
    return History(list(_console(call).history))


@routes("GET", "/v1/ops/survey", "token")
async def take_survey(call: Call) -> Survey:
    """The hottest channels, and the readers that are not keeping up."""
    return await _console(call).survey()


@routes("GET", "/v1/ops/users/{id}/connections", "token")
async def find_connections(call: Call, id: Name) -> Connections:
    """A user's connections, with their subscriptions and lag."""
    return await _console(call).connections(FindUser(id))


@routes("DELETE", "/v1/ops/users/{id}/connections", "token")
async def disconnect_user(call: Call, id: Name, query: DisconnectQuery) -> Connections:
    """Closes a user's connections and lists them. The clients are told to stop, or else to `reconnect`."""
    closed = await _console(call).connections(Disconnect(id, query.reconnect))
    _record(call, "disconnected a user", user=id, connections=closed.count)
    return closed


@routes("PUT", "/v1/ops/celebrity-threshold", "token")
async def set_celebrity_threshold(call: Call, body: Threshold) -> Threshold:
    """From this many followers, an author's posts go out once. It applies from each author's next post."""
    await _console(call).set_threshold(body.followers)
    _record(call, "moved the celebrity threshold", followers=body.followers)
    return body


@routes("PUT", "/v1/ops/nodes/{id}/drain", "token")
async def drain_node(call: Call, id: Name) -> None:
    """Takes a node out of service, with all workers on its port, until this is undone or it restarts."""
    await _console(call).order_drain(id, wanted=True)
    _record(call, "ordered a drain", node=id)


@routes("DELETE", "/v1/ops/nodes/{id}/drain", "token")
async def resume_node(call: Call, id: Name) -> None:
    """Puts a drained node back in service."""
    await _console(call).order_drain(id, wanted=False)
    _record(call, "called off a drain", node=id)
