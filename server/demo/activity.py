"""What the sample people do. They use the Python client, as any other program would."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import contextmanager
from random import Random
from typing import Any, NamedTuple

from ...clients import Client, FeedlineError, sign_token
from ...protocol.discussion import Comment
from ...protocol.models import Post
from . import pictures
from .cast import CROWD, PEOPLE
from .stories import AFTERTHOUGHTS, QUESTIONS, STORIES, Question

BACKEND = "demo-backend"
# Never handed out, and it must last as long as the demo runs.
_TOKEN_SECONDS = 10 * 365 * 24 * 3600
_POST_SECONDS, _COMMENT_SECONDS, _VOTE_SECONDS = 7, 1.5, 0.2
_QUESTION_SECONDS, _ANSWER_SECONDS, _PICTURE_SECONDS = 25, 4, 90
_POSTS_TO_AN_EDIT = 5
# The top of home, which is where a visitor is looking.
_POSTS_IN_SIGHT = 10


class Line(NamedTuple):
    speaker: str
    body: str
    parent_id: str | None


def backend_client(url: str, secret: str) -> Client:
    """It acts for each person in turn, since only the backend may backdate a post."""
    return Client(url, sign_token(secret, BACKEND, scope="backend", ttl_seconds=_TOKEN_SECONDS))


@contextmanager
def despite_visitors() -> Generator[None]:
    """A visitor, signed in as a sample person, may have deleted the item or blocked its author."""
    try:
        yield
    except FeedlineError as error:
        if error.code not in ("not_found", "blocked", "forbidden"):
            raise


async def ask(asker: Client, question: Question, **more: Any) -> Post:
    return await asker.create_post(
        question.body,
        kind="question",
        title=question.title,
        community=question.community,
        tags=question.tags,
        **more,
    )


def something_to_say(random: Random, post: Post, comments: Sequence[Comment]) -> Line | None:
    """A remark on the post or a retort to a late comment, by someone else, and new to this thread."""
    parent = random.choice(comments[-3:]) if comments and random.random() < 0.6 else None
    author, said = (parent or post).author, {comment.body for comment in comments}
    lines = [
        Line(person.id, body, parent and parent.id)
        for person in PEOPLE
        if author and person.id != author.id
        for body in (person.retorts if parent else person.remarks)
        if body not in said
    ]
    return random.choice(lines) if lines else None


class Town:
    """Its people read their home pages, so they also answer and vote on what visitors write."""

    def __init__(self, backend: Client) -> None:
        self._backend = backend
        self._random = Random()
        self._stories = enumerate(itertools.cycle(STORIES), 1)
        self._questions = itertools.cycle(QUESTIONS)
        self._scenes = itertools.cycle(pictures.SCENES)

    async def keep_busy(self, haste: float = 1) -> None:
        async def pause(seconds: float) -> None:
            await asyncio.sleep(seconds / haste * self._random.uniform(0.5, 1.5))

        async def repeat(action: Callable[[], Awaitable[None]], seconds: float) -> None:
            while True:
                with despite_visitors():
                    await action()
                await pause(seconds)

        async with asyncio.TaskGroup() as group:
            group.create_task(repeat(self._post, _POST_SECONDS))
            group.create_task(repeat(self._comment, _COMMENT_SECONDS))
            group.create_task(repeat(self._vote, _VOTE_SECONDS))
            group.create_task(repeat(lambda: self._ask(pause), _QUESTION_SECONDS))
            group.create_task(repeat(self._show_picture, _PICTURE_SECONDS))

    async def _ask(self, pause: Callable[[float], Awaitable[None]]) -> None:
        """The best answer comes first, so it is seen to rise past the later ones when it is accepted."""
        question = next(self._questions)
        asker = self._backend.as_user(question.author)
        post = await ask(asker, question)
        answers: list[Comment] = []
        for speaker, text in question.answers:
            await pause(_ANSWER_SECONDS)
            answers.append(await self._backend.as_user(speaker).create_comment(post.id, text))
        await pause(_ANSWER_SECONDS)
        await asker.accept(post.id, answers[0].id)

    async def _show_picture(self) -> None:
        scene = next(self._scenes)
        author = self._backend.as_user(scene.author)
        media = [await pictures.upload(author, scene)]
        await author.create_post(scene.caption, kind="image", media=media, tags=["scenery"])

    async def _post(self) -> None:
        number, story = next(self._stories)
        author = self._backend.as_user(story.author)
        post = await author.create_post(story.body, title=story.title, community=story.community)
        if number % _POSTS_TO_AN_EDIT == 0:
            await asyncio.sleep(1)
            await author.edit_post(post.id, body=f"{post.body}\n{self._random.choice(AFTERTHOUGHTS)}")

    async def _comment(self) -> None:
        if post := await self._something_to_read():
            line = something_to_say(self._random, post, await self._comments_on(post))
            # The sample people's own questions get real answers, and no small talk beside them.
            if line and (line.parent_id or all(post.title != each.title for each in QUESTIONS)):
                speaker = self._backend.as_user(line.speaker)
                await speaker.create_comment(post.id, line.body, parent_id=line.parent_id)

    async def _vote(self) -> None:
        random = self._random
        if post := await self._something_to_read():
            comments = await self._comments_on(post) if random.random() < 0.4 else []
            voter = self._backend.as_user(random.choice(CROWD))
            await voter.ping_view(post.id)
            await voter.vote(random.choice(comments or [post]).id, 1 if random.random() < 0.9 else -1)

    async def _something_to_read(self) -> Post | None:
        """The higher on the page, the likelier."""
        random = self._random
        reader = self._backend.as_user(random.choice(PEOPLE).id)
        page = await reader.home(sort="new" if random.random() < 0.8 else "hot", limit=_POSTS_IN_SIGHT)
        return page.items[int(len(page.items) * random.random() ** 1.5)] if page.items else None

    async def _comments_on(self, post: Post) -> list[Comment]:
        comments: list[Comment] = [
            each async for each in self._backend.comments_on(post.id) if not each.deleted
        ]
        return sorted(comments, key=lambda comment: comment.created_at)
