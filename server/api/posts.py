"""Posts, and the home timeline."""

from typing import Annotated

from msgspec import Meta

from ...content import post_rows, posts
from ...protocol.errors import Refusal
from ...protocol.models import NO_NUL, HomePage, NewPost, Post, PostChange, PostPaging
from .call import Call, Encoded
from .routes import Routes

routes = Routes()

Reference = Annotated[str, Meta(pattern=NO_NUL, description="An id, or `ext:` and a foreign id")]


def _actor(call: Call) -> posts.Actor:
    return posts.Actor(call.caller.require_user(), call.caller.is_moderator)


@routes("POST", "/v1/posts", "post", status=201)
async def create_post(call: Call, body: NewPost) -> Encoded[Post]:
    """Creates a post. A `foreign_id` that is already known updates that post, and answers 200."""
    if body.foreign_id is not None or body.created_at is not None:
        call.caller.require_backend("give a `foreign_id` or a `created_at`")
    creation = posts.Creation.checked(_actor(call), body, call.idempotency_mark(), call.node.clock())
    event = await call.node.writer.submit(posts.create, creation)
    return Encoded(event.data, 201 if event.type == "post.created" else 200)


@routes("GET", "/v1/posts/{id}", "read")
async def read_post(call: Call, id: Reference) -> Post:
    """Reads a post."""
    return await call.node.pages.post(call.caller.viewer, id)


@routes("PATCH", "/v1/posts/{id}", "post")
async def edit_post(call: Call, id: Reference, body: PostChange) -> Post:
    """Edits a post."""
    return await call.node.writer.submit(posts.edit, posts.Edit(_actor(call), id, post_rows.columns_of(body)))


@routes("DELETE", "/v1/posts/{id}", "post")
async def delete_post(call: Call, id: Reference) -> None:
    """Deletes a post, and takes its text out of the event log."""
    await call.node.writer.submit(posts.remove, posts.Deletion(_actor(call), id))


@routes("GET", "/v1/home", "read")
async def read_home(call: Call, query: PostPaging) -> HomePage:
    """The caller's own posts and those of the people they follow, newest first."""
    page = await call.node.pages.home(call.caller.require_user(), query)
    return HomePage(page.items, page.next, page.position, _stream_url(call))


def _stream_url(call: Call) -> str:
    if not call.request.host.isascii():
        raise Refusal("invalid_request", "the Host header must be ASCII")
    origin = call.node.settings.public_url or f"{call.request.scheme}://{call.request.host}"
    return "ws" + origin.removeprefix("http").rstrip("/") + "/v1/stream"
