"""The Python examples, and the snippets in the docs, run as they are written."""

import ast
import asyncio
import json
import random
import re
import runpy
import signal
import sys
from asyncio.subprocess import PIPE
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
from feedline.clients import Client

from .support.gateway import LOSE_ANSWER, Gateway
from .support.nodes import environment
from .support.requests import refusal
from .support.site import SECRET, until

ROOT = Path(__file__).parents[1]
KILLS = 9

pytestmark = pytest.mark.parametrize("deployment", ["sqlite"])


@pytest.fixture
def start(site, stack, tmp_path):
    async def start(user, *command, url=None):
        token = site.token(user)
        variables = environment(FEEDLINE_URL=url or site.url, FEEDLINE_TOKEN=token, TOKEN=token, no_proxy="*")
        process = await asyncio.create_subprocess_exec(*command, env=variables, cwd=tmp_path, stdout=PIPE)
        stack.push_async_callback(process.wait)
        stack.callback(lambda: process.returncode is None and process.kill())
        return process

    return start


def snippet(page, containing):
    blocks = re.findall(r"^```\w*\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)
    (found,) = [block for block in blocks if containing in block]
    return found


@pytest.fixture
async def gateway(site):
    async with Gateway(site.url) as gateway:
        yield gateway


async def answered(client, community):
    """How many replies the bot has made to each comment."""
    comments = client.comments_in(community, limit=100)
    return Counter([each.parent_id async for each in comments if each.author.id == "bot"])


async def test_a_bot_killed_at_random_answers_each_comment_exactly_once(site, gateway, start, tmp_path):
    chance, backend = random.Random(5), site.backend()
    ann = backend.as_user("ann")
    await backend.put_community("python")
    old = await ann.create_post("old", community="python", created_at=datetime(2015, 1, 1, tzinfo=UTC))
    posts = [old, await ann.create_post("new", community="python")]
    elsewhere = await ann.create_post("in no community")
    await ann.create_comment(old.id, "from before there was a bot")
    comments = []

    async def discuss():
        """Comments and replies, among all else that the channel carries."""
        for _ in range(15):
            parent = chance.choice(comments) if comments and chance.random() < 0.5 else None
            post = parent.post_id if parent else chance.choice(posts).id
            comments.append(await ann.create_comment(post, "a question", parent_id=parent and parent.id))
        await ann.edit_comment(chance.choice(comments).id, f"edited at {len(comments)}")
        await ann.create_comment(elsewhere.id, "not for the bot")
        await backend.as_user("bot").block(f"troll-{len(comments)}")

    async def start_bot():
        gateway.requests.clear()
        return await start("bot", sys.executable, ROOT / "examples/reply_bot.py", "python", url=gateway.url)

    async def has_asked(times):
        await until(lambda: len(gateway.requests) >= times or bot.returncode is not None)

    async def has_answered(comment):
        return comment.id in await answered(ann, "python")

    bot = await start_bot()
    await until((tmp_path / "bot.position").exists)
    for kill in range(KILLS):
        talking, moment = asyncio.create_task(discuss()), chance.randint(2, 10)
        # Chance might miss the worst moments: a reply is still on its way, or is committed unknown to it.
        faults = [[], [b""], [LOSE_ANSWER] * 99][kill % 3]
        gateway.faults = [None] * moment + faults
        moment += len(faults[:2])
        await has_asked(moment)
        await asyncio.sleep(chance.uniform(0, 0.005))
        bot.kill()
        assert await bot.wait() == -signal.SIGKILL
        await gateway.cut()
        gateway.faults = []
        await talking
        await ann.delete_comment((await ann.create_comment(old.id, "withdrawn while it is down")).id)
        bot = await start_bot()

    # Events come in order, so by the second of these it has also seen its own replies to all the rest.
    for _ in range(2):
        comments.append(await ann.create_comment(old.id, "one more"))
        await until(lambda: has_answered(comments[-1]))
    assert await answered(ann, "python") == Counter(comment.id for comment in comments)
    assert len([each async for each in ann.comments_on(elsewhere.id)]) == KILLS


async def test_the_bot_in_the_docs_has_ten_lines_and_replies(site, start, tmp_path):
    code, ann = snippet("python-client.md", "reply_once"), site.client("ann")
    assert len([line for line in code.splitlines() if line]) <= 10
    await site.backend().put_community("python")
    post = await ann.create_post("post", community="python")
    await start("bot", sys.executable, "-c", code)
    await until((tmp_path / "bot.position").exists)
    comment = await ann.create_comment(post.id, "hello")
    assert await until(lambda: answered(ann, "python")) == {comment.id: 1}


async def test_the_other_snippets_of_the_python_client(site, monkeypatch, capsys):
    ann = site.client("ann")
    await site.backend().put_community("python")
    await ann.create_comment((await ann.create_post("post", community="python")).id, "a comment")
    code = compile(snippet("python-client.md", "posts_in("), "docs", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    await eval(code, {"client": ann})

    monkeypatch.setenv("FEEDLINE_URL", site.url)
    monkeypatch.setenv("FEEDLINE_SECRET", SECRET)
    await asyncio.to_thread(exec, snippet("python-client.md", "BlockingClient("), names := {})
    assert capsys.readouterr().out == "a comment\nHello\npost\n"

    names |= {"FEEDLINE_URL": site.url, "SECRET": SECRET}
    names |= {"id": 1, "author": "ann", "body": "Edited", "created_at": None}
    for containing in "ext:article", "update_user":
        await asyncio.to_thread(exec, snippet("integration.md", containing), names)
    assert [(post.author.name, post.body) async for post in ann.home()] == [("Ann", "post")]


@pytest.mark.parametrize(
    ("page", "containing"),
    [("integration.md", "import connect"), ("integration.md", "curl -N"), ("protocol.md", "curl -N")],
)
async def test_stock_clients_work_from_the_docs_alone(site, start, page, containing):
    code = snippet(page, containing)
    if "curl" in containing:
        line = code.splitlines()[0].removeprefix("$ ").replace("http://127.0.0.1:8080", site.url)
        process = await start("ann", "sh", "-c", f"exec {line} --silent")
    else:
        process = await start("ann", sys.executable, "-c", code)

    async def next_with_position():
        async for line in process.stdout:
            if line.startswith((b"{", b"data:")) and b"position" in line:
                return json.loads(line.removeprefix(b"data:"))

    assert (await asyncio.wait_for(next_with_position(), 20))["ok"]
    await site.client("ann").create_post("two\nlines, Zoë")
    event = await asyncio.wait_for(next_with_position(), 20)
    assert (event["type"], event["data"]["body"]) == ("post.created", "two\nlines, Zoë")


@pytest.fixture
def blog(gateway, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {
        "FEEDLINE_URL": gateway.url,
        "FEEDLINE_SECRET": SECRET,
        "FLASK_SECRET_KEY": "k",
    }.items():
        monkeypatch.setenv(name, value)
    return runpy.run_path(str(ROOT / "examples/flask_backend.py"), run_name="blog")["app"]


def visitor(blog, user):
    browser = blog.test_client()
    with browser.session_transaction() as session:
        session["user"] = user
    return lambda method, path, **form: asyncio.to_thread(browser.open, path, method=method, data=form)


async def test_the_backend_signs_tokens_and_mirrors_its_articles(site, gateway, blog):
    ann, bob = visitor(blog, "ann"), visitor(blog, "bob")
    assert (await visitor(blog, None)("GET", "/feedline-token")).status_code == 401

    async with Client(site.url, (await bob("GET", "/feedline-token")).json["token"]) as reader:
        await reader.follow("ann")
        assert await refusal(reader.create_post("around the blog")) == (403, "forbidden")

        gateway.faults = [LOSE_ANSWER]
        id = (await ann("POST", "/articles", body="first")).json["id"]
        (post,) = (await reader.home()).items
        assert (post.author.id, post.body, post.foreign_id) == ("ann", "first", f"article-{id}")

        assert (await bob("PUT", f"/articles/{id}", body="not his")).status_code == 404
        assert (await ann("PUT", f"/articles/{id}", body=" ")).status_code == 400
        await ann("PUT", f"/articles/{id}", body="second")
        assert [(each.id, each.body) async for each in reader.home()] == [(post.id, "second")]
        await ann("DELETE", f"/articles/{id}")
        assert (await reader.home()).items == []


async def test_the_backend_sends_later_what_an_outage_held_back(site, gateway, blog):
    async def run_job():
        return (await asyncio.to_thread(blog.test_cli_runner().invoke, args="mirror")).exit_code

    ann = visitor(blog, "ann")
    await gateway.__aexit__()
    for body in "kept", "deleted":
        id = (await ann("POST", "/articles", body=body)).json["id"]
    await ann("DELETE", f"/articles/{id}")
    assert await run_job() == 1

    await gateway.__aenter__()
    assert [await run_job(), await run_job()] == [0, 0]
    assert len(gateway.requests) == 2
    assert [post.body async for post in site.client("ann").home()] == ["kept"]
