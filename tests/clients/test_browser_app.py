"""The web app, in Chromium."""

import signal

import pytest

from ..support.browser import WebApp, chromium_page, until_equal
from ..support.nodes import NodeProcess
from ..support.site import Site


@pytest.fixture
def deployment():
    return "sqlite"


@pytest.fixture
async def app():
    async with chromium_page() as page:
        yield WebApp(page)


async def test_posts_edits_renames_and_deletions_show_live(site, app):
    bob = site.client("bob")
    await bob.create_post("before the follow")
    await app.sign_in(site.url, site.token("zoë?>"))

    await app.page.get_by_label("User to follow").fill("@bob")
    await app.page.get_by_role("button", name="Follow").click()
    await app.until_bodies(["before the follow"])

    await site.client("stranger").create_post("not followed")
    post = await bob.create_post("live")
    await app.post("my own")
    await app.until_bodies(["my own", "live", "before the follow"])
    names = app.page.locator(".post .name").all_text_contents
    assert await names() == ["zoë?>", "bob", "bob"]

    await bob.edit_post(post.id, body="edited")
    await app.until_bodies(["my own", "edited", "before the follow"])
    await bob.update_user("bob", name="Robert")
    await until_equal(names, ["zoë?>", "Robert", "Robert"])
    await bob.delete_post(post.id)
    await app.until_bodies(["my own", "before the follow"])

    await app.page.reload()
    await app.until_bodies(["my own", "before the follow"])


async def test_the_page_heals_after_the_server_is_killed(tmp_path, stack, app):
    node = stack.enter_context(NodeProcess(tmp_path))
    site = Site([node.url], stack)
    alice = site.client("alice")
    await app.sign_in(site.url, site.token("alice"))
    doomed = await alice.create_post("doomed")
    await alice.create_post("kept")
    await app.until_bodies(["kept", "doomed"])
    requests = []
    app.page.on("request", lambda request: requests.append(request.url))

    node.stop(signal.SIGKILL)
    await app.until_connection("Reconnecting…")
    await app.post("typed in the outage")
    await app.until_problem("no Feedline server answered")

    # On another port, so that the page is sure to miss these.
    with NodeProcess(tmp_path) as elsewhere:
        unseen = site.client("alice", url=elsewhere.url)
        await unseen.delete_post(doomed.id)
        for number in range(30):
            await unseen.create_post(f"missed {number}")
    node.start()

    await app.until_connection("Live")
    await app.page.get_by_role("button", name="Post", exact=True).click()
    await app.until_bodies(["typed in the outage", *(f"missed {n}" for n in reversed(range(30))), "kept"])
    assert not [url for url in requests if "/v1/home" in url], "it should resume, not fetch again"


async def test_markup_shows_as_text(site, app):
    markup = "<script>window.ran = true</script><img src=x>"
    author = site.client(markup)
    await author.update_user(markup, name=markup)
    link = 'http://127.0.0.1/"><script>window.ran=true</script>'
    fields = {"title": markup, "tags": [markup], "url": link, "media": [{"url": link, "alt": markup}]}
    await author.create_post(markup, **fields)
    await app.sign_in(site.url, site.token(markup))
    await author.create_post(markup, **fields)

    await app.until_bodies([markup, markup])
    for text in await app.page.locator(".post").all_text_contents():
        assert text.count(markup) == 6 and link in text
    assert await app.page.locator("#me").text_content() == markup
    assert await app.page.locator("body script, main img").count() == 0
    assert await app.page.evaluate("window.ran") is None


async def test_scrolling_back_reaches_the_first_post_while_new_ones_arrive(site, app):
    alice = site.client("alice")
    for number in range(90):
        await alice.create_post(f"old {number}")
    await app.sign_in(site.url, site.token("alice"))
    assert "old 0" not in await app.bodies()

    being_read = app.page.get_by_text("old 75")
    await being_read.scroll_into_view_if_needed()
    place = await being_read.bounding_box()
    for number in range(10):
        await alice.create_post(f"new {number}")
    await app.page.get_by_text("new 9").wait_for()
    assert (await being_read.bounding_box())["y"] == pytest.approx(place["y"], abs=2)

    await app.scroll_to_the_end()
    assert await app.bodies() == [post.body async for post in alice.home()]
    assert len(await app.bodies()) == 100


async def test_a_bad_token_is_explained(site, app):
    await app.page.goto(site.url)
    await app.paste("hunter2")
    await app.until_problem("That is not a token")
    await app.paste(site.token("alice", ttl_seconds=-1))
    await app.until_problem("the token has expired")
    assert not await app.page.get_by_text("Choose a sample person").is_visible()

    await app.paste(f" Bearer {site.token('alice', ttl_seconds=3)} ")
    await app.until_connection("Live")
    await app.until_problem("Signed out: the token has expired")


async def test_a_sample_person_watches_the_demo(tmp_path, stack, app):
    demo = stack.enter_context(NodeProcess(tmp_path, command="demo"))
    await app.page.goto(demo.url)
    await app.page.get_by_role("button", name="Captain Otter").click()
    await app.until_connection("Live")

    await app.page.locator(".post.arrived").first.wait_for()
    await app.scroll_to_the_end()
    assert len(await app.bodies()) > 100
