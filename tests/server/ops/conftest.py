import pytest


@pytest.fixture
async def operator(site):
    return site.client("olga", scope="ops")
