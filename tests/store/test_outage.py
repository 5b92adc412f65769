import asyncio

import pytest

from ..support.requests import send


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_postgres_down_gives_503_and_then_recovers(site, postgres):
    ann, socket = site.client("ann"), await site.socket("ann")
    await socket.subscribe("home")
    await ann.create_post("before")
    await asyncio.gather(*(ann.home() for _ in range(8)))

    postgres.stop()
    try:
        # Bob has no page in the node's memory.
        for method, path in [("GET", "/v1/home"), ("POST", "/v1/posts")] * 2:
            answer = await send(site.url, method, path, '{"body": "lost"}', site.client("bob").token)
            assert (answer.status, answer.json["error"]["code"]) == (503, "unavailable")
            assert answer.headers["Retry-After"]
        assert (await send(site.url, "GET", "/healthz")).status == 200
    finally:
        postgres.start()

    await ann.create_post("after")
    for page in await asyncio.gather(*(ann.home() for _ in range(8))):
        assert [post.body for post in page.items] == ["after", "before"]
    assert [event["data"]["body"] for event in await socket.take("home", 2)] == ["before", "after"]
