"""Home pages under load, of readers who each follow 200 sources."""

import itertools
import sys

import orjson
from hammer import hammer
from wire import http_request

_COLD_READERS = 1_000


def under_load(site):
    """For a node that has served nothing yet, beside an empty Redis. Yields the lines of the report."""
    readers = range(min(site.size.readers, _COLD_READERS))
    requests = [http_request("GET", "/v1/home", site.token(f"reader{n}"), b"") for n in readers]

    def is_full(body):
        return body.count(b'"accepted_id"') == 20

    def is_in_order(body):
        ids = [int(post["id"]) for post in orjson.loads(body)["items"]]
        return is_full(body) and ids == sorted(set(ids), reverse=True)

    for name, load, is_right, options in [
        (
            "cold: each reader's first, one at a time",
            requests,
            is_in_order,
            {"connections": 1, "seconds": 600},
        ),
        ("warm: over 64 connections", itertools.cycle(requests), is_full, {}),
    ]:
        before = site.time.cpu_seconds()
        count, rate, median_ms, p99_ms = hammer(site.url, load, is_right, **options)
        cpu_ms = (site.time.cpu_seconds() - before) * 1e3 / count
        delays = f"median {median_ms:.1f} ms, p99 {p99_ms:.1f} ms"
        yield f"{name:42}{rate:7,.0f}/s, {delays}, {cpu_ms:.2f} ms of CPU each"


async def check(site):
    """A home is the newest posts of all that its reader follows."""
    reader, posts = site.user("reader1"), set()
    sources = [reader.posts_by(user.id) async for user in reader.following("reader1")]
    sources += [reader.posts_in(community.name) async for community in reader.followed_communities()]
    sources += [reader.posts_tagged(tag.name) async for tag in reader.followed_tags()]
    for source in sources:
        posts.update(int(post.id) for post in (await source).items)
    if [int(post.id) for post in (await reader.home()).items] != sorted(posts, reverse=True)[:20]:
        sys.exit("FAILED: a home page is not the newest posts of its sources")
