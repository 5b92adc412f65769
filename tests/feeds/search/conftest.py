import pytest
from feedline.fanout import indexing

from ...support.jobs import unschedule


@pytest.fixture
def by_hand(monkeypatch):
    """No node indexes: the test says when, with `indexed`."""
    unschedule(monkeypatch, "search")
    monkeypatch.setattr(indexing, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(indexing, "_MAX_REST_SECONDS", 0)


@pytest.fixture
async def site(by_hand, start_site):
    return await start_site(public=True)
