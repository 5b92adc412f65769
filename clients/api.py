"""Every call of the HTTP API, once, for both the asyncio client and the blocking one."""

from collections.abc import Mapping, Sequence
from copy import copy
from datetime import date
from typing import Any, Literal, Self, Unpack
from urllib.parse import quote

from msgspec import UNSET

from ..protocol import limits
from ..protocol.claims import Suspension
from ..protocol.discussion import Comment, CommentTree, Community, Discarded, Vote, Votes, VoteValue
from ..protocol.editing import CommentRevision, PostRevision
from ..protocol.models import Follow, HomePage, Media, Page, Post, Published, Status, Tag, User
from ..protocol.notifications import Notification, NotificationPage, Unread
from ..protocol.questions import ReputationEntry, Ring
from ..protocol.viewing import PingReceipt, ViewFigures
from . import fields
from .errors import FeedlineError
from .paging import Pages
from .requester import Requester, Upload
from .tokens import TokenSource

Followed = Literal["user", "community", "tag"]
Posts = Pages[Post, Page[Post]]
Users = Pages[User, Page[User]]
Communities = Pages[Community, Page[Community]]


class Api:
    """An item's id may also be `ext:` and its foreign id."""

    def __init__(self, requester: Requester, acting_as: str | None) -> None:
        self.url = requester.url
        self.acting_as = acting_as
        self._requester = requester

    @property
    def token(self) -> str | None:
        return self._requester.tokens.held

    @token.setter
    def token(self, token: TokenSource) -> None:
        self._requester.tokens.use(token)

    def as_user(self, user: str) -> Self:
        """The backend's client, acting for `user`. The two share their token and connections."""
        other = copy(self)
        other.acting_as = user
        return other

    def is_own(self, item: Post | Comment) -> bool:
        return item.author is not None and item.author.id == (self.acting_as or self._requester.tokens.user)

    # Posts

    async def create_post(
        self, body: str = "", *, idempotency_key: str | None = None, **post: Unpack[fields.NewPost]
    ) -> Post:
        content = {"body": body, **post}
        return await self.request("POST", "/v1/posts", content, into=Post, idempotency_key=idempotency_key)

    async def post(self, id: str) -> Post:
        return await self.request("GET", _path("posts", id), into=Post)

    async def edit_post(self, id: str, **change: Unpack[fields.PostChange]) -> Post:
        return await self.request("PATCH", _path("posts", id), change, into=Post)

    async def delete_post(self, id: str) -> None:
        await self.request("DELETE", _path("posts", id))

    async def moderate_post(self, id: str, status: Status, **ruling: Unpack[fields.StatusChange]) -> Post:
        return await self.request(
            "PUT", _path("posts", id, "status"), {"status": status, **ruling}, into=Post
        )

    def post_revisions(
        self, id: str, **paging: Unpack[fields.Paging]
    ) -> Pages[PostRevision, Page[PostRevision]]:
        return self._pages(_path("posts", id, "revisions"), paging, Page[PostRevision])

    async def roll_back_post(self, id: str, revision: int) -> Post:
        return await self.request("POST", _path("posts", id, "rollback"), {"revision": revision}, into=Post)

    def held_posts(self, **paging: Unpack[fields.Paging]) -> Posts:
        return self._pages("/v1/held/posts", paging, Page[Post])

    def home(self, **paging: Unpack[fields.HomePaging]) -> Pages[Post, HomePage]:
        return self._pages("/v1/home", paging, HomePage)

    def posts_by(self, user: str, **paging: Unpack[fields.PostPaging]) -> Posts:
        return self._pages(_path("users", user, "posts"), paging, Page[Post])

    def posts_in(self, community: str, **paging: Unpack[fields.PostPaging]) -> Posts:
        return self._pages(_path("communities", community, "posts"), paging, Page[Post])

    def posts_tagged(self, tag: str, **paging: Unpack[fields.PostPaging]) -> Posts:
        return self._pages(_path("tags", tag, "posts"), paging, Page[Post])

    def search(self, text: str, **paging: Unpack[fields.Paging]) -> Posts:
        """In a body, since a proxy may refuse a URL that holds a whole stack trace."""
        return Pages(
            lambda after: self.request(
                "POST", "/v1/search", {"q": text, **paging, "after": after}, into=Page[Post]
            ),
            paging.get("after"),
        )

    def duplicates(self, title: str, **paging: Unpack[fields.Paging]) -> Posts:
        return self._pages("/v1/search/duplicates", {"title": title, **paging}, Page[Post])

    async def upload_image(self, image: bytes, *, idempotency_key: str | None = None) -> Media:
        """Returns an entry for a post's `media`."""
        return await self.request(
            "POST", "/v1/media", Upload(image), into=Media, idempotency_key=idempotency_key
        )

    async def image(self, url: str) -> bytes:
        """Takes its URL, or the name at its end. Whatever the host, only this client's server is asked."""
        return await self.request("GET", _path("media", url.rpartition("/")[2]), into=bytes)

    async def delete_image(self, url: str) -> None:
        """Takes its URL, or the name at the end of that."""
        await self.request("DELETE", _path("media", url.rpartition("/")[2]))

    async def ping_view(self, id: str, seconds: float | None = None) -> bool:
        """Tells whether it was enough to count as a view."""
        return (
            await self.request("POST", _path("posts", id, "views"), {"seconds": seconds}, into=PingReceipt)
        ).qualifies

    async def views(self, id: str, before: date | None = None) -> ViewFigures:
        return await self.request(
            "GET", _path("posts", id, "views"), query={"before": before and str(before)}, into=ViewFigures
        )

    # Comments

    async def create_comment(
        self,
        post_id: str,
        body: str,
        *,
        idempotency_key: str | None = None,
        **comment: Unpack[fields.NewComment],
    ) -> Comment:
        path, content = _path("posts", post_id, "comments"), {"body": body, **comment}
        return await self.request("POST", path, content, into=Comment, idempotency_key=idempotency_key)

    async def reply_once(self, comment: Comment, body: str) -> Comment | None:
        """Replies, unless this user already has by this method, even in a run that has since crashed.
        Returns None if that reply had other text or was deleted, or if the comment is gone. While the
        publish gate judges an edit of the comment or its post, it is retried as in an outage."""
        try:
            return await self.create_comment(
                comment.post_id, body, parent_id=comment.id, idempotency_key=f"reply-to-{comment.id}"
            )
        except FeedlineError as error:
            if error.code in ("conflict", "gone", "not_found"):
                return None
            raise

    async def comment(self, id: str) -> Comment:
        return await self.request("GET", _path("comments", id), into=Comment)

    async def edit_comment(self, id: str, body: str) -> Comment:
        return await self.request("PATCH", _path("comments", id), {"body": body}, into=Comment)

    async def delete_comment(self, id: str) -> None:
        await self.request("DELETE", _path("comments", id))

    async def moderate_comment(
        self, id: str, status: Status, **ruling: Unpack[fields.StatusChange]
    ) -> Comment:
        return await self.request(
            "PUT", _path("comments", id, "status"), {"status": status, **ruling}, into=Comment
        )

    def comment_revisions(
        self, id: str, **paging: Unpack[fields.Paging]
    ) -> Pages[CommentRevision, Page[CommentRevision]]:
        return self._pages(_path("comments", id, "revisions"), paging, Page[CommentRevision])

    async def roll_back_comment(self, id: str, revision: int) -> Comment:
        return await self.request(
            "POST", _path("comments", id, "rollback"), {"revision": revision}, into=Comment
        )

    def held_comments(self, **paging: Unpack[fields.Paging]) -> Pages[Comment, Page[Comment]]:
        return self._pages("/v1/held/comments", paging, Page[Comment])

    async def accept(self, post_id: str, comment_id: str) -> Post:
        return await self.request(
            "PUT", _path("posts", post_id, "accepted"), {"comment_id": comment_id}, into=Post
        )

    async def unaccept(self, post_id: str) -> None:
        await self.request("DELETE", _path("posts", post_id, "accepted"))

    def comments_on(
        self, post_id: str, **paging: Unpack[fields.TreePaging]
    ) -> Pages[CommentTree, Page[CommentTree]]:
        """A page holds trees. Iterating gives each comment and then its replies, those behind `more` too."""
        return self._pages(_path("posts", post_id, "comments"), paging, Page[CommentTree])

    def comments_in(self, community: str, **paging: Unpack[fields.Paging]) -> Pages[Comment, Page[Comment]]:
        return self._pages(_path("communities", community, "comments"), paging, Page[Comment])

    # Votes

    async def vote(self, id: str, value: VoteValue) -> Vote:
        return await self.request("PUT", _path("votes", id), {"value": value}, into=Vote)

    async def votes(self, ids: Sequence[str]) -> dict[str, VoteValue]:
        """The caller's own, on any number of items."""
        found: dict[str, VoteValue] = {}
        for first in range(0, len(ids), limits.PAGE_ITEMS):
            query = {"ids": ",".join(ids[first : first + limits.PAGE_ITEMS])}
            found |= (await self.request("GET", "/v1/votes", query=query, into=Votes)).votes
        return found

    async def discard_votes(self, user: str) -> int:
        return (await self.request("DELETE", _path("users", user, "votes"), into=Discarded)).discarded

    def rings(self, **paging: Unpack[fields.RingPaging]) -> Pages[Ring, Page[Ring]]:
        return self._pages("/v1/rings", paging, Page[Ring])

    # People

    async def user(self, id: str) -> User:
        return await self.request("GET", _path("users", id), into=User)

    async def update_user(self, id: str, **change: Unpack[fields.ProfileChange]) -> User:
        return await self.request("PUT", _path("users", id), change, into=User)

    def reputation(
        self, user: str, **paging: Unpack[fields.Paging]
    ) -> Pages[ReputationEntry, Page[ReputationEntry]]:
        return self._pages(_path("users", user, "reputation"), paging, Page[ReputationEntry])

    async def revoke_tokens(self, user: str) -> None:
        await self.request("DELETE", _path("users", user, "tokens"))

    async def suspend(self, user: str) -> None:
        await self.request("PUT", _path("users", user, "suspension"))

    async def unsuspend(self, user: str) -> None:
        await self.request("DELETE", _path("users", user, "suspension"))

    async def is_suspended(self, user: str) -> bool:
        return (await self.request("GET", _path("users", user, "suspension"), into=Suspension)).suspended

    async def erase_user(self, user: str) -> None:
        await self.request("DELETE", _path("users", user))

    async def follow(
        self, name: str, *, kind: Followed = "user", **options: Unpack[fields.FollowOptions]
    ) -> Follow:
        return await self.request("PUT", _path("follows", kind, name), options, into=Follow)

    async def unfollow(self, name: str, *, kind: Followed = "user") -> None:
        await self.request("DELETE", _path("follows", kind, name))

    async def follow_of(self, name: str, *, kind: Followed = "user") -> Follow:
        """Raises `not_found` if the caller does not follow it."""
        return await self.request("GET", _path("follows", kind, name), into=Follow)

    def followers(self, user: str, **paging: Unpack[fields.Paging]) -> Users:
        return self._pages(_path("users", user, "followers"), paging, Page[User])

    def following(self, user: str, **paging: Unpack[fields.Paging]) -> Users:
        return self._pages(_path("users", user, "following"), paging, Page[User])

    def followed_tags(self, **paging: Unpack[fields.Paging]) -> Pages[Tag, Page[Tag]]:
        return self._pages("/v1/follows/tag", paging, Page[Tag])

    async def block(self, user: str) -> None:
        await self.request("PUT", _path("blocks", user))

    async def unblock(self, user: str) -> None:
        await self.request("DELETE", _path("blocks", user))

    def blocks(self, **paging: Unpack[fields.Paging]) -> Users:
        return self._pages("/v1/blocks", paging, Page[User])

    async def mute(self, user: str) -> None:
        await self.request("PUT", _path("mutes", user))

    async def unmute(self, user: str) -> None:
        await self.request("DELETE", _path("mutes", user))

    def mutes(self, **paging: Unpack[fields.Paging]) -> Users:
        return self._pages("/v1/mutes", paging, Page[User])

    # Communities

    async def community(self, name: str) -> Community:
        return await self.request("GET", _path("communities", name), into=Community)

    async def put_community(self, name: str, **change: Unpack[fields.CommunityChange]) -> Community:
        return await self.request("PUT", _path("communities", name), change, into=Community)

    def communities(self, **paging: Unpack[fields.Paging]) -> Communities:
        return self._pages("/v1/communities", paging, Page[Community])

    def followed_communities(self, **paging: Unpack[fields.Paging]) -> Communities:
        return self._pages("/v1/follows/community", paging, Page[Community])

    async def add_member(self, community: str, user: str) -> None:
        await self.request("PUT", _path("communities", community, "members", user))

    async def remove_member(self, community: str, user: str) -> None:
        await self.request("DELETE", _path("communities", community, "members", user))

    def members(self, community: str, **paging: Unpack[fields.Paging]) -> Users:
        return self._pages(_path("communities", community, "members"), paging, Page[User])

    # Notifications

    def notifications(self, **paging: Unpack[fields.Paging]) -> Pages[Notification, NotificationPage]:
        return self._pages("/v1/notifications", paging, NotificationPage)

    async def unread(self) -> int:
        return (await self.request("GET", "/v1/notifications/unread", into=Unread)).unread

    async def mark_read(self, **which: Unpack[fields.ReadMark]) -> int:
        """Returns how many are still unread."""
        return (await self.request("PUT", "/v1/notifications/read", which, into=Unread)).unread

    # The rest

    async def publish(self, channel: str, data: Any, *, idempotency_key: str | None = None) -> str:
        """Sends `data` to an `app:` channel, and returns its position."""
        path = _path("channels", channel, "events")
        return (
            await self.request("POST", path, data, into=Published, idempotency_key=idempotency_key)
        ).position

    async def request(
        self,
        method: str,
        path: str,
        body: Any = UNSET,
        *,
        query: Mapping[str, Any] = {},
        into: Any = Any,
        idempotency_key: str | None = None,
    ) -> Any:
        """Any call of the HTTP API. `path` must already be percent-encoded."""
        query = {"as": self.acting_as, **query}
        return await self._requester.request(method.upper(), path, body, query, into, idempotency_key)

    def _pages(self, path: str, paging: Mapping[str, Any], shape: Any) -> Pages[Any, Any]:
        return Pages(
            lambda after: self.request("GET", path, query={**paging, "after": after}, into=shape),
            paging.get("after"),
        )


def _path(*parts: str) -> str:
    return "/v1/" + "/".join(quote(part, safe=":") for part in parts)
