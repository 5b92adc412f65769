"""Edit history, rollback, and what waits for the publish gate."""

from ...content import comments, posts
from ...protocol.discussion import Comment
from ...protocol.editing import CommentRevision, PostRevision, Rollback
from ...protocol.models import Page, Paging, Post, Reference
from .call import Call
from .routes import Routes

routes = Routes()


@routes("GET", "/v1/posts/{id}/revisions", "read")
async def list_post_revisions(call: Call, id: Reference, query: Paging) -> Page[PostRevision]:
    """A post's earlier versions, latest first."""
    return await call.node.history.page(call.caller.viewer, "post", id, query)


@routes("POST", "/v1/posts/{id}/rollback", "post")
async def roll_back_post(call: Call, id: Reference, body: Rollback) -> Post:
    """Edits a post back to an earlier version."""
    author = call.author()
    columns = await call.node.history.columns(author.viewer, "post", id, body.revision)
    return await call.node.writer.submit(posts.edit, posts.Edit(author, id, columns))


@routes("GET", "/v1/comments/{id}/revisions", "read")
async def list_comment_revisions(call: Call, id: Reference, query: Paging) -> Page[CommentRevision]:
    """A comment's earlier versions, latest first."""
    return await call.node.history.page(call.caller.viewer, "comment", id, query)


@routes("POST", "/v1/comments/{id}/rollback", "comment")
async def roll_back_comment(call: Call, id: Reference, body: Rollback) -> Comment:
    """Edits a comment back to an earlier version."""
    author = call.author()
    columns = await call.node.history.columns(author.viewer, "comment", id, body.revision)
    return await call.node.writer.submit(comments.edit, comments.Edit(author, id, columns["body"]))


@routes("GET", "/v1/held/posts", "read")
async def list_held_posts(call: Call, query: Paging) -> Page[Post]:
    """The caller's held posts, newest first. The backend gets everyone's."""
    return await call.node.pages.held_posts(call.caller.actor().viewer, query)


@routes("GET", "/v1/held/comments", "read")
async def list_held_comments(call: Call, query: Paging) -> Page[Comment]:
    """The caller's held comments, newest first. The backend gets everyone's."""
    return await call.node.pages.held_comments(call.caller.actor().viewer, query)
