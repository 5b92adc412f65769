"""What a site holds at one moment, and who may see which of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

BACKEND = "backend"
# The profile of someone who has set none.
BLANK = None, None


class Skip(Exception):
    """The action has nothing to act on, or another action of this round has claimed it."""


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
    # The tags that a post's event goes to. For an edit: those that it had, and any newly accepted answer.
    tags: frozenset = frozenset()
    had: frozenset | None = None
    accepts: str | None = None
    # For a change of profile: how often its user had been erased. It is not replayed after the next time.
    life: int = 0
    # How often its item's text had been retracted. It is not replayed after the next time.
    retractions: int = 0


class Picture(NamedTuple):
    width: int
    # None once it is deleted.
    owner: str | None


def urls_in(content):
    """Posts have their images in `media`, and comments in their text."""
    words = content["body"].split()
    return [*(each["url"] for each in content.get("media", ())), *(word for word in words if "://" in word)]


def tags_of(item):
    return frozenset(map(str.lower, item.get("tags", ())))


def about(kind, post, comment=None):
    """The event of a post, or of a comment on it, that carries its text."""
    item, host = comment or post, post["author"]["id"]
    place = post["id"], host, post["community"], tags_of(item)
    return Event(kind, item, item["author"]["id"], item["id"], (), *place)


@dataclass
class State:
    # Pairs of (owner, target).
    follows: set = field(default_factory=set)
    blocks: set = field(default_factory=set)
    mutes: set = field(default_factory=set)
    # Pairs of (user, community).
    followed_communities: set = field(default_factory=set)
    members: set = field(default_factory=set)
    # Pairs of (user, tag).
    followed_tags: set = field(default_factory=set)
    # By (user, source): the `notify` of the latest follow, or None.
    bells: dict = field(default_factory=dict)
    private: set = field(default_factory=set)
    # By user: the name and the avatar.
    profiles: dict = field(default_factory=dict)
    posts: dict = field(default_factory=dict)
    # A deleted one stays, with the status `deleted`.
    comments: dict = field(default_factory=dict)
    # By (item, voter).
    votes: dict = field(default_factory=dict)
    # Pairs of (post, viewer), and those of them that a recount has dropped.
    views: set = field(default_factory=set)
    dropped_views: set = field(default_factory=set)
    # By its members: a vote ring's status and votes.
    rings_found: dict = field(default_factory=dict)
    # By URL; and pairs of a URL and what keeps it, which is an item, or a user by their profile.
    images: dict = field(default_factory=dict)
    uses: set = field(default_factory=set)
    # By item: the forms that edits replaced, oldest first; and the tags that it entered or left while live.
    revisions: dict = field(default_factory=dict)
    retagged: dict = field(default_factory=dict)
    # By item: how often it was edited while a moderator had it down.
    retractions: dict = field(default_factory=dict)
    # The held items that are the publish gate's to judge.
    waiting: set = field(default_factory=set)
    # How often each user has been erased.
    lives: dict = field(default_factory=dict)

    def item(self, item):
        return self.posts.get(item) or self.comments.get(item)

    def put(self, item):
        """A deleted post takes its comments and views with it."""
        id = item["id"]
        if item["status"] == "deleted":
            self.release(self.uses_within(id))
        (self.comments if "post_id" in item else self.posts)[id] = item
        if item["status"] == "deleted" and self.posts.pop(id, None):
            self.comments = {key: each for key, each in self.comments.items() if each["post_id"] != id}
            self.views = {pair for pair in self.views if pair[0] != id}
            self.dropped_views &= self.views

    @property
    def urls(self):
        """In an order that a seed fixes."""
        return sorted(self.images, key=lambda url: self.images[url].width)

    def use(self, actor, urls, keeper):
        """Anyone else's link does not keep an image. `urls` are those that the write added."""
        owners = {url: self.images[url].owner for url in urls}
        self.uses |= {(url, keeper) for url, owner in owners.items() if owner and actor in (owner, BACKEND)}

    def uses_within(self, item):
        keepers = {item, *(comment["id"] for comment in self.comments_on(item))}
        return {pair for pair in self.uses if pair[1] in keepers}

    def release(self, uses):
        self.uses -= uses
        for url, keeper in uses:
            if self._condemns(url, keeper) or url not in dict(self.uses):
                self.drop_image(url)

    def drop_image(self, url):
        self.images[url] = self.images[url]._replace(owner=None)
        self.uses = {pair for pair in self.uses if pair[0] != url}

    def _condemns(self, url, keeper):
        owner = self.images[url].owner
        return owner and self.author_of(keeper) == owner and self.item(keeper)["status"] == "removed"

    def serves(self, url, viewer=None):
        owner, keepers = self.images[url].owner, [keeper for used, keeper in self.uses if used == url]
        if not owner or viewer == BACKEND:
            return bool(owner)
        # One that nothing uses yet is seen as its owner's profile is.
        return not any(self._condemns(url, keeper) for keeper in keepers) and any(
            self._shows_image(viewer, keeper, url) if self.item(keeper) else not self.blocked(viewer, keeper)
            for keeper in keepers or [owner]
        )

    def _shows_image(self, viewer, item, url):
        """Its author can read all its versions, and others the present one and those that were live."""
        readable = [
            self.item(item),
            *(old for old in self.revisions.get(item, ()) if old["status"] == "live"),
        ]
        return self.fetches(viewer, item) and (
            viewer == self.author_of(item) or any(url in urls_in(each) for each in readable)
        )

    def author_of(self, item):
        """None once it is deleted."""
        stored = self.item(item)
        return stored["author"]["id"] if stored and stored["status"] != "deleted" else None

    def followed_by(self, user):
        kinds = {"user": self.follows, "community": self.followed_communities, "tag": self.followed_tags}
        return {f"{kind}:{name}" for kind, pairs in kinds.items() for owner, name in pairs if owner == user}

    def blocked(self, one, other):
        return (one, other) in self.blocks or (other, one) in self.blocks

    def hides(self, viewer, channel, event):
        return any(
            self.blocked(viewer, person) or (channel == "home" and (viewer, person) in self.mutes)
            for person in (event.author, event.host)
        )

    def shuts_out(self, viewer, community):
        return community in self.private and viewer != BACKEND and (viewer, community) not in self.members

    def is_live(self, item):
        if comment := self.comments.get(item):
            return comment["status"] == "live" and self.is_live(comment["post_id"])
        return item in self.posts and self.posts[item]["status"] == "live"

    def withholds(self, viewer, channel, event):
        gone = event.item is not None and not self.is_live(event.item)
        gone |= event.type == "user.updated" and event.life != self.lives.get(event.author, 0)
        return gone or self.hides(viewer, channel, event) or self.shuts_out(viewer, event.community)

    def outlasts_hold(self, item):
        """Whether it is a live comment under a post that only waits for the gate."""
        comment = self.comments.get(item)
        return bool(comment) and comment["status"] == "live" and comment["post_id"] in self.waiting

    def keeps_from_stream(self, viewer, channel, event):
        if event.item and event.retractions != self.retractions.get(event.item, 0):
            return True
        return self.withholds(
            viewer, channel, event._replace(item=None) if self.outlasts_hold(event.item) else event
        )

    def creation(self, item):
        if comment := self.comments.get(item):
            return about("comment.created", self.posts[comment["post_id"]], comment)
        return about("post.created", self.posts[item])

    def shows(self, viewer, item):
        return not self.withholds(viewer, None, self.creation(item))

    def fetches(self, viewer, item):
        """By its id, its author can fetch one that is held too, and a comment goes with its post."""
        event = self.creation(item)
        return not self.withholds(viewer, None, event._replace(item=None)) and all(
            each["status"] == "live" or (each["status"], each["author"]["id"]) == ("held", viewer)
            for each in map(self.item, (item, event.post))
        )

    def rings(self, user, item):
        """Whether a notification of it is shown. A mute counts as it does in `home`."""
        return self.is_live(item) and not self.withholds(user, "home", self.creation(item))

    def has_engaged(self, user, author):
        voted = [item for (item, voter), value in self.votes.items() if voter == user and value]
        own = [each for id, each in self.comments.items() if self.author_of(id) == user]
        return author in map(
            self.author_of, [*voted, *(each["parent_id"] or each["post_id"] for each in own)]
        )

    def reputation(self, user):
        votes = [
            value for (item, voter), value in self.votes.items() if self.author_of(item) == user != voter
        ]
        accepted = [
            id
            for id, post in self.posts.items()
            if self.author_of(post["accepted_id"]) == user != self.author_of(id)
        ]
        return 10 * votes.count(1) - 2 * votes.count(-1) + 15 * len(accepted)

    def found_by(self, viewer, word):
        """The posts with that word in their text, their tags or an answer."""
        found = set()
        for id, item in (self.posts | self.comments).items():
            if word in {*item["body"].split(), *tags_of(item)} and self.shows(viewer, id):
                if id in self.posts:
                    found.add(id)
                elif not item["parent_id"] and self.posts[item["post_id"]]["kind"] == "question":
                    found.add(item["post_id"])
        return found

    def post_at(self, reference):
        return next(post for post in self.posts.values() if f"ext:{post['foreign_id']}" == reference)

    def comments_on(self, post):
        return [comment for comment in self.comments.values() if comment["post_id"] == post]

    def refuses(self, viewer, channel):
        """The code with which a subscription that resumes is refused, if it is."""
        kind, _, key = channel.partition(":")
        if kind == "watchers":
            return self.refuses(viewer, key)
        if kind == "user" and self.blocked(viewer, key):
            return "blocked"
        if kind in ("community", "comments") and self.shuts_out(viewer, key):
            return "forbidden"
        if kind in ("thread", "counts"):
            event = about("counts", self.post_at(key))._replace(item=None)
            return "not_found" if self.withholds(viewer, channel, event) else None
        return None

    def tally(self, item):
        """Ups, downs, views and comments: all of a post's live ones, or a comment's live replies."""
        values = [value for (on, _), value in self.votes.items() if on == item]
        under = [c for c in self.comments.values() if item in (c["post_id"], c["parent_id"])]
        views = sum(post == item for post, _ in self.views - self.dropped_views)
        return values.count(1), values.count(-1), views, sum(comment["status"] == "live" for comment in under)

    def row(self, item):
        stored = self.item(item)
        return item, content_of(stored), self.profiles.get(stored["author"]["id"], BLANK), self.tally(item)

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
    return counts["ups"], counts["downs"], counts["views"], counts["comments"]


def content_of(item):
    return item["body"], item["labels"], item.get("tags"), item.get("media"), item.get("accepted_id")


def profile_of(user):
    return user["name"], user["avatar"]


def row_of(item):
    return item["id"], content_of(item), profile_of(item["author"]), tally_of(item["counts"])


def tree_of(trees):
    return [(tree["id"] if tree["deleted"] else row_of(tree), tree_of(tree["replies"])) for tree in trees]
