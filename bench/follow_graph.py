"""Checks delivery on a real follow graph, and exits with 1 if anything is wrong.

Imports a follows table, starts the nodes, connects people to `home`, and has many authors post at once.
Each socket must get exactly the posts due to it, once and in commit order, and its pages must agree.
Any other flag is passed on to `feedline serve`.
"""

import argparse
import asyncio
import itertools
import random
import resource
import sys
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import uvloop
from audience import for_each
from feedline.clients import Client, FeedlineError, sign_token
from feedline.content import follow_table
from feedline.protocol.errors import SetupError
from feedline.protocol.position import Position
from servers import Servers

# Every reader follows this account. Its one post comes last, so whoever has that has all that will come.
CLOSER = "follow-graph-closer"
DELIVERY_SECONDS = 60


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("file", type=Path, help="two columns: follower, followed")
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database (default: SQLite)")
    parser.add_argument("--cluster", action="store_true", help="start a private PostgreSQL and Redis")
    for name, default, meaning in [
        ("--nodes", 1, "servers to spread the clients over"),
        ("--readers", 1000, "people to connect"),
        ("--authors", 400, "people who post; up to half are celebrities"),
        ("--posts", 5, "posts by each author"),
        ("--celebrity-threshold", 100, "followers that make a celebrity"),
        ("--seed", 1, "decides who reads and who posts"),
    ]:
        parser.add_argument(name, type=int, default=default, help=f"{meaning} (default: {default})")
    return parser.parse_known_args()


def cast(options):
    """Who reads, with all whose posts are due to each; and who posts."""
    following = defaultdict(set)
    for follower, followed in follow_table.read(options.file):
        if follower != followed:
            following[follower].add(followed)
    followers = Counter(itertools.chain.from_iterable(following.values()))
    famous = {user for user, count in followers.items() if count >= options.celebrity_threshold}
    chance = random.Random(options.seed)

    def some(people, count):
        return chance.sample(sorted(people), min(count, len(people)))

    celebrities = some(famous, options.authors // 2)
    ordinary = some(followers.keys() - famous, options.authors - len(celebrities))
    readers = {user: following[user] | {user, CLOSER} for user in some(following, options.readers)}
    print(f"{len(readers):,} readers; {len(celebrities)} celebrities and {len(ordinary)} ordinary authors")
    return readers, some(celebrities + ordinary, options.authors)


class Listener:
    """Keeps all that a subscription brings, up to the closing post."""

    def __init__(self, subscription):
        self.subscription = subscription
        self.ids, self.positions = [], []
        self.task = asyncio.create_task(self._listen())

    async def connected(self):
        waiting = asyncio.create_task(self.subscription.connected.wait())
        await asyncio.wait([waiting, self.task], return_when=asyncio.FIRST_COMPLETED)
        if self.task.done():
            waiting.cancel()
            self.task.result()
        return self

    async def _listen(self):
        async for event in self.subscription:
            # Nothing else is due, so anything else is kept by name, to show up as a fault.
            created = event.type == "post.created"
            self.ids.append(event.data["id"] if created else event.type)
            if created:
                self.positions.append(event.position)
                if event.data["author"]["id"] == CLOSER:
                    return


async def exercise(urls, secret, readers, authors, posts_each):
    """Returns the author of each acknowledged post, the `all` channel, and each reader's socket and pages."""
    async with AsyncExitStack() as stack:
        turns = itertools.cycle(urls)

        def client(user, **claims):
            opened = Client(next(turns), sign_token(secret, user, **claims))
            stack.push_async_callback(opened.close)
            return opened

        def listen(client, channel):
            listener = Listener(client.subscribe(channel))
            stack.callback(listener.task.cancel)
            return listener.connected()

        clients = {user: client(user) for user in readers}
        await for_each(lambda user: clients[user].follow(CLOSER), readers)
        everything = await listen(client("backend", scope="backend"), "all")
        sockets = await for_each(lambda user: listen(clients[user], "home"), readers)

        author_of = {}

        async def post(author, count=posts_each):
            # As the backend, which has no rate limit.
            writer = client("backend", scope="backend")
            writer.acting_as = author
            for number in range(count):
                author_of[(await writer.create_post(f"Post {number} by {author}")).id] = author

        began = time.monotonic()
        await for_each(post, authors)
        await post(CLOSER, 1)
        tasks = [listener.task for listener in (everything, *sockets.values())]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*tasks), DELIVERY_SECONDS)
        deliveries = sum(len(socket.ids) for socket in sockets.values())
        print(f"{len(author_of):,} posts, {deliveries:,} deliveries in {time.monotonic() - began:.1f} s")

        async def scroll(user):
            return [post.id async for post in clients[user].home()]

        began = time.monotonic()
        pages = await for_each(scroll, readers)
        print(f"{sum(map(len, pages.values())):,} posts scrolled in {time.monotonic() - began:.1f} s")
        return author_of, everything, {user: socket.ids for user, socket in sockets.items()}, pages


def difference(got, due):
    """None if there is none."""
    if got == due:
        return None
    counts = {
        "missing": len(set(due) - set(got)),
        "not due": len(set(got) - set(due)),
        "repeated": len(got) - len(set(got)),
    }
    return ", ".join(f"{count} {fault}" for fault, count in counts.items() if count) or "out of order"


def faults(readers, author_of, everything, sockets, pages):
    order = everything.ids
    if found := difference(sorted(order), sorted(author_of)):
        yield f"the all channel: {found}"
    commits = [Position.parse(position).seq for position in everything.positions]
    if found := difference(commits, sorted(set(commits))):
        yield f"the positions on the all channel: {found}"

    for user, sources in readers.items():
        due = [post for post in order if author_of.get(post) in sources]
        if found := difference(sockets[user], due):
            yield f"the socket of {user}: {found}"
        if found := difference(pages[user], due[::-1]):
            yield f"the pages of {user}: {found}"


def main():
    options, serve_flags = parse_arguments()
    readers, authors = cast(options)
    # Each reader holds a socket and an HTTP connection.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4 * len(readers) + 4096)), hard))

    with Servers() as servers:
        servers.environment["FEEDLINE_CELEBRITY_THRESHOLD"] = str(options.celebrity_threshold)
        if options.cluster:
            servers.use_cluster()
        if options.database:
            servers.environment["FEEDLINE_DATABASE"] = options.database
        servers.import_follows(options.file)
        urls, secret = [servers.start_node(*serve_flags) for _ in range(options.nodes)], servers.secret
        found = list(faults(readers, *uvloop.run(exercise(urls, secret, readers, authors, options.posts))))

    if found:
        sys.exit("\n".join([*found[:20], f"FAILED: {len(found):,} faults"]))
    print("OK: each socket got exactly its posts, once and in commit order, and its pages agree")


if __name__ == "__main__":
    try:
        main()
    except (SetupError, FeedlineError) as error:
        sys.exit(str(error))
