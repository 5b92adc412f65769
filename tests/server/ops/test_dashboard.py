"""The page at /ops, in Chromium."""

import asyncio
import socket

import pytest

from ...support.browser import WebApp, chromium_page, until_equal
from ...support.nodes import NodeProcess
from ...support.site import Site, until

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
async def page():
    async with chromium_page() as page:
        yield page


def figure(page, title):
    return page.locator("figure").filter(has=page.get_by_role("heading", name=title, exact=True))


async def until_count(page, connections):
    await until_equal(figure(page, "Connections").locator("b").text_content, str(connections))


@pytest.mark.parametrize("deployment", ["cluster"])
async def test_after_bad_tokens_aborts_and_a_killed_node_the_count_is_the_real_one(
    page, backing_flags, tmp_path, stack
):
    here, there = nodes = [NodeProcess(tmp_path, *backing_flags) for _ in range(2)]
    await asyncio.gather(*(asyncio.to_thread(stack.enter_context, node) for node in nodes))
    site = Site([here.url, there.url], stack)
    await WebApp(page).sign_in(f"{here.url}/ops", site.token("olga", scope="ops"))
    ours = [await site.socket("ann", url=here.url) for _ in range(5)]
    theirs = [await site.socket("bob", url=there.url) for _ in range(7)]
    await site.event_stream("ann", "home", url=here.url)
    # The dashboard's own socket is one.
    await until_count(page, 14)

    for token in ["nonsense", site.token("ann", ttl_seconds=-5)] * 3:
        refused = await site.socket()
        await refused.command("hello", token=token)
        await refused.closed()
    for each in ours.pop(), ours.pop(), theirs.pop():
        await each.drop()
    with socket.create_connection(("127.0.0.1", there.port)) as half:
        half.sendall(b"GET /v1/stream HTTP/1.1\r\nUpgrade: webs")
    await until_count(page, 11)
    for reason in "token invalid", "token expired", "dropped":
        await figure(page, "Connects and closes a second").get_by_text(reason).wait_for()
    assert await page.locator("#nodes tbody tr").count() == 2

    there.stop()
    await until_count(page, 5)
    assert await page.locator("#nodes tbody tr").count() == 1
    assert await page.locator("figure canvas").count() == 9


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_every_control_works_and_names_stay_text(page, site):
    app = WebApp(page)
    await page.goto(f"{site.url}/ops")
    await app.paste(site.token("ann"))
    await app.until_problem("`ops` scope")
    await app.paste(site.token("olga", scope="ops"))
    await app.until_connection("Live")

    reader = await site.socket(MARKUP)
    await reader.subscribe(f"user:{MARKUP}")
    await page.locator("#channels").get_by_text(f"user:{MARKUP}").wait_for()
    await page.get_by_label("Find a user's connections").fill(MARKUP)
    await page.get_by_role("button", name="Find").click()
    await page.locator("#user tbody").get_by_text(f"user:{MARKUP}").wait_for()
    await page.get_by_role("button", name="Disconnect").click()
    assert await reader.closed() == 4200
    await page.get_by_text(f"Closed 1 connection of {MARKUP}.").wait_for()
    assert await page.locator("main img").count() == 0

    await page.get_by_label("Celebrity threshold").fill("2500")
    await page.get_by_role("button", name="Set").click()
    await page.get_by_text("From 2,500 followers").wait_for()
    assert (await site.nodes[0].console.stats()).celebrity_threshold == 2500

    # The page loses its own socket to the drain, and must still be able to undo it.
    await page.get_by_role("button", name="Drain").click()
    await app.until_connection("Polling")
    await page.get_by_role("button", name="Resume").click()
    await until(lambda: not site.nodes[0].console.intake.draining)
    await page.reload()
    await app.until_connection("Live")
    await page.get_by_role("button", name="Sign out").click()
    await until(lambda: not site.sessions())


async def test_the_demo_needs_no_token(page, tmp_path, stack):
    demo = stack.enter_context(NodeProcess(tmp_path, command="demo"))
    await page.goto(f"{demo.url}/ops")
    await WebApp(page).until_connection("Live")
    await until_count(page, 1)
