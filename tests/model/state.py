"""What a site holds at one moment, and who may see which of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

BACKEND = "backend"


class Event(NamedTuple):
    type: str
    data: object = None
    # None for what is not content.
    author: str | None = None
    # The item whose text this is. It is not replayed while that item is deleted or removed.
    item: str | None = None
    # For a message, its channel. For a refresh, the (viewer, channel) pairs that must get it.
    to: object = ()
    # The post that it is about or under, with that post's author and community.
    post: str | None = None
    host: str | None = None
    community: str | None = None


def about(kind, post, comment=None):
    """The event of a post, or of a comment on it, that carries its text."""
    item, host = comment or post, post["author"]["id"]
    return Event(kind, item, item["author"]["id"], item["id"], (), post["id"], host, post["community"])


@dataclass
class State:
    # Pairs of (owner, target).
    follows: set = field(default_factory=set)
    blocks: set = field(default_factory=set)
    mutes: set = field(default_factory=set)
    # Pairs of (user, community).
    followed_communities: set = field(default_factory=set)
    members: set = field(default_factory=set)
    private: set = field(default_factory=set)
    names: dict = field(default_factory=dict)
    posts: dict = field(default_factory=dict)
    # A deleted one stays, with the status `deleted`.
    comments: dict = field(default_factory=dict)
    # By (item, voter).
    votes: dict = field(default_factory=dict)

    def blocked(self, one, other):
        return (one, other) in self.blocks or (other, one) in self.blocks

    def hides(self, viewer, channel, event):
        muted = channel == "home" and (viewer, event.author) in self.mutes
        return muted or self.blocked(viewer, event.author) or self.blocked(viewer, event.host)

    def shuts_out(self, viewer, community):
        return community in self.private and viewer != BACKEND and (viewer, community) not in self.members

    def is_live(self, item):
        if comment := self.comments.get(item):
            return comment["status"] == "live" and self.is_live(comment["post_id"])
        return item in self.posts and self.posts[item]["status"] == "live"

    def withholds(self, viewer, channel, event):
        gone = event.item is not None and not self.is_live(event.item)
        return gone or self.hides(viewer, channel, event) or self.shuts_out(viewer, event.community)

    def creation(self, item):
        if comment := self.comments.get(item):
            return about("comment.created", self.posts[comment["post_id"]], comment)
        return about("post.created", self.posts[item])

    def shows(self, viewer, item):
        return not self.withholds(viewer, None, self.creation(item))

    def post_at(self, reference):
        return next(post for post in self.posts.values() if f"ext:{post['foreign_id']}" == reference)

    def comments_on(self, post):
        return [comment for comment in self.comments.values() if comment["post_id"] == post]

    def refuses(self, viewer, channel):
        """The code with which a subscription that resumes is refused, if it is."""
        kind, _, key = channel.partition(":")
        if kind == "user" and self.blocked(viewer, key):
            return "blocked"
        if kind in ("community", "comments") and self.shuts_out(viewer, key):
            return "forbidden"
        if kind in ("thread", "counts"):
            event = about("counts", self.post_at(key))._replace(item=None)
            return "not_found" if self.withholds(viewer, channel, event) else None
        return None

    def tally(self, item):
        """Ups, downs and comments: all of a post's live ones, or a comment's live replies."""
        values = [value for (on, _), value in self.votes.items() if on == item]
        under = [c for c in self.comments.values() if item in (c["post_id"], c["parent_id"])]
        return values.count(1), values.count(-1), sum(comment["status"] == "live" for comment in under)

    def row(self, item):
        stored = self.posts.get(item) or self.comments[item]
        return item, stored["body"], self.names.get(stored["author"]["id"]), self.tally(item)

    def tree(self, viewer, post, parent=None):
        """Newest first, as (row, replies). A blank's row is its id."""
        trees = []
        for item in sorted((c["id"] for c in self.comments_on(post) if c["parent_id"] == parent), key=int):
            replies, shown = self.tree(viewer, post, item), self.shows(viewer, item)
            if shown or replies:
                trees.insert(0, (self.row(item) if shown else item, replies))
        return trees


def tally_of(counts):
    assert counts["score"] == counts["ups"] - counts["downs"]
    return counts["ups"], counts["downs"], counts["comments"]


def row_of(item):
    return item["id"], item["body"], item["author"]["name"], tally_of(item["counts"])


def tree_of(trees):
    return [(tree["id"] if tree["deleted"] else row_of(tree), tree_of(tree["replies"])) for tree in trees]
