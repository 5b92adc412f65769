"""The web app, in Chromium: it stays right while others write, and while things fail."""

import asyncio
import signal

import pytest

from ..support.browser import Relay, WebApp, until_equal
from ..support.nodes import NodeProcess
from ..support.site import Site, until
from .one_browser import *  # noqa: F403
from .one_browser import on_one_loop

pytestmark = on_one_loop


@pytest.mark.parametrize("deployment", ["cluster"])
async def test_two_users_in_two_windows_see_each_other_live(site, app, open_window):
    await site.backend().put_community("pond", title="The Pond")
    alice, bob = app, WebApp(await open_window())
    await alice.sign_in(site.url, site.token("alice"))
    await bob.sign_in(f"{site.url}/#/c/pond", site.token("bob"))
    await alice.go("Communities")
    await alice.page.get_by_role("link", name="The Pond").click()
    await alice.button("Follow").click()
    await alice.page.get_by_role("navigation").get_by_text("The Pond").wait_for()
    await alice.go("Home")

    await alice.page.get_by_label("Where to post").select_option(label="The Pond")
    await alice.post("from alice")
    await bob.until_bodies(["from alice"])
    await bob.post("from bob")
    await alice.until_bodies(["from bob", "from alice"])
    await bob.press("Vote up", "from alice")
    await alice.until_score("from alice", 1)

    await bob.item("from alice").get_by_role("link", name="0 comments").click()
    await bob.page.get_by_label("Your comment").fill("a question")
    await bob.button("Comment").click()
    await alice.go("1 comment")
    await alice.press("Reply", "a question")
    await alice.page.get_by_label("Your reply").fill("an answer")
    await alice.button("Send").click()
    await bob.until_outline(["a question", "-an answer"])

    await bob.press("Vote down", "an answer")
    await alice.press("Vote up", "from alice")
    await alice.press("Delete", "an answer")
    await bob.until_outline(["a question"])
    await alice.press("Vote down", "a question")
    for each in alice, bob:
        await each.until_score("from alice", 2)
        await each.until_score("a question", -1)


async def test_pages_heal_after_the_server_is_killed(tmp_path, stack, app, open_window):
    node = stack.enter_context(NodeProcess(tmp_path))
    site = Site([node.url], stack)
    alice = site.client("alice")
    doomed, kept = await alice.create_post("doomed"), await alice.create_post("kept")
    first = await alice.create_comment(kept.id, "first")
    thread = WebApp(await open_window())
    await thread.sign_in(f"{site.url}/#/p/{kept.id}", site.token("bob"))
    await thread.until_outline(["first"])
    await app.sign_in(site.url, site.token("alice"))
    await app.until_bodies(["kept", "doomed"])
    requests = []
    app.page.on("request", lambda request: requests.append(request.url))

    node.stop(signal.SIGKILL)
    await app.until_connection("Reconnecting…")
    await app.post("typed in the outage")
    await app.until_problem("no Feedline server answered")

    # On another port, so that the pages are sure to miss these.
    with NodeProcess(tmp_path) as elsewhere:
        unseen = site.client("alice", url=elsewhere.url)
        await unseen.delete_post(doomed.id)
        await unseen.create_comment(kept.id, "second", parent_id=first.id)
        await unseen.vote(kept.id, 1)
        for number in range(30):
            await unseen.create_post(f"missed {number}")
    node.start()

    # This only cuts short the wait before the next try.
    for each in app, thread:
        await each.page.evaluate("dispatchEvent(new Event('online'))")
    await app.until_connection("Live")
    await app.button("Post").click()
    await app.until_bodies(["typed in the outage", *(f"missed {n}" for n in reversed(range(30))), "kept"])
    assert not [url for url in requests if "/v1/home" in url], "it should resume, not fetch again"
    await thread.until_outline(["first", "-second"])
    await thread.until_score("kept", 1)


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_frozen_tab_heals_on_waking(site, stack, app):
    alice = site.client("alice")
    await alice.create_post("before")
    relay = await stack.enter_async_context(Relay(site.url))
    await app.sign_in(relay.url, site.token("alice"))
    await app.until_bodies(["before"])

    # A page under Playwright counts as visible and so cannot be frozen, but the debugger stops it as surely.
    tab, stops = await app.page.context.new_cdp_session(app.page), []
    tab.on("Debugger.paused", lambda stop: stops.append(stop))
    await tab.send("Debugger.enable")
    await tab.send("Runtime.evaluate", {"expression": "setTimeout(() => { debugger })"})
    await until(lambda: stops)
    relay.cut()
    await alice.create_post("while frozen")
    relay.up = True
    await tab.send("Debugger.resume")
    await app.until_bodies(["while frozen", "before"])

    # A screen that could not be fetched comes by itself once the line is back.
    relay.cut()
    await app.go("Profile")
    await app.until_problem("no Feedline server answered")
    relay.up = True
    await until_equal(app.page.locator("h1").text_content, "alice")


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_scrolling_back_goes_on_after_an_outage(site, stack, app):
    alice = site.client("alice")
    await asyncio.gather(*(alice.create_post(str(number)) for number in range(45)))
    relay = await stack.enter_async_context(Relay(site.url))
    await app.sign_in(relay.url, site.token("alice"))
    await app.button("Older posts").wait_for()

    relay.cut()
    await app.page.evaluate("scrollTo(0, document.body.scrollHeight)")
    await app.until_problem("no Feedline server answered")
    relay.up = True
    await app.scroll_to_the_end()
    assert sorted(map(int, await app.bodies())) == list(range(45))
