"""What a page has found to be hidden from its reader, so that its next query can pass over the like.

This only saves work: the rule of visibility is still applied to all that a query gives.
"""

from typing import Any

from sqlalchemy import ColumnElement, literal_column, select

from ..store.dialects import among
from ..store.tables import comments, posts


class Skips:
    def __init__(self) -> None:
        self.authors: set[str] = set()
        self.communities: set[str] = set()
        # Those whose comments are hidden with them.
        self.posts: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self.authors or self.communities or self.posts)

    def parameters(self) -> dict[str, Any]:
        return {f"skipped_{name}": list(values) for name, values in vars(self).items()} if self else {}


def keeps_post(post: ColumnElement[int]) -> ColumnElement[bool]:
    """A subquery, since a join would leave the database free to begin with all the posts."""
    p = posts.c
    kept = select(p.id).where(
        p.id == post,
        p.status == literal_column("'live'"),
        ~among("skipped_authors", p.author),
        p.community.is_(None) | ~among("skipped_communities", p.community),
    )
    return kept.correlate_except(posts).scalar_subquery().is_not(None)


KEEPS_COMMENT = (
    ~among("skipped_posts", comments.c.post),
    ~among("skipped_authors", comments.c.author),
    keeps_post(comments.c.post),
)
