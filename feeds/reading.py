"""One request's use of the node's memory: from ids to the posts that its caller may see."""

from collections.abc import Sequence
from typing import Self

from ..content.visibility import SEES_ALL, Viewer
from ..protocol.models import Post
from ..store.database import Unavailable
from .memory import Memory


class Reading:
    def __init__(self, memory: Memory, user: str | None, in_home: bool, loads: int, current: bool) -> None:
        # What is read holds all that came before this, and perhaps a little more, which events restate.
        self.position = memory.position
        # False while the database is down.
        self.current = current
        self._memory = memory
        self._user = user
        self._in_home = in_home
        self._loads = loads

    @classmethod
    async def begin(cls, memory: Memory, user: str | None, *, in_home: bool = False) -> Self:
        loads = memory.loads
        return cls(memory, user, in_home, loads, await memory.update())

    async def viewer(self) -> Viewer:
        """Ask after reading what it is to judge: it then knows of any block that came before that."""
        memory = self._memory
        if self._user is None:
            return SEES_ALL
        if memory.loads != self._loads:
            self._loads = memory.loads
            if not await memory.update():
                raise Unavailable("what was just loaded cannot be checked against later blocks")
        return (
            (await memory.homes.get(self._user)).viewer
            if self._in_home
            else await memory.viewers.get(self._user)
        )

    async def posts(self, ids: Sequence[int]) -> list[Post]:
        """In the order given, without those that are deleted or hidden."""
        found = await self._memory.posts.get_many(ids)
        posts = [post for each in ids if (post := found[each])]
        authors = await self._memory.authors.get_many({post.author.id for post in posts})
        for post in posts:
            post.author = authors[post.author.id]
        viewer = await self.viewer()
        return [post for post in posts if viewer.sees(post.author.id)] if viewer.hidden else posts
