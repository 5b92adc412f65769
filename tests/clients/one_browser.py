"""Fixtures by which a module's tests share one Chromium, which costs more to start than most of them to run.

Playwright is bound to an event loop, so the tests and their other fixtures must share that too. A module
imports `*`, and has `on_one_loop` in its `pytestmark`. This is no conftest, which would reach `python/` too.
"""

import inspect

import pytest
import pytest_asyncio
from pytest_aiohttp import plugin

from .. import conftest
from ..support.browser import WebApp, chromium, windows

__all__ = ["aiohttp_server", "app", "browser", "open_window", "page", "site", "stack", "start_site"]

on_one_loop = pytest.mark.asyncio(loop_scope="module")
loop_fixture = pytest_asyncio.fixture(loop_scope="module")


def _moved(fixture):
    """A copy, since pytest-asyncio notes the loop on the function itself."""
    function = inspect.unwrap(fixture)

    async def copy(**given):
        async for value in function(**given):
            yield value

    copy.__signature__ = inspect.signature(function)
    return loop_fixture(copy)


stack = _moved(conftest.stack)
start_site = _moved(conftest.start_site)
aiohttp_server = _moved(plugin.aiohttp_server)


@loop_fixture
async def site(start_site):
    return await start_site()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@loop_fixture
async def open_window(browser):
    async with windows(browser) as open_window:
        yield open_window


@loop_fixture
async def page(open_window):
    return await open_window()


@pytest.fixture
def app(page):
    page.on("dialog", lambda dialog: dialog.accept())
    return WebApp(page)
