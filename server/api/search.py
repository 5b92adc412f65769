"""Search."""

from ...protocol.models import Page, Post
from ...protocol.search import DuplicatesQuery, SearchBody, SearchQuery
from .call import Call
from .routes import Routes

routes = Routes()


@routes("GET", "/v1/search", "read")
async def search(call: Call, query: SearchQuery) -> Page[Post]:
    """Finds posts by their titles, bodies, tags and answers, the best first."""
    return await call.node.search.posts(_charged_viewer(call), query)


@routes("POST", "/v1/search", "read", only_reads=True)
async def search_by_body(call: Call, body: SearchBody) -> Page[Post]:
    """The same search, for a text that is too long for a proxy's limit on URLs."""
    return await call.node.search.posts(_charged_viewer(call), body)


@routes("GET", "/v1/search/duplicates", "read")
async def find_duplicates(call: Call, query: DuplicatesQuery) -> Page[Post]:
    """Posts with a title like one that is being typed. Its last word may be incomplete."""
    return await call.node.search.duplicates(_charged_viewer(call), query)


def _charged_viewer(call: Call) -> str | None:
    """A search is the dearest read, and the only one with a rate limit."""
    call.node.guard.rates.spend("search", call.caller, call.request.remote)
    return call.caller.viewer
