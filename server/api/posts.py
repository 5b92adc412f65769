"""Posts, and the home timeline."""

from ...content import items, post_rows, posts, traces
from ...feeds.renditions import Rendered
from ...protocol.models import (
    HomePage,
    HomePaging,
    Name,
    NewPost,
    Page,
    Post,
    PostChange,
    PostPaging,
    Reference,
    StatusChange,
)
from ...protocol.names import tag_source
from .call import Call, Encoded
from .routes import Routes

routes = Routes()


@routes("POST", "/v1/posts", "post", status=201)
async def create_post(call: Call, body: NewPost) -> Encoded[Post]:
    """Creates a post. A `foreign_id` that is already known updates that post, and answers 200."""
    creation = posts.Creation.checked(call.author(), body, call.origin(body.foreign_id, body.created_at))
    event = await call.node.writer.submit(posts.create, creation)
    return Encoded(event.data, 201 if event.type in ("post.created", "item.held") else 200)


@routes("GET", "/v1/posts/{id}", "read", shared=True)
async def read_post(call: Call, id: Reference) -> Post:
    """Reads a post."""
    return await call.node.threads.post(call.caller.viewer, id)


@routes("PATCH", "/v1/posts/{id}", "post")
async def edit_post(call: Call, id: Reference, body: PostChange) -> Post:
    """Edits a post."""
    return await call.node.writer.submit(
        posts.edit, posts.Edit(call.author(), id, post_rows.columns_of(body))
    )


@routes("DELETE", "/v1/posts/{id}", "post")
async def delete_post(call: Call, id: Reference) -> None:
    """Deletes a post with its comments and votes, and takes their text out of the event log."""
    left = await call.node.writer.submit(posts.remove, items.Deletion(call.caller.actor(), id))
    await traces.finish(call.node.writer, left)


@routes("PUT", "/v1/posts/{id}/status", "post")
async def moderate_post(call: Call, id: Reference, body: StatusChange) -> Post:
    """Removes, holds or restores a post. For the backend."""
    return await call.node.writer.submit(posts.moderate, call.ruling(id, body))


@routes("GET", "/v1/tags/{name}/posts", "read", shared=True)
async def list_tagged_posts(call: Call, name: Name, query: PostPaging) -> Rendered[Page[Post]]:
    """The posts with a tag, in any case. `period` applies to `top`."""
    return await call.node.pages.listing(call.caller.viewer, tag_source(name), query)


@routes("GET", "/v1/home", "read")
async def read_home(call: Call, query: HomePaging) -> HomePage:
    """The caller's own posts and those of the people, communities and tags that they follow, each once."""
    page = await call.node.pages.home(call.caller.require_user(), query)
    return HomePage(page.items, page.next, page.position, _stream_url(call))


def _stream_url(call: Call) -> str:
    return "ws" + call.site_url().removeprefix("http") + "/v1/stream"
