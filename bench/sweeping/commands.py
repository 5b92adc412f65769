"""The `feedline` commands. Each is timed once, from its start to its end, or to its first line."""

import asyncio
import itertools
import subprocess

import orjson
from feedline.server.cli import feedline
from servers import FEEDLINE

from .timing import require_all

_RING = [f"ringer{number}" for number in range(3)]


def _ring():
    for author, number in itertools.product(_RING, range(10)):
        yield {"type": "post", "id": f"{author}.{number}", "author": author, "body": "Vote for me"}
        for voter in _RING:
            yield {"type": "vote", "user": voter, "post_id": f"{author}.{number}", "value": 1}


async def _timed(site, name, arguments, is_right, *, endless=False, needed=False, environment=None):
    async def run(_):
        process = await asyncio.create_subprocess_exec(
            *FEEDLINE,
            *arguments,
            env=environment or site.servers.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        started.append(process)
        return await (process.stdout.readline() if endless else process.stdout.read())

    async def check(output, _):
        if endless:
            started[0].terminate()
        return (await started[0].wait() == 0 or endless) and is_right(output.decode())

    started = []
    return await site.time(f"feedline {name}", run, check, [None], needed=needed)


async def beside_a_node(site):
    since = (await site.backend.posts_by("star")).position
    post = await site.user("star").create_post("Tail")
    arguments = "tail", "home", "--url", site.url, "--token", site.token("reader4"), "--since", since
    await _timed(site, "tail", arguments, lambda line: post.id in line, endless=True)


async def alone(site):
    """With no node, which would answer an import by checking every post against the search index."""
    folder = site.servers.folder

    async def run(command, text, *more, **options):
        return await _timed(site, command, [*command.split(), *more], lambda out: text in out, **options)

    await run("token", ".", "ann")
    await run("migrate", "")
    await run("serve", "http", "--port", "0", endless=True)
    embedded = {
        k: v for k, v in site.servers.environment.items() if k not in ("FEEDLINE_DATABASE", "FEEDLINE_REDIS")
    }
    await run("demo", "http", "--port", "0", endless=True, environment=embedded)
    for job in "retention", "deletions", "media", "search", "views", "bell":
        await run(f"job {job}", "Ran")

    (folder / "follows.txt").write_text("".join(f"late{n} user{n % 100}\n" for n in range(2_000)))
    await run("import --follows", "added: 2,000", folder / "follows.txt")
    if site.time.wants("feedline rings"):
        (folder / "ring.jsonl").write_bytes(b"\n".join(map(orjson.dumps, _ring())))
        await run("import", "90", folder / "ring.jsonl", needed=True)
        await run("job rings", "Ran", needed=True)
        (listed,) = await run("rings list", _RING[0], needed=True)
        ring = next(
            each["id"] for each in map(orjson.loads, listed.splitlines()) if _RING[0] in each["members"]
        )
        await run("rings dismiss", "Dismissed", ring)
        await run("rings reverse", "60", ring)

    def has_the_posts(_):
        with (folder / "out.jsonl").open("rb") as file:
            return sum(line.startswith(b'{"type":"post"') for line in file) > site.size.posts

    await _timed(site, "export", ["export", folder / "out.jsonl"], has_the_posts)
    if site.time.wants_all:
        timed = [name.split()[1] for name in site.time.rows if name.startswith("feedline ")]
        require_all("commands", feedline.commands, timed)
