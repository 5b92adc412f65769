"""What a node's caches hold: how each kind of entry is loaded, and about how many bytes it takes."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection

from ..content import comment_rows, communities, graph, listings, post_rows, users
from ..content.listings import Newest
from ..content.pulled import pulled_sources
from ..content.visibility import CROWD, Viewer, load_viewers
from ..protocol.discussion import Comment, Community
from ..protocol.models import Author, Post
from ..protocol.names import interned

# The first five pages of a source.
_TOP_LENGTH = 101


class Home(NamedTuple):
    viewer: Viewer
    pulled: list[str]


def load_posts(connection: Connection, ids: list[int]) -> dict[int, Post | Literal[False]]:
    """False for one that does not exist. Authors are filled in when a post is shown."""
    found = {row.id: row.shown(Author(row.author)) for row in post_rows.load(connection, ids)}
    return {post: found.get(post, False) for post in ids}


def load_authors(connection: Connection, ids: list[str]) -> dict[str, Author]:
    return {user.id: users.as_author(user) for user in users.load(connection, ids).values()}


def load_tops(connection: Connection, sources: list[str]) -> dict[str, Newest]:
    return listings.tops(connection, sources, _TOP_LENGTH)


def load_latest(connection: Connection, sources: list[str]) -> dict[str, int]:
    """The id of each one's newest post, or 0."""
    return {source: max(top.ids, default=0) for source, top in listings.tops(connection, sources, 1).items()}


def load_followed(connection: Connection, ids: list[str]) -> dict[str, list[str]]:
    return {user: list(map(interned, graph.sources_of_home(connection, user))) for user in ids}


def load_comments(connection: Connection, ids: list[int]) -> dict[int, Comment | Literal[False]]:
    rows = comment_rows.load(connection, ids)
    found = {row.id: row.shown(Author(row.author) if row.author else None) for row in rows.values()}
    return {comment: found.get(comment, False) for comment in ids}


def load_communities(connection: Connection, names: list[str]) -> dict[str, Community | Literal[False]]:
    found = communities.load(connection, names)
    return {name: found.get(name, False) for name in names}


def load_page_viewers(connection: Connection, ids: list[str]) -> dict[str, Viewer]:
    viewers = load_viewers(connection, ids)
    return {user: viewers[user] for user in ids}


def load_homes(connection: Connection, ids: list[str]) -> dict[str, Home]:
    viewers = load_viewers(connection, ids, in_home=True)
    pulled = pulled_sources(connection, {user: viewers[user] for user in ids})
    return {user: Home(viewers[user], pulled[user]) for user in ids}


def _size_of(*texts: str | None) -> int:
    """Beyond ASCII, a character takes up to four bytes, and Python keeps the UTF-8 too."""
    return sum(len(text) * (1 if text.isascii() else 7) for text in texts if text)


def size_of_author(author: Author) -> int:
    return 500 + _size_of(author.id, author.name, author.avatar)


def size_of_comment(comment: Comment | Literal[False]) -> int:
    return 800 + _size_of(comment.body) + 80 * len(comment.path) if comment else 200


def size_of_community(community: Community | Literal[False]) -> int:
    return 1_000 + (_size_of(community.title, community.rules) if community else 0)


def size_of_post(post: Post | Literal[False]) -> int:
    if not post:
        return 200
    media = sum(200 + _size_of(each.url, each.alt) for each in post.media)
    tags = sum(60 + _size_of(tag) for tag in post.tags)
    return 1_000 + _size_of(post.title, post.body, post.url, post.foreign_id) + len(post.data) + media + tags


def size_of_viewer(viewer: Viewer) -> int:
    """A larger one is shared, and counted where it is kept."""
    return 300 + 300 * min(len(viewer.hidden), CROWD)


def size_of_home(home: Home) -> int:
    return size_of_viewer(home.viewer) + size_of_sources(home.pulled)


def size_of_sources(sources: list[str]) -> int:
    return 200 + 80 * len(sources)
