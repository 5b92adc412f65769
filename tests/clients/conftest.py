import pytest

from ..support.browser import WebApp, chromium


@pytest.fixture
async def open_window():
    async with chromium() as open_window:
        yield open_window


@pytest.fixture
async def page(open_window):
    return await open_window()


@pytest.fixture
def app(page):
    page.on("dialog", lambda dialog: dialog.accept())
    return WebApp(page)
