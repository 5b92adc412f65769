"""What the sample people do. They use the Python client, as any other program would."""

import asyncio
import itertools
from collections import deque
from collections.abc import AsyncGenerator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from random import Random

from ...clients import Client, FeedlineError, sign_token
from ...protocol.models import Post
from .cast import AFTERTHOUGHTS, PEOPLE, Person

Clients = Mapping[Person, Client]

HISTORY_POSTS = 180
_HISTORY_STEP = timedelta(minutes=23)
# Never handed out, and it must last as long as the demo runs.
_TOKEN_SECONDS = 10 * 365 * 24 * 3600
_BACKEND = "demo-backend"


@asynccontextmanager
async def clients_of_people(url: str, secret: str) -> AsyncGenerator[Clients]:
    """Each is the backend acting for one person, since only the backend may backdate a post."""
    token = sign_token(secret, _BACKEND, scope="backend", ttl_seconds=_TOKEN_SECONDS)
    async with AsyncExitStack() as stack:
        yield {
            person: await stack.enter_async_context(Client(url, token, acting_as=person.id))
            for person in PEOPLE
        }


async def seed(clients: Clients) -> None:
    """Each step is safe to repeat after a crash. The last marks it done, so later changes are left alone."""
    anyone = clients[PEOPLE[0]]
    if (await anyone.user(_BACKEND)).name:
        return

    await asyncio.gather(
        *(
            client.update_user(person.id, name=person.name, bio=person.bio)
            for person, client in clients.items()
        ),
        *(clients[fan].follow(person.id) for fan, person in itertools.permutations(PEOPLE, 2)),
    )
    random, now = Random(0), datetime.now(UTC)
    for first in range(0, HISTORY_POSTS, len(PEOPLE)):
        await asyncio.gather(
            *(
                clients[person].create_post(
                    person.remark(random),
                    foreign_id=f"history-{number}",
                    created_at=now - _HISTORY_STEP * (number + random.random()),
                )
                for number, person in enumerate(random.sample(PEOPLE, len(PEOPLE)), first)
            )
        )
    await anyone.update_user(_BACKEND, name="The demo")


async def keep_busy(clients: Clients, pause_seconds: float = 2) -> None:
    """Edits and deletions fall on the latest posts, where a reader sees them happen."""
    random = Random()
    recent: deque[tuple[Client, Post]] = deque(maxlen=4)
    speakers = itertools.cycle(random.sample(PEOPLE, len(PEOPLE)))
    for action in itertools.cycle(("post", "post", "edit", "post", "delete", "post", "post", "post")):
        if action == "post":
            person = next(speakers)
            recent.append((clients[person], await clients[person].create_post(person.remark(random))))
        else:
            client, post = chosen = random.choice(recent)
            recent.remove(chosen)
            try:
                if action == "edit":
                    await client.edit_post(post.id, body=f"{post.body}\n{random.choice(AFTERTHOUGHTS)}")
                else:
                    await client.delete_post(post.id)
            except FeedlineError as error:
                # A visitor, signed in as its author, may have deleted it first.
                if error.code != "not_found":
                    raise
        await asyncio.sleep(pause_seconds * random.uniform(0.5, 1.5))
