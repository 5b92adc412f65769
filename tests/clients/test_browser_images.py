"""Images that need a token, in the browser client and the web app."""

import pytest
from aiohttp import web

from ..content.media.support import picture, stored, upload
from ..support.browser import WebApp, becomes, start
from ..support.discussion import community
from .one_browser import *  # noqa: F403
from .one_browser import on_one_loop

pytestmark = [on_one_loop, pytest.mark.parametrize("deployment", ["sqlite"])]

SHOW = """async (url) => {
    const image = new Image();
    const shown = await client.showImage(image, url);
    return [shown, image.naturalWidth, image.src.split(":")[0]];
}"""


async def test_a_member_sees_a_private_communitys_image_and_an_outsider_does_not(site, app, open_window):
    await community(site, "club", "ann", "bob", private=True)
    media = [{"url": await upload(site, picture(300)), "alt": "Ours", "width": 300, "height": 300}]
    await site.client("ann").create_post("For members", community="club", media=media)
    await site.client("eve").create_post("A copied URL", media=media)

    await app.sign_in(f"{site.url}/#/c/club", site.token("bob"))
    await app.page.get_by_role("button", name="Ours").click()
    await becomes(app.page, "document.fullscreenElement?.naturalWidth", 300)
    await app.page.get_by_alt_text("Ours").click()
    await becomes(app.page, "document.fullscreenElement", None)
    assert await app.faults() == []

    outsider = WebApp(await open_window())
    async with outsider.page.expect_response(
        lambda answer: "/v1/media/" in answer.url and "authorization" in answer.request.headers
    ) as asked:
        await outsider.sign_in(f"{site.url}/#/u/eve", site.token("eve"))
    assert (await asked.value).status == 404
    assert await outsider.page.get_by_alt_text("Ours").evaluate("(image) => image.naturalWidth") == 0


async def test_the_token_goes_only_to_the_clients_server_and_object_urls_are_freed(
    site, page, aiohttp_server
):
    seen = []

    async def note(request):
        seen.append((request.method, request.headers.get("Authorization")))
        return web.Response(status=404, headers={"Access-Control-Allow-Origin": "*"})

    elsewhere = web.Application()
    elsewhere.router.add_route("*", "/{path:.*}", note)
    host = f"http://127.0.0.1:{(await aiohttp_server(elsewhere)).port}"
    await community(site, "club", "ann", private=True)
    ann, private, public = site.client("ann"), await stored(site), await stored(site)
    await ann.create_post(private, community="club")
    await ann.create_post(public)
    await start(page, site.url, site.token("ann"))

    assert await page.evaluate(SHOW, public) == [True, 8, "http"]
    assert await page.evaluate(SHOW, private) == [True, 8, "blob"]
    assert await page.evaluate(SHOW, host + private) == [True, 8, "blob"]
    assert await page.evaluate(SHOW, f"{host}/other.png") == [False, 0, "http"]
    assert seen == [("GET", None)] * 2

    is_freed = """async (url) => {
        const image = new Image();
        await client.showImage(image, url);
        return fetch(image.src).then(() => false, () => true);
    }"""
    assert await page.evaluate(is_freed, private)
    overtaken = """([first, second]) => {
        const image = new Image();
        return Promise.all([first, second].map((url) => client.showImage(image, url)));
    }"""
    assert await page.evaluate(overtaken, [private, public]) == [False, True]
    assert await page.evaluate(overtaken, [public, private]) == [False, True]
