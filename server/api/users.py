"""Profiles, and the pages of one user."""

from ...content import erasure, users
from ...feeds.renditions import Rendered
from ...protocol.models import Name, Page, Paging, Post, PostPaging, ProfileChange, User
from ...protocol.names import user_source
from .call import Call
from .routes import Routes

routes = Routes()


@routes("GET", "/v1/users/{id}", "read")
async def read_user(call: Call, id: Name) -> User:
    """A profile. A user who never set one has a blank one."""
    return await call.node.database.read(users.read, call.caller.viewer, id)


@routes("PUT", "/v1/users/{id}", "profile")
async def update_user(call: Call, id: Name, body: ProfileChange) -> User:
    """Changes the caller's profile. The backend may change anyone's."""
    if id != call.caller.require_user():
        call.caller.require_backend("change another user's profile")
    return await call.node.writer.submit(
        users.update_profile, users.ProfileUpdate(call.caller.actor(), id, body)
    )


@routes("DELETE", "/v1/users/{id}", "profile")
async def erase_user(call: Call, id: Name) -> None:
    """Revokes a user's tokens, and erases their content, votes, follows and profile. For the backend."""
    call.caller.require_backend("erase a user")
    await call.node.guard.standings.revoke(id)
    await erasure.erase(call.node.writer, id)


@routes("GET", "/v1/users/{id}/posts", "read", shared=True)
async def list_user_posts(call: Call, id: Name, query: PostPaging) -> Rendered[Page[Post]]:
    """A user's posts. `period` applies to `top`."""
    return await call.node.pages.listing(call.caller.viewer, user_source(id), query)


@routes("GET", "/v1/users/{id}/followers", "read")
async def list_followers(call: Call, id: Name, query: Paging) -> Page[User]:
    """Those who follow a user, latest first."""
    return await call.node.people.follows_of(call.caller.viewer, id, query, inbound=True)


@routes("GET", "/v1/users/{id}/following", "read")
async def list_following(call: Call, id: Name, query: Paging) -> Page[User]:
    """Those whom a user follows, latest first."""
    return await call.node.people.follows_of(call.caller.viewer, id, query, inbound=False)
