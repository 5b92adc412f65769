"""A copy of a database, such as one for staging, beside the original."""

import shutil

from feedline.server.api.app import make_app
from feedline.server.node import open_node
from feedline.server.settings import Settings

from ..support.site import SECRET, Site, until
from ..support.sockets import summary


async def test_a_copy_under_another_database_number_of_one_redis_shares_no_channel(
    redis, tmp_path, stack, aiohttp_server
):
    async with open_node(Settings(data_dir=tmp_path / "1", secret=SECRET)):
        pass
    shutil.copytree(tmp_path / "1", tmp_path / "2")

    sites = {}
    for number in "12":
        url = f"redis://127.0.0.1:{redis.port}/{number}"
        node = await stack.enter_async_context(
            open_node(Settings(data_dir=tmp_path / number, secret=SECRET, redis=url))
        )
        server = await aiohttp_server(make_app(node))
        stack.push_async_callback(server.close)
        site = Site([f"http://127.0.0.1:{server.port}"], stack)
        sites[number] = site, await site.socket("bob")
        await sites[number][1].subscribe("user:copied")
        await until(lambda node=node: node.probe.is_fresh and node.probe.path == "redis")

    assert len(redis.ask("PUBSUB", "SHARDCHANNELS", "*:user:copied")) == 2
    for number, (site, socket) in sites.items():
        await site.client("copied").create_post(number)
        assert summary(await socket.take("user:copied", 1)) == [number]
