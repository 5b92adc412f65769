"""Communities, their members and their listings."""

from ...content import communities
from ...content.graph import Listing
from ...content.visibility import SEES_ALL
from ...feeds.renditions import Rendered
from ...protocol.discussion import Comment, Community, CommunityChange
from ...protocol.models import Name, Page, Paging, Post, PostPaging, User
from ...protocol.names import community_source
from .call import Call
from .relations import change
from .routes import Routes

routes = Routes()


@routes("GET", "/v1/communities", "read", shared=True)
async def list_communities(call: Call, query: Paging) -> Page[Community]:
    """The public communities, by name."""
    return await call.node.people.public_communities(query)


@routes("GET", "/v1/communities/{name}", "read", shared=True)
async def read_community(call: Call, name: Name) -> Community:
    """A community's title and rules, which anyone may read, also of a private one."""
    found = await call.node.database.read(communities.load, [name])
    if refusal := communities.refusal_at(name, found.get(name), SEES_ALL):
        raise refusal
    return found[name]


@routes("PUT", "/v1/communities/{name}", "post")
async def put_community(call: Call, name: Name, body: CommunityChange) -> Community:
    """Makes or changes a community. For the backend."""
    call.caller.require_backend("manage communities")
    return await call.node.writer.submit(communities.put, communities.CommunityUpdate(name, body))


@routes("GET", "/v1/communities/{name}/posts", "read", shared=True)
async def list_community_posts(call: Call, name: Name, query: PostPaging) -> Rendered[Page[Post]]:
    """A community's posts. `period` applies to `top`."""
    return await call.node.pages.listing(call.caller.viewer, community_source(name), query)


@routes("GET", "/v1/communities/{name}/comments", "read", shared=True)
async def list_community_comments(call: Call, name: Name, query: Paging) -> Rendered[Page[Comment]]:
    """The comments on all of a community's posts, newest first."""
    return await call.node.pages.comments_in(call.caller.viewer, name, query)


@routes("GET", "/v1/communities/{name}/members", "read")
async def list_members(call: Call, name: Name, query: Paging) -> Page[User]:
    """A community's members, latest first. For the backend."""
    call.caller.require_backend("list members")
    await read_community(call, name)
    return await call.node.people.unfiltered(Listing("member", community_source(name), inbound=True), query)


@routes("PUT", "/v1/communities/{name}/members/{user}", "follow")
async def add_member(call: Call, name: Name, user: Name) -> None:
    """Lets a user into a private community. For the backend."""
    call.caller.require_backend("manage communities")
    await change(call, "member", community_source(name), True, owner=user)


@routes("DELETE", "/v1/communities/{name}/members/{user}", "follow")
async def remove_member(call: Call, name: Name, user: Name) -> None:
    """Ends a membership, at once and on open sockets too. For the backend."""
    call.caller.require_backend("manage communities")
    await change(call, "member", community_source(name), False, owner=user)
