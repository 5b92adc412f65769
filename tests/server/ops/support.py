import json
from urllib.parse import quote

import pytest
from websockets.exceptions import InvalidStatus

from ...support.requests import send
from ...support.site import until
from ...support.sockets import Socket


def connections_of(user):
    return f"/v1/ops/users/{quote(user, safe='')}/connections"


async def stats_where(operator, condition):
    async def look():
        stats = await operator.request("GET", "/v1/ops/stats")
        return condition(stats) and stats

    return await until(look)


async def readiness(url):
    return (await send(url, "GET", "/readyz")).status


async def turned_away(url):
    """Why a new socket is refused."""
    with pytest.raises(InvalidStatus) as caught:
        await Socket.open(url)
    response = caught.value.response
    assert response.status_code == 503 and 1 <= int(response.headers["Retry-After"]) <= 5
    return json.loads(response.body)["error"]["message"]


def log_of(node):
    """Every line but the announcement must be JSON."""
    return [json.loads(line) for line in node.output().splitlines() if not line.startswith("Feedline is")]
