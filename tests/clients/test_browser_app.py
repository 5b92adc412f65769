"""The web app, in Chromium: what its users do."""

import asyncio
import re

import pytest

from ..support.browser import until_equal
from ..support.nodes import NodeProcess
from ..support.site import until
from .one_browser import *  # noqa: F403
from .one_browser import on_one_loop

pytestmark = on_one_loop


@pytest.fixture
def deployment():
    return "sqlite"


async def test_following_and_blocking_and_live_edits(site, app):
    bob = site.client("bob/ü")
    await bob.create_post("before the follow")
    await app.sign_in(site.url, site.token("zoë?>"))

    await app.go("People")
    await app.page.get_by_label("User id").fill("@bob/ü")
    await app.button("Find").click()
    await app.button("Follow").click()
    await app.page.get_by_text("1 follower ·").wait_for()
    await app.go("Home")
    await app.until_bodies(["before the follow"])

    await site.client("stranger").create_post("not followed")
    post = await bob.create_post("live")
    await app.post("my own")
    await app.until_bodies(["my own", "live", "before the follow"])
    await bob.edit_post(post.id, body="edited")
    await bob.update_user("bob/ü", name="Robert")
    await until_equal(app.page.locator(".post .name").all_text_contents, ["zoë?>", "Robert", "Robert"])
    await app.until_bodies(["my own", "edited", "before the follow"])
    await bob.delete_post(post.id)
    await app.press("Edit", "my own")
    await app.page.get_by_label("Edit your post").fill("mine")
    await app.button("Save").click()
    await app.until_bodies(["mine", "before the follow"])

    await app.page.reload()
    await app.go("Robert")
    await app.button("Block").click()
    await app.button("Unblock").wait_for()
    await app.go("Home")
    await app.until_bodies(["mine"])
    await app.press("Delete", "mine")
    await app.until_bodies([])
    await app.go("People")
    await app.button("Unblock").click()
    await app.button("Unblock").wait_for(state="detached")
    assert not (await site.client("zoë?>").blocks()).items


async def test_a_thread_loads_more_and_keeps_a_draft_and_its_place(site, app):
    bob = site.client("bob")
    post, parent = await bob.create_post("the post"), None
    for depth in range(7):
        parent = (await bob.create_comment(post.id, f"level {depth}", parent_id=parent)).id
    await asyncio.gather(*(bob.create_comment(post.id, f"other {number}") for number in range(110)))
    await app.sign_in(f"{site.url}/#/p/{post.id}?sort=old", site.token("alice"))

    await app.button("Load 1 more reply").click()
    await app.item("level 6").wait_for()
    assert await app.page.locator(".comment").count() < 117
    await app.press("Show this comment and its replies", "level 4")
    assert not await app.item("level 6").is_visible()

    await app.press("Reply", "level 1")
    await app.page.keyboard.type("half a ")
    await bob.vote(post.id, 1)
    await bob.create_comment(post.id, "meanwhile", parent_id=parent)
    await app.until_score("the post", 1)
    await app.item("meanwhile").wait_for(state="attached")
    await app.page.keyboard.type("thought")
    await app.page.keyboard.press("Control+Enter")
    await app.item("half a thought").wait_for()

    async def has_all():
        await app.page.evaluate("scrollTo(0, document.body.scrollHeight)")
        return await app.page.locator(".comment").count() == 119

    await until_equal(has_all, True)
    await app.go("Best")
    being_read = app.page.locator(".comment").nth(40).locator(".body")
    being_read = app.page.get_by_text(await being_read.text_content(), exact=True)
    await being_read.scroll_into_view_if_needed()
    place = await being_read.bounding_box()
    await bob.create_comment(post.id, "on top")
    await app.item("on top").wait_for()
    assert (await being_read.bounding_box())["y"] == pytest.approx(place["y"], abs=1)

    await bob.delete_post(post.id)
    await app.until_problem("This post is no longer here")


async def test_the_row_being_read_stays_put_while_200_posts_arrive(site, app):
    alice = site.client("alice")
    old = [await alice.create_post(f"old {number}") for number in range(90)]
    await app.sign_in(site.url, site.token("alice"))
    being_read = app.item("old 75")
    await being_read.evaluate("(row) => row.scrollIntoView()")
    # The next page comes while the end of this one is still out of sight.
    await app.item("old 60").wait_for()
    assert "old 0" not in await app.bodies()
    await being_read.evaluate(
        """(row) => {
            window.places = new Set();
            (function look() { places.add(row.getBoundingClientRect().y); requestAnimationFrame(look); })();
        }"""
    )

    await asyncio.gather(*(alice.create_post(f"new {number}") for number in range(200)))
    await site.client("bob").vote(old[75].id, 1)
    await app.until_score("old 75", 1)
    await app.button("200 new posts").wait_for()
    [place] = await app.page.evaluate("[...places]")
    assert (await app.bodies())[0] == "old 89"

    await being_read.get_by_role("link", name="0 comments").click()
    await app.page.get_by_text("No comments yet").wait_for()
    await app.page.go_back()
    await app.button("200 new posts").wait_for()
    assert (await being_read.bounding_box())["y"] == place

    await app.button("200 new posts").click()
    await app.button("200 new posts").wait_for(state="hidden")
    assert await app.page.evaluate("scrollY") == 0
    await app.scroll_to_the_end()
    assert await app.bodies() == [post.body async for post in alice.home(limit=100)]
    assert len(await app.bodies()) == 290


