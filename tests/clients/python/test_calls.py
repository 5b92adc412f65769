import asyncio
import io
import pickle
import random
import re
import subprocess
import sys
from datetime import date
from inspect import isfunction

import pytest
from feedline.clients import BlockingClient, FeedlineError, fields
from feedline.clients.api import Api
from feedline.protocol import discussion, models, questions
from PIL import Image

from ...support.requests import refusal, send
from ...support.site import SECRET, until

# Each character that a URL gives a meaning to.
BOB = "auth0|b/o?b#% é"


async def each(pages, field="id"):
    return [getattr(item, field) async for item in pages]


async def test_no_route_is_missing(site, gateway, connect):
    backend = connect(gateway.url, site.token("backend", scope="backend"))
    ann, bob = backend.as_user("ann"), backend.as_user(BOB)

    assert (await backend.put_community("c/d", title="C")).title == "C"
    assert await each(ann.communities(), "name") == [(await ann.community("c/d")).name] == ["c/d"]
    await backend.add_member("c/d", BOB)
    assert await each(backend.members("c/d")) == [BOB]
    await backend.remove_member("c/d", BOB)
    assert await each(backend.members("c/d")) == []

    assert await bob.update_user(BOB, name="Bob") == await ann.user(BOB)
    assert await ann.follow(BOB, notify="all") == await ann.follow_of(BOB)
    await ann.follow("c/d", kind="community")
    assert (await each(ann.following("ann")), await each(ann.followers(BOB))) == ([BOB], ["ann"])
    assert await each(ann.followed_communities(), "name") == ["c/d"]

    post = await bob.create_post("one", community="c/d", foreign_id="p/1")
    assert await bob.edit_post(post.id, body="two") == await ann.post("ext:p/1")
    for pages in ann.home(), ann.posts_by(BOB), ann.posts_in("c/d"):
        assert await each(pages, "body") == ["two"]

    comment = await ann.create_comment(post.id, "three")
    assert (await ann.edit_comment(comment.id, "four")).body == (await bob.comment(comment.id)).body == "four"
    assert await each(bob.comments_on(post.id)) == await each(bob.comments_in("c/d")) == [comment.id]

    assert (await each(ann.comment_revisions(comment.id), "body")) == ["three"]
    assert (await ann.roll_back_comment(comment.id, 1)).body == "three"
    assert (await each(ann.post_revisions(post.id), "body")) == ["one"]
    assert (await bob.roll_back_post(post.id, 1)).body == "one"
    assert await ann.ping_view(post.id)
    assert (await bob.views(post.id, date(2020, 1, 1))).days == []

    Image.new("RGB", (3, 2)).save(picture := io.BytesIO(), "PNG")
    media = [await bob.upload_image(picture.getvalue())]
    question = await bob.create_post(kind="question", title="Why zebras", tags=["c#"], media=media)
    assert (question.media, media[0].width) == (media, 3)
    await bob.delete_image(media[0].url)
    await ann.follow("c#", kind="tag")
    assert await each(ann.followed_tags(), "name") == ["c#"]
    await until(lambda: each(ann.search("zebra")))
    for pages in ann.posts_tagged("c#"), ann.search("zebra", limit=1), ann.duplicates("Why zebras"):
        assert await each(pages) == [question.id]
    answer = await ann.create_comment(question.id, "Stripes")
    assert (await bob.accept(question.id, answer.id)).accepted_id == answer.id
    await bob.unaccept(question.id)
    assert await each(ann.reputation("ann"), "points") == [-15, 15]
    assert await each(backend.rings(status="open")) == []

    async def replied_twice():
        return await bob.unread() == 2

    await until(replied_twice)
    assert await bob.mark_read(ids=(await each(bob.notifications()))[:1]) == 1

    await backend.suspend("eve")
    assert await backend.is_suspended("eve")
    await asyncio.gather(backend.unsuspend("eve"), backend.revoke_tokens("eve"), backend.erase_user("eve"))
    assert not await backend.is_suspended("eve")

    assert (await ann.vote(comment.id, -1)).value == -1
    votes = await ann.votes([*(str(int(post.id) + 10**9 + n) for n in range(600)), comment.id])
    assert (len(votes), votes[comment.id]) == (601, -1)
    assert await backend.discard_votes("ann") == 1

    assert (await backend.moderate_comment(comment.id, "held")).status == "held"
    assert (await backend.moderate_post(post.id, "held", labels=["spam"])).labels == ["spam"]
    assert (await each(backend.held_posts()), await each(backend.held_comments())) == (
        [post.id],
        [comment.id],
    )
    await backend.delete_comment(comment.id)
    await backend.delete_post(post.id)
    assert await refusal(backend.delete_post(post.id)) == (404, "not_found")

    await ann.unfollow(BOB)
    assert await refusal(ann.follow_of(BOB)) == (404, "not_found")
    for add, listed, lift in (ann.block, ann.blocks, ann.unblock), (ann.mute, ann.mutes, ann.unmute):
        await add(BOB)
        assert await each(listed()) == [BOB]
        await lift(BOB)
        assert await each(listed()) == []

    reader = site.backend(url=gateway.url)
    since = (await reader.home()).position
    position = await backend.publish("app:x", [1])
    assert (await anext(aiter(reader.subscribe("app:x", since=since)))).position == position

    paths = (await send(site.url, "GET", "/openapi.json")).json["paths"]
    missing = {
        (method.upper(), path)
        for path, methods in paths.items()
        for method in methods
        if path.startswith("/v1/") and not path.startswith("/v1/ops/")
        if not any(
            used == method.upper() and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), target)
            for used, target in gateway.requests
        )
    }
    # These are what `subscribe` and `search` call, in another wrapping.
    assert missing == {("GET", "/v1/events"), ("GET", "/v1/search")}


