"""Requests made up from /openapi.json must bring no 500, and no answer that it does not describe.

SCHEMATHESIS=long (`make fuzz`) runs far more cases, with boundary values and sequences of calls.
SCHEMATHESIS_SEED chooses other cases.
"""

import asyncio
import json
import os
import re
import sys
from asyncio.subprocess import PIPE, STDOUT
from urllib.parse import urlsplit

import pytest

from ...support.requests import send

LONG = os.environ.get("SCHEMATHESIS") == "long"
CASES = 150 if LONG else 4
ITEMS = 200 if LONG else 30
PHASES = "coverage,fuzzing,stateful" if LONG else "fuzzing"

# Made-up values would nearly all be refused, so most are replaced by real ones. The first match applies.
_NEW_ITEM = {"header.Idempotency-Key": "keys", "body.created_at": "times", "body.body": "texts"}
REAL_VALUES = {
    "^/v1/posts$": _NEW_ITEM | {"body.community": "communities"},
    "^/v1/posts/.*/comments$": _NEW_ITEM | {"path.id": "posts"},
    "^/v1/posts/.*/accepted$": {"path.id": "questions", "body.comment_id": "answers", "query.as": "authors"},
    "^/v1/posts/.*/rollback$": {"path.id": "questions", "body.revision": "ones", "query.as": "authors"},
    "^/v1/comments/.*/rollback$": {"path.id": "answers", "body.revision": "ones", "query.as": "authors"},
    "^/v1/(posts|votes)/": {"path.id": "posts", "query.as": "authors"},
    "^/v1/comments/": {"path.id": "comments", "query.as": "authors"},
    "^/v1/users/": {"path.id": "users"},
    "^/v1/(communities|follows)/": {"path.name": "communities"},
}
# Each waits up to a second for all nodes to know. They get users of their own, whom they lock out.
SLOW = "revoke_tokens", "suspend_user", "lift_suspension", "erase_user"
# Streams are tested with the sessions. A node's real id would drain the one node that there is.
NEVER_SERVED = ("/v1/events", "/v1/stream", "/v1/ops/nodes/{id}/drain")


async def seed(site):
    """Enough of each that the deletions leave some."""
    ann, bob = site.client("ann"), site.client("bob")
    await site.backend().put_community("club")
    await ann.follow("bob")
    await site.client("backend").follow("club")
    await site.client("backend").follow("club", kind="community")
    host, *posts = await asyncio.gather(*(ann.create_post("x", community="club") for _ in range(ITEMS)))
    top = await bob.create_comment(host.id, "x")
    replies = (ann.create_comment(host.id, "x", parent_id=top.id) for _ in range(ITEMS))
    comments = await asyncio.gather(*replies)
    await asyncio.gather(*(bob.create_comment(post.id, "x") for post in posts))
    question = await ann.create_post("x", kind="question")
    answer = await ann.create_comment(question.id, "x")
    for path in f"/v1/posts/{question.id}", f"/v1/comments/{answer.id}":
        await ann.request("PATCH", path, {"body": "y"})
    return {
        "questions": [question.id],
        "answers": [answer.id],
        "ones": [1],
        "outcasts": ["troll"],
        "posts": [post.id for post in posts],
        "comments": [comment.id for comment in comments],
        "authors": ["ann"],
        "users": ["ann", "bob"],
        "keys": [f"key-{number}" for number in range(1000)],
        "texts": ["x", "two\nlines, Zoë"],
        "communities": ["club"],
        "times": ["1970-01-01T00:00:00Z", "2020-02-29T23:59:59.999999-23:59"],
    }


def configuration(real):
    lines = [f"generation.max-examples = {CASES}"]
    lines += [f"dictionaries.{name}.values = {json.dumps(values)}" for name, values in real.items()]
    lines += ["[[operations]]", f"include-operation-id = {json.dumps(SLOW)}"]
    lines += [f"generation.max-examples = {CASES // 4}", "parameters.'path.id' = { dictionary = 'outcasts' }"]
    for paths, parameters in REAL_VALUES.items():
        lines += ["[[operations]]", f"include-path-regex = '{paths}'"]
        # A new post has many fields, and each is a chance to be refused.
        lines += [f"generation.max-examples = {CASES * 5}"] if "body.body" in parameters else []
        lines += [
            f"parameters.'{parameter}' = {{ dictionary = '{name}', probability = 0.8 }}"
            for parameter, name in parameters.items()
        ]
    return "\n".join(lines)


@pytest.mark.timeout(1800 if LONG else 300)
@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_no_500_and_no_mismatch(site, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(configuration(await seed(site)))
    token = site.token("backend", scope="backend ops")
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/openapi.json", "--phases", PHASES),
        *("--header", f"Authorization: Bearer {token}", "--seed", os.environ.get("SCHEMATHESIS_SEED", "1")),
        # Its answer never ends.
        *("--exclude-path", "/v1/events"),
        # A schema cannot say that a cursor must be one that the server gave out, or that a post needs text.
        *("--checks", "all", "--exclude-checks", "positive_data_acceptance"),
        *("--suppress-health-check", "all", "--generation-database", "none", "--no-shrink", "--no-color"),
        *("--max-redirects", "0", "--report-har-path", "traffic.har"),
        cwd=tmp_path,
        stdout=PIPE,
        stderr=STDOUT,
    )
    try:
        output = (await process.communicate())[0].decode()
    finally:
        if process.returncode is None:
            process.kill()
    print(output)
    assert process.returncode == 0

    served = {
        (entry["request"]["method"].lower(), urlsplit(entry["request"]["url"]).path)
        for entry in json.loads((tmp_path / "traffic.har").read_bytes())["log"]["entries"]
        if 200 <= entry["response"]["status"] < 300
    }
    always_refused = {
        f"{method.upper()} {path}"
        for path, methods in (await send(site.url, "GET", "/openapi.json")).json["paths"].items()
        for method in methods
        if path not in NEVER_SERVED
        if not any(
            used == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), target)
            for used, target in served
        )
    }
    print("Always refused:", *sorted(always_refused), sep="\n")
    # A few cases may all miss by chance. test_callers.py has every route served, and checks its answer.
    assert len(always_refused) <= (0 if LONG else 5)
