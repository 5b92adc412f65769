"""What load balancers and monitors ask."""

import msgspec

from ...protocol.errors import Refusal
from ...protocol.models import DeliveryHealth, Health
from .call import Call, Encoded
from .routes import Routes

routes = Routes()


@routes("GET", "/healthz", None)
async def is_alive(call: Call) -> Health:
    """This process lives."""
    return Health()


@routes("GET", "/readyz", None)
async def is_ready(call: Call) -> Health:
    """This node should be sent traffic. An outage of Redis or the database, which all nodes share, is no
    reason to take one out."""
    if call.node.settings.role == "background":
        raise Refusal("unavailable", "this node does background work only")
    if call.node.console.intake.draining:
        raise Refusal("unavailable", "this node is draining")
    return Health()


@routes("GET", "/healthz/delivery", None)
async def is_delivering(call: Call) -> Encoded[DeliveryHealth]:
    """Whether an event was committed, relayed and delivered on this node lately, and by which path.
    If none was, the same body comes with status 503."""
    probe = call.node.probe
    expected = "redis" if call.node.settings.redis else "log"
    status = "failing" if not probe.is_fresh else "ok" if probe.path == expected else "degraded"
    # Until the first probe the age is infinite, which JSON writes as null.
    health = DeliveryHealth(status, probe.path, round(probe.age_seconds, 3))
    return Encoded(msgspec.json.encode(health), 200 if probe.is_fresh else 503)