def test_the_blocking_client_has_every_call():
    calls = {name for name, value in vars(Api).items() if isfunction(value) and not name.startswith("_")}
    assert calls - set(vars(BlockingClient)) == {"is_own"}


@pytest.mark.parametrize(
    "name",
    [name for name in vars(fields) if name.endswith(("Change", "Paging", "Options"))]
    + ["NewPost", "NewComment"],
)
def test_the_typed_keywords_are_those_that_the_server_takes(name):
    model = (vars(models) | vars(discussion) | vars(questions))[name]
    positional = {"body"} if name.startswith("New") else {"status"} if name == "StatusChange" else set()
    assert set(getattr(fields, name).__annotations__) == set(model.__struct_fields__) - positional


async def test_a_list_gives_one_page_or_fetches_each_as_it_is_needed(site, gateway, connect):
    ann = connect(gateway.url, site.token("ann"))
    for number in range(5):
        await ann.create_post(str(number))

    page = await ann.home(limit=2)
    assert [post.body for post in page.items] == ["4", "3"]
    assert await each(ann.home(limit=2, after=page.next), "body") == ["2", "1", "0"]
    assert await each(ann.home(limit=2), "body") == list("43210")

    gateway.requests.clear()
    assert (await anext(aiter(site.client("ann", url=gateway.url).home(limit=2)))).body == "4"
    assert len(gateway.requests) == 1


async def test_a_thread_gives_every_comment_before_its_replies_through_all_stubs(site, connect):
    ann, chance = site.client("ann"), random.Random(1)
    post, replies = await ann.create_post("post"), {None: []}
    for _ in range(40):
        parent = chance.choice([None, *list(replies)[-4:]])
        comment = await ann.create_comment(post.id, "x", parent_id=parent)
        replies[parent].append(comment.id)
        replies[comment.id] = []

    def below(parent):
        return [id for reply in replies[parent] for id in (reply, *below(reply))]

    reader = connect(site.url, site.token("bob"))
    first = await reader.comments_on(post.id, sort="old", limit=5, depth=2)
    assert first.next and any(tree.more or any(reply.more for reply in tree.replies) for tree in first.items)
    for paging in {"limit": 5, "depth": 2}, {"limit": 1, "depth": 1}, {}:
        assert await each(reader.comments_on(post.id, sort="old", **paging)) == below(None)


async def test_reply_once_replies_once_for_each_user(site):
    ann, bot, other = site.client("ann"), site.client("bot"), site.backend("other")
    post = await ann.create_post("post")
    comment, withdrawn = [await ann.create_comment(post.id, body) for body in "ab"]
    await ann.delete_comment(withdrawn.id)

    reply = await bot.reply_once(comment, "hello")
    assert (await bot.reply_once(comment, "hello")).id == reply.id
    assert await bot.reply_once(comment, "other words") is None
    assert await bot.reply_once(withdrawn, "too late") is None
    second = await other.reply_once(comment, "hello")
    assert [bot.is_own(each) for each in (reply, comment, second)] == [True, False, False]
    assert other.is_own(second)

    await bot.delete_comment(reply.id)
    assert await bot.reply_once(comment, "hello") is None
    assert await each(ann.comments_on(post.id)) == [comment.id, second.id]
    assert await refusal(site.client("bot", can="read").reply_once(comment, "x")) == (403, "forbidden")


_THREADS_AND_FORKS = """
import os, sys, threading
from concurrent.futures import ThreadPoolExecutor
from feedline.clients import BlockingClient, sign_token

feed = BlockingClient(sys.argv[1], lambda: sign_token(sys.argv[2], "app", scope="backend"), retry_seconds=0)

def write(user):
    for number in range(10):
        post = feed.as_user(user).create_post(f"{user} {number}")
        assert (post.author.id, post.body) == (user, f"{user} {number}")

write("before")
assert threading.active_count() == 1
children = []
for name in "ab":
    if not (child := os.fork()):
        sys.exit(write(name))
    children.append(child)
write("during")
assert [os.waitpid(child, 0)[1] for child in children] == [0, 0]
with ThreadPoolExecutor(3) as pool:
    list(pool.map(write, "cde"))
write("after")
"""


async def test_one_blocking_client_serves_threads_and_forks_with_a_connection_each(site, gateway):
    command = [sys.executable, "-W", "always::ResourceWarning", "-c", _THREADS_AND_FORKS, gateway.url, SECRET]
    result = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    assert (len(gateway.requests), gateway.connections) == (80, 6)
    for user in "before", "during", "after", *"abcde":
        assert len(await each(site.backend().posts_by(user))) == 10


def test_an_error_survives_pickling():
    error = pickle.loads(pickle.dumps(FeedlineError("gone", "it went", 410)))
    assert (str(error), error.code, error.status) == ("gone: it went", "gone", 410)
