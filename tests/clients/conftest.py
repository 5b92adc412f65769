import pytest

from ..support.browser import chromium_page


@pytest.fixture
async def page():
    async with chromium_page() as page:
        yield page
