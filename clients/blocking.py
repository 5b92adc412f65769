"""The client for code that has no event loop, such as a Django or Flask backend.

It runs the same coroutines as the asyncio client, over a transport that blocks where that one would suspend.
"""

from collections.abc import Awaitable, Callable, Iterator
from copy import copy
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from .api import Api
from .paging import P, Pages
from .requester import Requester
from .transports import BlockingTransport

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


def _finish(work: Awaitable[T]) -> T:
    try:
        next(work.__await__())
    except StopIteration as done:
        return done.value
    raise TypeError("a BlockingClient cannot wait for asyncio: its token callback must be a plain function")


class BlockingPages(Generic[T, P]):
    """`page()` fetches one page. `for` gives every item, and fetches each page as it is needed."""

    def __init__(self, pages: Pages[T, P]) -> None:
        self._pages = pages

    def page(self) -> P:
        return _finish(self._pages)

    def __iter__(self) -> Iterator[T]:
        items = aiter(self._pages)
        while (item := _finish(anext(items, None))) is not None:
            yield item


def _call(
    method: Callable[Concatenate[Api, Arguments], Awaitable[T]],
) -> Callable[Concatenate["BlockingClient", Arguments], T]:
    return _adapted(method, _finish)


def _pages(
    method: Callable[Concatenate[Api, Arguments], Pages[T, P]],
) -> Callable[Concatenate["BlockingClient", Arguments], BlockingPages[T, P]]:
    return _adapted(method, BlockingPages[T, P])


def _adapted(
    method: Callable[Concatenate[Api, Arguments], Any], adapt: Callable[[Any], T]
) -> Callable[Concatenate["BlockingClient", Arguments], T]:
    @wraps(method)
    def adapted(self: "BlockingClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> T:
        return adapt(method(self._api, *args, **kwargs))  # pyright: ignore[reportPrivateUsage]

    return adapted


class BlockingClient:
    """Has the HTTP methods of Client, without `await`. Make one at import and share it: it works from any
    thread and after a fork, and needs no closing. It gives up sooner than Client, since a user is waiting."""

    def __init__(
        self,
        url: str,
        token: str | Callable[[], str] | None = None,
        *,
        acting_as: str | None = None,
        timeout_seconds: float = 5,
        retry_seconds: float = 10,
    ) -> None:
        self._api = Api(Requester(url, token, BlockingTransport(timeout_seconds), retry_seconds), acting_as)

    def as_user(self, user: str) -> Self:
        """The backend's client, acting for `user`. The two share their token and connections."""
        other = copy(self)
        other._api = self._api.as_user(user)
        return other

    # Named one by one, so that editors and type checkers know them.
    create_post = _call(Api.create_post)
    post = _call(Api.post)
    edit_post = _call(Api.edit_post)
    delete_post = _call(Api.delete_post)
    moderate_post = _call(Api.moderate_post)
    post_revisions = _pages(Api.post_revisions)
    roll_back_post = _call(Api.roll_back_post)
    held_posts = _pages(Api.held_posts)
    home = _pages(Api.home)
    posts_by = _pages(Api.posts_by)
    posts_in = _pages(Api.posts_in)
    posts_tagged = _pages(Api.posts_tagged)
    search = _pages(Api.search)
    duplicates = _pages(Api.duplicates)
    upload_image = _call(Api.upload_image)
    image = _call(Api.image)
    delete_image = _call(Api.delete_image)
    ping_view = _call(Api.ping_view)
    views = _call(Api.views)
    create_comment = _call(Api.create_comment)
    reply_once = _call(Api.reply_once)
    comment = _call(Api.comment)
    edit_comment = _call(Api.edit_comment)
    delete_comment = _call(Api.delete_comment)
    moderate_comment = _call(Api.moderate_comment)
    comment_revisions = _pages(Api.comment_revisions)
    roll_back_comment = _call(Api.roll_back_comment)
    held_comments = _pages(Api.held_comments)
    accept = _call(Api.accept)
    unaccept = _call(Api.unaccept)
    comments_on = _pages(Api.comments_on)
    comments_in = _pages(Api.comments_in)
    vote = _call(Api.vote)
    votes = _call(Api.votes)
    discard_votes = _call(Api.discard_votes)
    rings = _pages(Api.rings)
    user = _call(Api.user)
    update_user = _call(Api.update_user)
    reputation = _pages(Api.reputation)
    revoke_tokens = _call(Api.revoke_tokens)
    suspend = _call(Api.suspend)
    unsuspend = _call(Api.unsuspend)
    is_suspended = _call(Api.is_suspended)
    erase_user = _call(Api.erase_user)
    follow = _call(Api.follow)
    unfollow = _call(Api.unfollow)
    follow_of = _call(Api.follow_of)
    followers = _pages(Api.followers)
    following = _pages(Api.following)
    followed_tags = _pages(Api.followed_tags)
    block = _call(Api.block)
    unblock = _call(Api.unblock)
    blocks = _pages(Api.blocks)
    mute = _call(Api.mute)
    unmute = _call(Api.unmute)
    mutes = _pages(Api.mutes)
    community = _call(Api.community)
    put_community = _call(Api.put_community)
    communities = _pages(Api.communities)
    followed_communities = _pages(Api.followed_communities)
    add_member = _call(Api.add_member)
    remove_member = _call(Api.remove_member)
    members = _pages(Api.members)
    notifications = _pages(Api.notifications)
    unread = _call(Api.unread)
    mark_read = _call(Api.mark_read)
    publish = _call(Api.publish)
    request = _call(Api.request)
