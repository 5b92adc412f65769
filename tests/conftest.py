import contextlib
import gc
import logging
import os
import time

import pytest
import uvloop
from feedline.server import collector
from feedline.server.api.app import make_app
from feedline.server.node import open_node
from feedline.server.settings import Settings

from .support import templates
from .support.postgres import private_postgres
from .support.redis import Redis
from .support.site import SECRET, Site, until


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests of faults mostly wait."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_finish():
    """As a node does. Otherwise every full collection walks all that has been imported."""
    gc.freeze()
    collector.tune()


def pytest_asyncio_loop_factories():
    return {"uvloop": uvloop.new_event_loop}


@pytest.fixture(scope="session")
def _postgres_server():
    with private_postgres() as server:
        yield server


@pytest.fixture
def postgres(_postgres_server):
    """Without earlier tests' databases, which autovacuum would keep visiting, and which are slow to delete
    once they have reached the disk."""
    _postgres_server.drop_databases()
    return _postgres_server


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    templates.migrate("--data-dir", folder := tmp_path_factory.mktemp("template"))
    return folder / "feedline.db"


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


# Two nodes on PostgreSQL and Redis cover nearly all that one node on PostgreSQL would.
@pytest.fixture(params=os.environ.get("TEST_DEPLOYMENTS", "sqlite cluster").split())
def deployment(request):
    """Each test that uses a site runs once for each. Parametrize `deployment` to choose others."""
    return request.param


@pytest.fixture
def backing(deployment, request):
    """The settings that name this test's own stores, which hold no content."""
    if deployment == "sqlite":
        return {}
    database = {"database": request.getfixturevalue("postgres").migrated_database()}
    # Deployments keep apart in one Redis, since each names its keys after its own database.
    return database | ({"redis": request.getfixturevalue("redis").url} if deployment == "cluster" else {})


@pytest.fixture
def backing_flags(backing):
    """The same, for a node that runs as a process."""
    return [part for name, value in backing.items() for part in (f"--{name}", value)]


@pytest.fixture(autouse=True)
def _no_snapshot_is_hot(monkeypatch):
    """On a busy machine builds are slow, and a page would be served from an old order by chance."""
    monkeypatch.setattr("feedline.feeds.snapshots._HOT_BELOW_SECONDS", 0)


@pytest.fixture
async def stack():
    async with contextlib.AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def start_site(aiohttp_server, backing, tmp_path, caplog, request):
    """Starts the deployment in this process, with any Settings. An error in its log fails the test."""
    template = None if backing else request.getfixturevalue("sqlite_template")
    async with contextlib.AsyncExitStack() as stack:

        async def start(clock=time.time, **settings):
            settings = Settings(data_dir=tmp_path / "data", secret=SECRET, **backing, **settings)
            if not settings.database:
                templates.copy_sqlite(template, settings.data_dir)
            urls, nodes = [], []
            for _ in range(2 if settings.redis else 1):
                nodes.append(await stack.enter_async_context(open_node(settings, clock=clock)))
                server = await aiohttp_server(make_app(nodes[-1]))
                stack.push_async_callback(server.close)
                urls.append(f"http://127.0.0.1:{server.port}")
            # The first probe is in the log, and has come by Redis if there is one.
            path = "redis" if settings.redis else "log"
            await until(lambda: all(node.probe.is_fresh and node.probe.path == path for node in nodes))
            # Another node's may have come first, while this one's was still being written.
            for node in nodes:
                await node.writer.idle()
            return Site(urls, stack, nodes)

        yield start
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


@pytest.fixture
async def site(start_site):
    return await start_site()
