"""One request's use of the node's memory: from ids to the posts and comments that its caller may see."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Self

from ..content import communities
from ..content.skips import Skips
from ..content.visibility import SEES_ALL, SEES_PUBLIC, Viewer, shows_status
from ..protocol.discussion import Comment
from ..protocol.models import Post
from ..store.database import Unavailable
from ..store.log import Gate
from .memory import Memory


class Reading:
    def __init__(self, memory: Memory, user: str | None, in_home: bool, loads: int, current: bool) -> None:
        # What is read holds all that came before this, and perhaps a little more, which events restate.
        self.position = memory.position
        # False while the database is down.
        self.current = current
        self.skips = Skips()
        self._memory = memory
        self._user = user
        self._in_home = in_home
        self._loads = loads

    @classmethod
    async def begin(cls, memory: Memory, user: str | None, *, in_home: bool = False) -> Self:
        loads = memory.loads
        return cls(memory, user, in_home, loads, await memory.update())

    def signed_out(self) -> "Reading":
        public = copy(self)
        public._user, public.skips = None, Skips()
        return public

    async def viewer(self) -> Viewer:
        """Ask after reading what it is to judge: it then knows of any block that came before that."""
        memory = self._memory
        if memory.loads != self._loads:
            self._loads = memory.loads
            if not await memory.update():
                raise Unavailable("what was just loaded cannot be checked against later blocks")
        if not self._user:
            return SEES_PUBLIC if self._user is None else SEES_ALL
        return (
            (await memory.homes.get(self._user)).viewer
            if self._in_home
            else await memory.viewers.get(self._user)
        )

    async def require_community(self, name: str) -> None:
        community = await self._memory.communities.get(name)
        if refusal := communities.refusal_at(name, community or None, await self.viewer()):
            raise refusal

    async def posts(self, ids: Sequence[int], *, by_id: bool = False) -> list[Post]:
        """In the order given, without those that are gone or hidden. Only what is asked for `by_id` may
        be other than live."""
        found = await self._memory.posts.get_many(ids)
        posts = [post for each in ids if (post := found[each]) and self._has_status(post, by_id)]
        await self._name_authors(posts)
        viewer = await self.viewer()

        places = await self._memory.communities.get_many({post.community for post in posts if post.community})
        private = {name for name, community in places.items() if community and community.private}
        if not (private or viewer.hidden):
            return posts
        self.skips.authors.update(p.author.id for p in posts if not viewer.sees(p.author.id))
        self.skips.communities.update(name for name in private if not viewer.enters(name))
        return [
            p for p in posts if viewer.admits(Gate(p.author.id, None, p.community, p.community in private))
        ]

    async def comments(self, ids: Sequence[int], *, by_id: bool = False) -> list[Comment]:
        """The same for comments, which are also hidden with their posts."""
        found = await self._memory.comments.get_many(ids)
        comments = [
            each for id in ids if (each := found[id]) and not each.deleted and self._has_status(each, by_id)
        ]
        await self._name_authors(comments)
        posts = await self.posts(list(map(int, {comment.post_id for comment in comments})), by_id=by_id)
        shown, viewer = {post.id for post in posts}, await self.viewer()
        self.skips.posts.update(int(c.post_id) for c in comments if c.post_id not in shown)
        if viewer.hidden:
            self.skips.authors.update(
                c.author.id for c in comments if c.author and not viewer.sees(c.author.id)
            )
        return [c for c in comments if c.post_id in shown and c.author and viewer.sees(c.author.id)]

    def _has_status(self, item: Post | Comment, by_id: bool) -> bool:
        return item.status == "live" or (
            by_id and shows_status(item.status, item.author and item.author.id, self._user)
        )

    async def _name_authors(self, items: Iterable[Post | Comment]) -> None:
        authors = await self._memory.authors.get_many({item.author.id for item in items if item.author})
        for item in items:
            if item.author:
                item.author = authors[item.author.id]
