"""Comments, and their trees."""

from ...content import comments, items, traces
from ...feeds.renditions import Rendered
from ...protocol.discussion import Comment, CommentChange, CommentTree, NewComment, TreePaging
from ...protocol.models import Page, Reference, StatusChange
from .call import Call, Encoded
from .routes import Routes

routes = Routes()


@routes("POST", "/v1/posts/{id}/comments", "comment", status=201)
async def create_comment(call: Call, id: Reference, body: NewComment) -> Encoded[Comment]:
    """Comments on a post, or replies to a comment. A known `foreign_id` updates that one, and answers 200."""
    origin = call.origin(body.foreign_id, body.created_at)
    creation = comments.Creation(call.author(), id, body.parent_id, comments.checked_body(body.body), origin)
    event = await call.node.writer.submit(comments.create, creation)
    return Encoded(event.data, 201 if event.type in ("comment.created", "item.held") else 200)


@routes("GET", "/v1/posts/{id}/comments", "read", shared=True)
async def list_comments(call: Call, id: Reference, query: TreePaging) -> Rendered[Page[CommentTree]]:
    """A page of comment trees. Its `next`, and each `more.after` in it, go in `?after=`."""
    return await call.node.threads.page(call.caller.viewer, id, query)


@routes("GET", "/v1/comments/{id}", "read")
async def read_comment(call: Call, id: Reference) -> Comment:
    """Reads a comment."""
    return await call.node.threads.comment(call.caller.viewer, id)


@routes("PATCH", "/v1/comments/{id}", "comment")
async def edit_comment(call: Call, id: Reference, body: CommentChange) -> Comment:
    """Edits a comment."""
    edit = comments.Edit(call.author(), id, comments.checked_body(body.body))
    return await call.node.writer.submit(comments.edit, edit)


@routes("DELETE", "/v1/comments/{id}", "comment")
async def delete_comment(call: Call, id: Reference) -> None:
    """Deletes a comment. A blank keeps its place for as long as it has replies."""
    left = await call.node.writer.submit(comments.remove, items.Deletion(call.caller.actor(), id))
    await traces.finish(call.node.writer, left)


@routes("PUT", "/v1/comments/{id}/status", "comment")
async def moderate_comment(call: Call, id: Reference, body: StatusChange) -> Comment:
    """Removes, holds or restores a comment. For the backend."""
    return await call.node.writer.submit(comments.moderate, call.ruling(id, body))
