"""A node that does not agree with its cluster is told so, and changes nothing."""

import pytest
from feedline.protocol.errors import SetupError
from feedline.server.node import open_node
from feedline.server.settings import Settings
from feedline.store.tables import head
from sqlalchemy import select

from ..support.processes import free_port
from ..support.redis import Redis
from ..support.site import SECRET


@pytest.fixture
def deployment():
    return "cluster"


async def test_a_node_that_differs_is_refused_with_the_cause(start_site, backing, tmp_path, monkeypatch):
    monkeypatch.setattr("feedline.server.membership._RENEW_SECONDS", 0.1)
    site = await start_site()
    monkeypatch.setattr("feedline.server.membership._PATIENCE_SECONDS", 0)
    with Redis(tmp_path) as other:
        for difference, cause in [
            ({"secret": SECRET + "!"}, "has a different FEEDLINE_SECRET"),
            ({"redis": None}, "runs with Redis"),
            ({"redis": other.url}, "uses a different Redis"),
            ({"redis": backing["redis"] + "/1"}, "uses a different Redis"),
            ({"redis": f"redis://127.0.0.1:{free_port()}"}, "this node's --redis fails"),
            ({"lanes": 8}, "runs with --lanes 4"),
        ]:
            settings = Settings(**{"secret": SECRET, "celebrity_threshold": 1} | backing | difference)
            with pytest.raises(SetupError, match=rf"the node .*\(process \d+\).*{cause}"):
                async with open_node(settings):
                    pass

    threshold = select(head.c.celebrity_threshold)
    assert await site.nodes[0].database.read(lambda connection: connection.scalar(threshold)) == 10_000


async def test_all_may_change_once_every_node_has_stopped(backing, monkeypatch):
    monkeypatch.setattr("feedline.server.membership._PATIENCE_SECONDS", 0)
    async with open_node(Settings(secret=SECRET, **backing)):
        pass
    async with open_node(Settings(secret=SECRET + "!", lanes=2, **backing)) as node:
        assert node.settings.lanes == 2
