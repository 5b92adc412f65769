import asyncio
from functools import partial

import pytest
from feedline.clients import BlockingClient, Client
from feedline.clients.blocking import BlockingPages

from ...support.gateway import Gateway


@pytest.fixture
def deployment():
    return "sqlite"


@pytest.fixture
async def gateway(site):
    async with Gateway(site.url) as gateway:
        yield gateway


class InThread:
    """A BlockingClient with Client's manners, so that one test serves both."""

    def __init__(self, client):
        self._client = client

    def as_user(self, user):
        return InThread(self._client.as_user(user))

    def __getattr__(self, name):
        return lambda *args, **kwargs: _Call(partial(getattr(self._client, name), *args, **kwargs))


class _Call:
    def __init__(self, call):
        self._call = call

    def __await__(self):
        def one():
            result = self._call()
            return result.page() if isinstance(result, BlockingPages) else result

        return asyncio.to_thread(one).__await__()

    async def __aiter__(self):
        for item in await asyncio.to_thread(lambda: list(self._call())):
            yield item


@pytest.fixture(params=["asyncio", "blocking"])
def connect(request, stack):
    def connect(*args, **options):
        if request.param == "blocking":
            return InThread(BlockingClient(*args, **options))
        stack.push_async_callback((client := Client(*args, **options)).close)
        return client

    return connect
