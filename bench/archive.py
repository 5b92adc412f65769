"""Imports a made-up archive into each database, and exports it again: time, CPU time and peak memory.

Each size gets an empty, durable database. Flat memory shows as the same peak at every size.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import orjson
from servers import FEEDLINE, Servers

AUTHORS, COMMUNITIES = 20_000, 100
WORDS = ["feed", "line", "socket", "morning", "river", "a", "the", "of", "question", "café", "because", "new"]


def records(posts, discussed):
    """Posts of about 200 characters, spread over a year in no order. Half are in a community."""
    dice, start = random.Random(1), datetime(2024, 1, 1, tzinfo=UTC)
    texts = [" ".join(dice.choices(WORDS, k=36)) for _ in range(1_000)]

    def someone():
        return f"user{dice.randrange(AUTHORS)}"

    yield from ({"type": "community", "name": f"place{number}"} for number in range(COMMUNITIES))
    for number in range(posts):
        created_at = start + timedelta(seconds=dice.uniform(0, 365 * 86_400))
        common = {"body": dice.choice(texts), "created_at": created_at}
        community = f"place{dice.randrange(COMMUNITIES)}" if number % 2 else None
        yield {"type": "post", "id": number, "author": someone(), "community": community, **common}
        if discussed:
            yield {
                "type": "comment",
                "id": f"c{number}",
                "post_id": number // 10,
                "author": someone(),
                **common,
            }
            yield {"type": "vote", "user": f"user{number}", "post_id": dice.randrange(posts), "value": 1}


def measure(servers, label, arguments, on_postgres):
    def database_seconds():
        """PostgreSQL's own count includes the children that have ended."""
        if not on_postgres:
            return 0
        stat = Path(f"/proc/{servers.postgres.popen.pid}/stat").read_text()
        return sum(map(int, stat.rpartition(")")[2].split()[11:15])) / os.sysconf("SC_CLK_TCK")

    before, began = database_seconds(), time.monotonic()
    process = subprocess.Popen([*FEEDLINE, *arguments], env=servers.environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - began
    if status:
        sys.exit(f"{label} failed")
    # The connections' processes take a moment to end.
    time.sleep(0.5)
    cpu = f"{usage.ru_utime + usage.ru_stime:8.1f} {database_seconds() - before:14.1f}"
    print(f"{label:30} {seconds:8.1f} {cpu} {usage.ru_maxrss / 1024:9.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--on", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    parser.add_argument("--discussed", action="store_true", help="add a comment and a vote for each post")
    options = parser.parse_args()

    print(f"{'':30} {'seconds':>8} {'CPU s':>8} {'PostgreSQL s':>14} {'peak MiB':>9}")
    with Servers() as servers:
        archive, copy = servers.folder / "in.jsonl", servers.folder / "out.jsonl"
        for posts in options.posts:
            with archive.open("wb") as file:
                file.writelines(orjson.dumps(record) + b"\n" for record in records(posts, options.discussed))
            for name in options.on:
                on_postgres = name == "postgres"
                place = (
                    servers.postgres.new_database()
                    if on_postgres
                    else f"sqlite:///{servers.folder}/{posts}.db"
                )
                for command, path in ("import", archive), ("export", copy):
                    measure(
                        servers,
                        f"{command} {posts:,}, {name}",
                        [command, path, "--database", place],
                        on_postgres,
                    )
                with copy.open("rb") as file:
                    if sum(line.startswith(b'{"type":"post"') for line in file) != posts:
                        sys.exit("the export does not hold every post")


if __name__ == "__main__":
    main()
