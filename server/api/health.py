"""What load balancers ask."""

from ...protocol.models import Health
from .call import Call
from .routes import Routes

routes = Routes()


@routes("GET", "/healthz", None)
async def is_alive(call: Call) -> Health:
    """This process lives."""
    return Health()


@routes("GET", "/readyz", None)
async def is_ready(call: Call) -> Health:
    """This node should be sent traffic. It says nothing of the database, which all nodes share."""
    return Health()
