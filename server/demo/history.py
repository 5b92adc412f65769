"""The past that the demo opens onto. Each step is safe to repeat after a crash, and is marked once it is
done, so that visitors' later changes are left alone."""

import asyncio
import itertools
from datetime import UTC, datetime, timedelta
from random import Random

from ...clients import Client
from ...protocol.discussion import Comment
from ...protocol.models import Post
from .activity import BACKEND, ask, despite_visitors, something_to_say
from .cast import COMMUNITIES, CROWD, PEOPLE
from .stories import QUESTIONS, STORIES, Question

POSTS = 3 * len(STORIES)
_STEP = timedelta(minutes=23)
# The latest posts get a real discussion, and the rest a little.
_BUSY_POSTS = 12
# Each has the bell on for one other, so that it rings now and then whoever a visitor signs in as.
_BELLS = set(itertools.pairwise((*PEOPLE, PEOPLE[0])))


async def write_posts(backend: Client) -> None:
    if (await backend.user(BACKEND)).name:
        return

    await asyncio.gather(
        *(
            backend.update_user(person.id, name=person.name, bio=person.bio, avatar=person.avatar)
            for person in PEOPLE
        ),
        *(backend.put_community(each.name, title=each.title, rules=each.rules) for each in COMMUNITIES),
    )
    await asyncio.gather(
        *(
            backend.as_user(fan.id).follow(person.id, notify="all" if (fan, person) in _BELLS else "none")
            for fan, person in itertools.permutations(PEOPLE, 2)
        ),
        *(
            backend.as_user(fan.id).follow(community.name, kind="community")
            for fan, community in itertools.product(PEOPLE, COMMUNITIES)
        ),
    )
    random, now = Random(0), datetime.now(UTC)
    # Backwards from the order in which they go on being told, so that none comes twice on a screen.
    stories = itertools.islice(itertools.cycle(reversed(STORIES)), POSTS)
    await asyncio.gather(
        *(
            backend.as_user(story.author).create_post(
                story.body,
                title=story.title,
                community=story.community,
                foreign_id=f"history-{number}",
                created_at=now - _STEP * (number + 0.5 + random.random() / 2),
            )
            for number, story in enumerate(stories)
        )
    )
    await backend.update_user(BACKEND, name="The demo")


async def discuss_posts(backend: Client) -> None:
    """Newest first, while the demo is already open."""
    if (await backend.user(BACKEND)).bio:
        return

    for number in range(POSTS):
        with despite_visitors():
            await _discuss(backend, await backend.post(f"ext:history-{number}"), number)
            if number < len(QUESTIONS):
                await _ask_and_answer(backend, QUESTIONS[number], number)
    await backend.update_user(BACKEND, bio="Its history is complete")


async def _ask_and_answer(backend: Client, question: Question, number: int) -> None:
    """It is old enough to be out of sight when it is asked again."""
    asker, asked_at = backend.as_user(question.author), datetime.now(UTC) - timedelta(hours=9 + number)
    post = await ask(asker, question, foreign_id=f"question-{number}", created_at=asked_at)
    await _applaud(backend, Random(number), post, 12)
    for turn, (speaker, text) in enumerate(question.answers):
        answer = await backend.as_user(speaker).create_comment(
            post.id,
            text,
            foreign_id=f"question-{number}-{turn}",
            created_at=asked_at + timedelta(minutes=5 * (turn + 1)),
        )
        await _applaud(backend, Random(number), answer, 18 // (turn + 1))
        if turn == 0:
            await asker.accept(post.id, answer.id)


async def _applaud(backend: Client, random: Random, item: Post | Comment, most: int) -> None:
    voters = [backend.as_user(each) for each in random.sample(CROWD, random.randint(most // 6, most))]
    await asyncio.gather(*(voter.vote(item.id, 1) for voter in voters))
    if isinstance(item, Post):
        await asyncio.gather(*(voter.ping_view(item.id) for voter in voters))


async def _discuss(backend: Client, post: Post, number: int) -> None:
    random, is_busy = Random(number), number < _BUSY_POSTS

    await _applaud(backend, random, post, 60 if is_busy else 12)
    comments: list[Comment] = []
    for turn in range(random.randint(5, 12) if is_busy else random.randint(0, 3)):
        if line := something_to_say(random, post, comments):
            comment = await backend.as_user(line.speaker).create_comment(
                post.id,
                line.body,
                parent_id=line.parent_id,
                foreign_id=f"history-{number}-{turn}",
                created_at=post.created_at + timedelta(seconds=50 * (turn + 1)),
            )
            comments.append(comment)
            await _applaud(backend, random, comment, 10 if is_busy else 1)
