"""A post, a comment, and pages of comment trees."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from msgspec.structs import astuple, replace
from sqlalchemy import Connection

from ..content import items, trees
from ..content.comment_rows import PATH_LENGTH
from ..content.ranks import START
from ..content.trees import Branch, Node, Outline
from ..protocol.discussion import Comment, CommentTree, More, TreePaging
from ..protocol.models import Counts, Page, Post
from ..protocol.names import thread_source
from ..store.database import Database
from ..store.transaction import SERIAL_BITS
from .cursors import Cursors
from .memory import Memory
from .reading import Reading
from .renditions import Rendered, Renditions, render
from .snapshots import Snapshots

# For this long, a writer's latest comment is on their first page however it ranks.
_NEW_SECONDS = 600


class Threads:
    def __init__(
        self, database: Database, memory: Memory, cursors: Cursors, clock: Callable[[], float]
    ) -> None:
        self._database = database
        self._memory = memory
        self._cursors = cursors
        self._clock = clock
        self._outlines = Snapshots(
            "threads", database, memory, _outline, lambda outline: 300 * len(outline.nodes)
        )
        self._renditions = Renditions(clock)

    async def post(self, viewer: str | None, reference: str) -> Post:
        return await self._post(await Reading.begin(self._memory, viewer), reference)

    async def comment(self, viewer: str | None, reference: str) -> Comment:
        reading = await Reading.begin(self._memory, viewer)
        for comment in await reading.comments(await self._ids(reference), by_id=True):
            return comment
        raise items.missing("comment", reference)

    async def _post(self, reading: Reading, reference: str) -> Post:
        for post in await reading.posts(await self._ids(reference), by_id=True):
            return post
        raise items.missing("post", reference)

    async def _ids(self, reference: str) -> list[int]:
        if (item := items.id_of(reference)) is not None:
            return [item]
        return [item.id for item in (await self._database.read(items.locate, [reference])).values()]

    async def page(
        self, viewer: str | None, reference: str, paging: TreePaging
    ) -> Rendered[Page[CommentTree]]:
        reading = await Reading.begin(self._memory, viewer)
        posts = [] if paging.after else await self._ids(reference)
        own = await self._own_new_comment(reading, viewer, posts[0]) if posts else []
        build = partial(self._page, reference, paging, own)
        if own:
            return render(await build(reading))
        return await self._renditions.get(reading, (reference, paging), build)

    async def _page(
        self, reference: str, paging: TreePaging, own: list[int], reading: Reading
    ) -> Page[CommentTree]:
        head = await self._post(reading, reference)
        post = int(head.id)
        source, day = thread_source(post), None
        if paging.after:
            day, (sort, parent, after, as_of, shown, accepted) = self._cursors.read_dated(
                source, paging.after
            )
            branch = Branch(post, sort, parent, tuple(after), as_of, tuple(shown), accepted)
        else:
            accepted = await _accepted(reading, head) if paging.sort == "best" else None
            branch = Branch(post, paging.sort, accepted=accepted)

        # Oldest first, a new comment's place is at the end, and it is enough that it can be reached there.
        in_turn = bool(own) and branch.sort == "old"
        outline = await self._outlines.get(
            reading, (branch, paging.depth, paging.limit), source, fresh=in_turn
        )
        nodes, early = outline.nodes, []
        if own and not in_turn and len(own) <= min(paging.depth, paging.limit):
            nodes, early = _make_room(outline.nodes, own, paging.limit)
        replies = outline.replies
        if early:
            # Their parents too, since the outline may be older than they are.
            counted = {each for node in early for each in (node.id, node.parent) if each}
            replies = replies | await self._database.read(trees.count_replies, post, counted)

        ids = [node.id for node in (*nodes, *early)]
        stored = await self._memory.comments.get_many(ids)
        visible = {int(comment.id): comment for comment in await reading.comments(ids)}
        if not visible and ids:
            # The post itself may have been hidden since it was checked.
            await self._post(reading, reference)
        in_order, out_of_turn = _by_parent(nodes), _by_parent(early)

        def rest_of(parent: int) -> str:
            listed, first = in_order[parent], parent == branch.parent
            after = listed[-1].place if listed else branch.after if first else START
            shown = [*(branch.shown if first else ()), *(node.id for node in out_of_turn[parent])]
            place = branch.sort, parent, after, outline.as_of, shown, branch.accepted if first else None
            return self._cursors.make_dated(source, day, place)

        under: dict[int, list[CommentTree]] = {}

        def grow(parent: int) -> list[CommentTree]:
            grown: list[CommentTree] = []
            siblings = [*out_of_turn[parent], *in_order[parent]]
            for node in sorted(siblings, key=lambda node: node.id != branch.accepted):
                left = replies.get(node.id, 0) - len(in_order[node.id]) - len(out_of_turn[node.id])
                below, more = under[node.id], More(left, rest_of(node.id)) if left > 0 else None
                if comment := visible.get(node.id):
                    grown.append(CommentTree(*astuple(comment), replies=below, more=more))
                elif (below or more) and (comment := stored[node.id]):
                    grown.append(CommentTree(*astuple(_blank(comment)), replies=below, more=more))
            return grown

        # Replies first. A closure that called itself would be a cycle, and keep all this until a collection.
        for comment_id in reversed(ids):
            under[comment_id] = grow(comment_id)
        following = rest_of(branch.parent) if outline.roots > len(in_order[branch.parent]) else None
        return Page(grow(branch.parent), following, str(reading.position))

    async def _own_new_comment(self, reading: Reading, viewer: str | None, post: int) -> list[int]:
        """Its ancestors and then itself, or nothing."""
        latest = await self._memory.latest_comments.get((viewer, post)) if viewer and reading.current else 0
        if (latest >> SERIAL_BITS) / 1_000 > self._clock() - _NEW_SECONDS:
            for comment in await reading.comments([latest]):
                if len(comment.path) < PATH_LENGTH:
                    return [*map(int, comment.path), latest]
        return []


async def _accepted(reading: Reading, post: Post) -> int | None:
    """An answer that is held, removed or hidden from the reader does not lead, even as a blank."""
    if post.accepted_id is not None and await reading.comments([answer := int(post.accepted_id)]):
        return answer
    return None


def _outline(connection: Connection, key: tuple[Branch, int, int]) -> Outline:
    return trees.outline(connection, *key)


def _make_room(nodes: list[Node], chain: list[int], limit: int) -> tuple[list[Node], list[Node]]:
    """Drops the dearest nodes until a comment and its ancestors fit. Returns those that stay, and those
    of the chain that are then shown out of turn."""
    turns = {node.id: turn for turn, node in enumerate(nodes)}
    count = len(nodes)
    while True:
        links = zip(chain, [0, *chain], strict=False)
        early = [
            Node(0, comment, parent, START) for comment, parent in links if turns.get(comment, count) >= count
        ]
        if count + len(early) <= limit:
            return nodes[:count], early
        count -= 1


def _by_parent(nodes: list[Node]) -> dict[int, list[Node]]:
    replies: dict[int, list[Node]] = defaultdict(list)
    for node in nodes:
        replies[node.parent].append(node)
    return replies


def _blank(comment: Comment) -> Comment:
    """Deleted, removed and hidden comments all look alike."""
    return replace(
        comment,
        foreign_id=None,
        author=None,
        body="",
        deleted=True,
        edited_at=None,
        counts=Counts(),
        status="removed",
        labels=[],
    )
