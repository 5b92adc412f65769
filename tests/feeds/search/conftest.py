import pytest
from feedline.fanout import indexing
from feedline.server.jobs import jobs_of


@pytest.fixture
def by_hand(monkeypatch):
    """No node indexes: the test says when, with `indexed`."""

    def others(*arguments):
        return [job for job in jobs_of(*arguments) if job.name != "search"]

    monkeypatch.setattr("feedline.server.node.jobs_of", others)
    monkeypatch.setattr(indexing, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(indexing, "_MAX_REST_SECONDS", 0)


@pytest.fixture
async def site(by_hand, start_site):
    return await start_site(public=True)
