"""Behind a proxy that drops quiet connections."""

import asyncio

import pytest

from ..support.nginx import Nginx
from ..support.site import Site
from ..support.size import FULL_SIZE, may_take_long, sized

pytestmark = may_take_long


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_heartbeats_outlast_a_proxys_idle_limit(start_site, tmp_path, stack):
    limit_seconds, quiet_seconds = sized(2, 30), sized(3, 120)
    direct = await start_site(**sized({"heartbeat_seconds": 0.1}, {}))
    nginx, config = Nginx(tmp_path, [direct.url.rpartition(":")[2]]), tmp_path / "nginx.conf"
    limits = f"proxy_read_timeout {limit_seconds}s; proxy_send_timeout {limit_seconds}s;"
    config.write_text(config.read_text().replace("proxy_buffering off;", f"proxy_buffering off; {limits}"))
    site = Site([stack.enter_context(nginx).url], stack)

    socket, stream = await site.socket("ann"), await site.event_stream("ann", "home")
    await socket.subscribe("home")
    # Without a `hello` there are no heartbeats. At full size the node would close it before the proxy did.
    silent = await site.socket()
    await asyncio.sleep(quiet_seconds)
    assert FULL_SIZE or await silent.closed() == 1006

    post = await direct.client("ann").create_post("Still here")
    for inbox in socket, stream:
        assert [event["data"]["id"] for event in await inbox.take("home", 1)] == [post.id]