async def test_markup_shows_as_text_in_every_field(site, app):
    markup = "<script>window.ran = true</script><img src=x>"
    link = 'http://127.0.0.1/"><script>window.ran=true</script>'
    author = site.client(markup)
    await author.update_user(markup, name=markup, bio=markup)
    await site.client("fan").follow(markup)
    await author.follow("fan")
    await site.client("fan").update_user("fan", name=markup, bio=markup)
    await site.backend().put_community(markup, title=markup, rules=markup)
    await author.follow(markup, kind="community")
    fields = {"title": markup, "tags": [markup], "url": link, "media": [{"url": link, "alt": markup}]}
    post = await author.create_post(f"{markup} javascript:alert(1) {site.url}/x.", community=markup, **fields)
    await author.create_comment(post.id, markup)
    await app.sign_in(site.url, site.token(markup))

    async def shows_markup(times):
        async def count():
            return (await app.page.locator("main").text_content()).count(markup)

        await until_equal(count, times)
        assert await app.page.locator("body script, main img, nav img").count() == 0

    # A post shows it six times, and the composer offers the community.
    await shows_markup(7)
    outward = (
        "[...document.querySelectorAll('main a:not([href^=\"#/\"])')].map((a) => a.getAttribute('href'))"
    )
    assert await app.page.evaluate(outward) == [f"{site.url}/x", link, link]
    for place, times in ("1 comment", 9), ("Profile", 9), ("People", 4), ("Communities", 2), (markup, 9):
        await app.go(place)
        await shows_markup(times)
    assert await app.page.title() == f"{markup} · Feedline"
    assert await app.page.locator("#me bdi").text_content() == markup
    assert await app.page.evaluate("window.ran") is None


async def test_the_policy_stops_markup_and_inline_scripts(site, page):
    # Its own context, since the usual one takes any breach of the policy for a failure.
    page = await page.context.browser.new_page()
    answer = await page.goto(site.url)
    assert "unsafe" not in answer.headers["content-security-policy"]
    for attempt in "document.body.innerHTML = '<b>'", "document.createElement('script').text = '1'":
        with pytest.raises(Exception, match="Trusted"):
            await page.evaluate(attempt)


async def test_what_goes_wrong_is_explained(site, app):
    await site.backend().put_community("club", private=True)
    await site.backend().add_member("club", "alice")
    await site.client("alice").create_post("for members", community="club")
    await app.page.goto(site.url)
    await app.paste("hunter2")
    await app.until_problem("That is not a token")
    await app.paste(site.token("alice", ttl_seconds=-1))
    await app.until_problem("the token has expired")
    assert not await app.page.get_by_text("Choose a sample person").is_visible()

    await app.paste(f" Bearer {site.token('alice', can='read')} ")
    await app.until_connection("Live")
    for address, problem in ("#/nowhere", "no such page"), ("#/c/typo", "no community"), ("#/p/1", "no post"):
        await app.open(address)
        await app.until_problem(problem)
    await app.open("#/c/club")
    await app.press("Vote up", "for members")
    await app.until_problem("vote")
    await app.until_score("for members", 0)
    await site.backend().remove_member("club", "alice")
    await app.until_problem("private")
    assert await app.bodies() == []

    await app.button("Sign out").click()
    await app.paste(site.token("alice"))
    await app.until_connection("Live")
    await site.backend().request("DELETE", "/v1/users/alice/tokens")
    await app.until_problem(re.compile("Signed out: .*revoked"))
    assert await app.page.get_by_label("Sign in with a token").is_visible()


async def test_a_sample_person_watches_the_demo(tmp_path, stack, app):
    demo = stack.enter_context(NodeProcess(tmp_path, command="demo"))
    await until(lambda: "is running" in demo.output())
    await app.page.goto(demo.url)
    await app.button("Captain Otter Runs the river ferry").click()
    await app.until_connection("Live")

    scores = app.page.locator(".score").all_text_contents
    await app.page.locator(".score").first.wait_for()
    before = await scores()

    async def have_moved():
        return (await scores())[: len(before)] != before

    await until_equal(have_moved, True)
    assert await app.page.locator("#me img").evaluate("(picture) => picture.decode().then(() => true)")
    await app.go("River News")
    await app.scroll_to_the_end()
    assert len(await app.bodies()) > 20
