"""A post by an account with a million followers, beside one by an account that is only just a celebrity.

Two nodes, with the same hundred followers of both connected. The two accounts post in turns.
"""

import statistics
import sys
import time
from collections import Counter, defaultdict

import asyncpg
from audience import Audience
from feedline.content.followers import bucket_of
from feedline.store.tables import OPEN
from servers import run_on_cluster

THRESHOLD = 10_000
FOLLOWERS = {"star": THRESHOLD, "megastar": 1_000_000}
CONNECTED = 100
ROUNDS, POSTS_A_ROUND = 10, 25


def person(number):
    return f"person{number:07}"


async def add_followers(servers):
    """Both become celebrities by an import. The rest of the million are copied in, to save a minute."""
    table = servers.folder / "follows.txt"
    table.write_text("".join(f"{person(n)} {author}\n" for author in FOLLOWERS for n in range(THRESHOLD)))
    servers.import_follows(table)

    connection = await asyncpg.connect(servers.postgres.url())
    since = await connection.fetchval("SELECT seq FROM head")
    people = map(person, range(THRESHOLD, FOLLOWERS["megastar"]))
    await connection.copy_records_to_table(
        "relations",
        columns=["owner", "kind", "until", "source", "since", "bucket", "notify", "created_at"],
        records=(
            (each, "follow", OPEN, "user:megastar", since, bucket_of(each), "none", 0) for each in people
        ),
    )
    count = "SELECT count(*) FROM relations WHERE source = 'user:megastar'"
    await connection.execute(f"UPDATE users SET followers = ({count}) WHERE id = 'megastar'")
    await connection.execute("VACUUM ANALYZE")
    await connection.close()


async def compare(servers, stack):
    await add_followers(servers)
    urls, audience = [servers.start_node() for _ in range(2)], Audience()
    for number in range(CONNECTED):
        await audience.add(
            await stack.enter_async_context(servers.client(urls[number % 2], person(number))), "home"
        )
    authors = {name: await stack.enter_async_context(servers.client(urls[0], name)) for name in FOLLOWERS}
    posted = []

    async def post(author):
        began = time.perf_counter()
        posted.append((await authors[author].create_post("Hello")).id)
        return await audience.landed(posted[-1]) - began

    def used():
        commands = servers.redis.info("total_commands_processed")
        return Counter(commands=commands, cpu=sum(servers.cpu_seconds().values()))

    for author in [*authors] * POSTS_A_ROUND:
        await post(author)
    seconds, costs = defaultdict(list), defaultdict(Counter)
    for author in [*authors] * ROUNDS:
        before = used()
        seconds[author] += [await post(author) for _ in range(POSTS_A_ROUND)]
        costs[author] += used() - before

    print(f"{'Followers':>10}{'median ms':>12}{'ms of CPU':>12}{'Redis commands':>16}")
    figures = []
    for author, client in authors.items():
        count, cost = len(seconds[author]), costs[author]
        figures.append(
            [statistics.median(seconds[author]) * 1e3, cost["cpu"] * 1e3 / count, cost["commands"] / count]
        )
        if (followers := (await client.user(author)).followers) != FOLLOWERS[author]:
            sys.exit(f"FAILED: {author} has {followers:,} followers")
        print("{:10,}{:12.2f}{:12.2f}{:16.1f}".format(followers, *figures[-1]))
    print(
        "{:>10}{:11.2f}x{:11.2f}x{:15.2f}x".format("Ratio", *(b / a for a, b in zip(*figures, strict=True)))
    )

    audience.check(posted)
    page = await (await stack.enter_async_context(servers.client(urls[1], person(999_999)))).home()
    if [each.id for each in page.items] != posted[:-21:-1]:
        sys.exit("FAILED: the millionth follower's page is wrong")
    print(
        f"OK: {CONNECTED} sockets each got all {len(posted)} posts, and the millionth follower's page agrees"
    )


if __name__ == "__main__":
    run_on_cluster(compare)
