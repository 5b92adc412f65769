"""The web app on a phone, in the dark, by keyboard and by screen reader."""

import pytest

from ..support.browser import becomes
from .one_browser import *  # noqa: F403
from .one_browser import on_one_loop

pytestmark = [on_one_loop, pytest.mark.parametrize("deployment", ["sqlite"])]


@pytest.mark.parametrize(("width", "scheme"), [(1100, "light"), (320, "dark")])
async def test_every_screen_fits_and_passes_axe(site, app, width, scheme):
    long = "W" * 200
    other = site.client("other")
    await other.update_user("other", name=long, bio=long)
    await site.backend().put_community("pond", title=long, rules=long)
    await site.client("alice").follow("pond", kind="community")
    await site.client("alice").follow("other")
    await site.client("alice").block("pest")
    post = await other.create_post(
        long, kind="question", title=long, community="pond", url=f"{site.url}/{long}", tags=["W" * 50]
    )
    await other.accept(post.id, (await site.client("alice").create_comment(post.id, long)).id)
    await site.client("alice").vote(post.id, 1)
    parent = None
    for _ in range(6):
        parent = (await other.create_comment(post.id, long, parent_id=parent)).id

    page = app.page
    await page.set_viewport_size({"width": width, "height": 700})
    await page.emulate_media(color_scheme=scheme)
    await page.goto(site.url)
    await page.get_by_label("Sign in with a token").wait_for()
    assert await app.faults() == []
    red = await page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")

    await app.paste(site.token("alice"))
    for address, last_to_come in {
        "#/": "[aria-pressed=true]",
        f"#/p/{post.id}": ".comment",
        "#/c/pond": ".banner ~ * .post",
        "#/people": ".directory button",
        "#/u/other": ".banner ~ * .post",
        "#/notifications": ".unread",
        "#/communities": ".directory .emblem",
        "#/c/typo": ".message",
    }.items():
        await app.open(address)
        await page.locator(last_to_come).first.wait_for()
        assert await app.faults() == [], address


async def test_reading_voting_and_replying_by_keyboard_alone(site, app):
    alice, keys = site.client("alice"), app.page.keyboard
    post = await alice.create_post("older")
    await alice.create_post("newer")
    await site.client("bob").create_comment(post.id, "a comment")
    await app.sign_in(site.url, site.token("alice"))
    await app.until_bodies(["newer", "older"])

    async def press(sequence, focused):
        for key in sequence.split():
            await keys.press(key)
        await becomes(
            app.page,
            "(({ ariaLabel, innerText }) => ariaLabel ?? innerText)(document.activeElement)",
            focused,
        )

    await press("", "Home")
    await press("j j k j Tab Tab Enter", "Vote up")
    await site.client("bob").vote(post.id, 1)
    await app.until_score("older", 2)
    await press("", "Vote up")
    assert await app.item("older").get_by_role("button", pressed=True).count() == 1

    await press("Tab Tab Enter", "Post by alice")
    await app.until_outline(["a comment"])
    await press("j j", "Comment by bob")
    await press("Tab Tab Tab Tab Tab Enter", "Your reply")
    await press("Escape", "Reply")
    await press("Enter j k Control+Enter", "Reply")
    await app.until_outline(["a comment", "-jk"])
    await app.page.go_back()
    await press("", "2 comments")
