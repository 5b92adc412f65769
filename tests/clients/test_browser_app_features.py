"""The web app, in Chromium: questions, search, the bell, media, views and the publish gate."""

import io
import wave

import pytest
from aiohttp import web
from feedline.sessions.access.settings import AccessSettings, Rate
from PIL import Image

from ..fanout.test_gate import SECRET as WEBHOOK_SECRET
from ..support.browser import WebApp, becomes, start, until_equal
from ..support.site import until
from .one_browser import *  # noqa: F403
from .one_browser import on_one_loop

pytestmark = [on_one_loop, pytest.mark.parametrize("deployment", ["sqlite"])]

MARKUP = "<script>window.ran = 1</script><img src=x>"


async def is_sound(app, *texts):
    """The texts show, markup and all, and the screen passes axe-core."""
    for text in texts:
        await app.page.locator("main").get_by_text(text).first.wait_for()
    assert await app.page.locator("body script, img[src=x]").count() == 0
    assert await app.faults() == []


async def test_a_question_is_asked_answered_accepted_edited_and_found(site, app, open_window):
    eve, title = site.client("eve"), f"Why does my kettle sing? {MARKUP}"
    await eve.create_post(kind="question", title=f"Why does my kettle sing at night? {MARKUP}")
    await until(lambda: found(eve, "kettle"))
    ann, bob = app, WebApp(await open_window())
    await ann.page.set_viewport_size({"width": 320, "height": 700})
    await bob.page.emulate_media(color_scheme="dark")
    await bob.sign_in(f"{site.url}/#/t/tea", site.token("bob"))
    await bob.button("Follow").click()
    await bob.page.get_by_label("Notify me of posts").select_option("all")
    await bob.page.get_by_role("navigation").get_by_text("tea").wait_for()

    async def bell():
        return (await site.client("bob").follow_of("tea", kind="tag")).notify

    await until_equal(bell, "all")

    await ann.sign_in(f"{site.url}/#/ask", site.token("ann"))
    await ann.page.get_by_label("Your question").fill("Why does my kettle sin")
    await is_sound(ann, f"Why does my kettle sing at night? {MARKUP}")
    await ann.page.get_by_label("Your question").fill(title)
    await ann.page.get_by_label("Details").fill(f"At dawn {MARKUP}")
    await ann.page.get_by_label("Tags").fill(f"#Tea, {MARKUP}")
    await ann.button("Ask").click()
    await bob.until_bodies([f"At dawn {MARKUP}"])

    await bob.go("Notifications, 1 unread")
    await is_sound(bob, "ann posted", title)
    await bob.page.get_by_role("link", name="ann posted").click()
    await bob.page.get_by_role("link", name="Notifications", exact=True).wait_for()
    await bob.page.get_by_label("Your answer").fill("Steam")
    await bob.button("Answer").click()
    await ann.page.get_by_text("2 views").wait_for()
    await ann.until_outline(["Steam"])
    [question] = (await eve.posts_by("ann")).items
    await eve.create_comment(question.id, "Joy")
    await bob.until_outline(["Joy", "Steam"])
    await ann.press("Accept", "Steam")
    await bob.until_outline(["Steam", "Joy"])
    await is_sound(bob, "Accepted answer", "Answered", f"#{MARKUP}")
    assert await bob.button("Accept").count() == 0

    await bob.press("Edit", "Steam")
    await bob.page.get_by_label("Edit your comment").fill(MARKUP)
    await bob.button("Save").click()
    await ann.until_outline([MARKUP, "Joy"])
    await bob.press("History", MARKUP)
    await bob.button("Restore").click()
    await ann.until_outline(["Steam", "Joy"])
    await ann.press("Edit", title)
    await ann.page.get_by_label("Edit the title").fill("Whistling")
    await ann.button("Save").click()
    await ann.press("History", "Whistling")
    await is_sound(ann, "Version 1", title)
    await ann.button("Restore").click()
    await until_equal(bob.page.locator("h1").text_content, title)
    await bob.go("Trending")
    await bob.until_outline(["Joy", "Steam"])

    await bob.go("Notifications, 1 unread")
    await bob.page.get_by_text("accepted your answer").wait_for()
    await bob.button("Mark all read").click()
    await bob.page.get_by_role("link", name="Notifications", exact=True).wait_for()
    assert await site.client("bob").unread() == 0
    await bob.go("Profile")
    await bob.page.get_by_text("15 reputation").wait_for()

    await until(lambda: found(eve, f"dawn {MARKUP}"))
    await ann.go("Search")
    await ann.page.get_by_label("Search for").fill(f"dawn {MARKUP}")
    await ann.button("Search").click()
    await is_sound(ann, title)


async def found(client, text):
    return (await client.search(text)).items


async def test_an_image_passes_the_gate_and_the_signed_out_see_it_and_watch_a_video(
    start_site, aiohttp_server, app, open_window
):
    async def judge(_):
        return web.json_response({"verdict": "later"})

    async def play(_):
        with wave.open(film := io.BytesIO(), "wb") as sound:
            sound.setparams((1, 1, 8_000, 0, "NONE", ""))
            sound.writeframes(bytes([128]) * 4_000)
        return web.Response(body=film.getvalue(), content_type="audio/wav")

    elsewhere = web.Application()
    elsewhere.add_routes([web.post("/gate", judge), web.get("/film", play)])
    host = f"http://127.0.0.1:{(await aiohttp_server(elsewhere)).port}"
    site = await start_site(public=True, gate_url=f"{host}/gate", webhook_secret=WEBHOOK_SECRET)
    backend, ann, reader = site.backend(), app, WebApp(await open_window())
    await reader.page.goto(f"{site.url}/#/u/ann")
    await reader.page.get_by_text("No posts yet").wait_for()
    await ann.page.goto(site.url)
    await ann.button("Sign in").click()
    await ann.paste(site.token("ann"))

    async def choose(content):
        async with ann.page.expect_file_chooser() as chooser:
            await ann.button("Add an image").click()
        await (await chooser.value).set_files({"name": "a.png", "mimeType": "image/png", "buffer": content})

    await choose(MARKUP.encode())
    await ann.until_problem("JPEG")
    Image.new("RGB", (60, 40), "teal").save(picture := io.BytesIO(), "PNG")
    await choose(picture.getvalue())
    await ann.page.get_by_label("Describe the image").fill(MARKUP)
    await is_sound(ann)
    await ann.post("Look")
    await is_sound(ann, "Waiting for review")
    assert await reader.bodies() == []

    [post] = (await backend.held_posts()).items
    await backend.moderate_post(post.id, "live", labels=[MARKUP])
    await ann.page.get_by_text("Waiting for review").wait_for(state="detached")
    await ann.until_bodies(["Look"])
    await is_sound(reader, MARKUP)
    shown = reader.page.get_by_alt_text(MARKUP)
    assert await shown.evaluate("(image) => image.decode().then(() => image.naturalWidth)") == 60
    await reader.press("Vote up", "Look")
    await reader.until_problem("Sign in to vote")

    await ann.go("0 comments")
    await ann.page.get_by_label("Your comment").fill("Spam")
    await ann.button("Comment").click()
    await ann.item("Spam").get_by_text("Waiting for review").wait_for()
    await backend.moderate_comment((await backend.held_comments()).items[0].id, "removed")
    await ann.item("Spam").get_by_text("Not published").wait_for()
    await ann.press("Edit", "Look")
    await ann.page.get_by_label("Edit your post").fill("Look again")
    await ann.button("Save").click()
    await ann.item("Look again").get_by_text("Waiting for review").wait_for()
    await reader.until_bodies([])
    await backend.moderate_post(post.id, "live")
    await ann.item("Look again").get_by_role("button", name="History").wait_for()

    await ann.go("Ask")
    await ann.page.get_by_label("Your question").fill("May I?")
    await ann.button("Ask").click()
    await ann.item("May I?").last.get_by_text("Waiting for review").wait_for()
    await ann.page.reload()
    await ann.item("May I?").last.get_by_text("Waiting for review").wait_for()
    await backend.moderate_post((await backend.held_posts()).items[0].id, "live")
    await ann.page.get_by_text("No answers yet").wait_for()

    # Its stated length is rounded up, and the whole of it must still count.
    media = [{"url": f"{host}/film", "duration_seconds": 1}]
    video = await backend.create_post("A film", kind="video", media=media)
    pings = []
    reader.page.on(
        "request", lambda request: "/views" in request.url and pings.append(request.post_data_json)
    )
    await reader.open(f"#/p/{video.id}")
    await reader.page.locator("video").evaluate("(video) => { video.muted = true; return video.play() }")
    await reader.page.get_by_text("1 view").wait_for()
    assert pings == [{"seconds": 1}]


async def test_the_client_waits_as_long_as_a_rate_limit_asks(start_site, page):
    site = await start_site(access=AccessSettings(write_rate=Rate(1, 8), connect_rate=Rate(1, 600)))
    await site.socket("ann")
    await page.clock.install()
    await start(page, site.url, site.token("ann"))
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000") + 60)

    await page.evaluate("void listen('home')")
    await becomes(page, "client.connection.getSnapshot().error?.code", "rate_limited")
    await page.evaluate("dispatchEvent(new Event('online'))")
    await page.clock.fast_forward(400_000)
    assert await page.evaluate("sockets.length") == 1
    await page.clock.fast_forward(201_000)
    await becomes(page, "sockets.length", 2)

    # The page's clock is moved on, but not the server's: each try is refused, until patience runs out.
    await page.evaluate(
        """() => {
            window.waits = [];
            window.setTimeout = (run, ms) => ms > 8_000 || (waits.push(ms), run());
        }"""
    )
    twice = "Promise.allSettled(['a', 'b'].map((body) => client.createPost({ body })))"
    assert await page.evaluate(f"{twice}.then((all) => all.flatMap((each) => each.reason?.code ?? []))") == [
        "rate_limited"
    ]
    waits = await page.evaluate("waits")
    assert waits and min(waits) >= 1_000 and sum(waits) <= 10_000
