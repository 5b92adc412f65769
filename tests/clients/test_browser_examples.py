"""The npm package, the examples and the docs, each used from a site of its own."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from aiohttp import web

from ..support.browser import Relay, becomes, until_equal
from ..support.site import until
from .one_browser import *  # noqa: F403
from .one_browser import loop_fixture, on_one_loop

pytestmark = [on_one_loop, pytest.mark.parametrize("deployment", ["sqlite"])]

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "browser"

TYPED = """
import { Client, type Post } from "feedline";
const client = new Client("https://feed.example", async () => "token");
export const posts: Post[] = client.homeTimeline({ sort: "hot" }).getSnapshot().items;
export const deep: number = client.thread("1").getSnapshot().comments[0].replies[0].counts.score;
// @ts-expect-error
client.vote("1", 2);
// @ts-expect-error
client.communityListing("pond").getSnapshot().items[0].boddy;
"""

REACT_APP = """
import { Client } from "feedline";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Community } from "./react.jsx";
const root = createRoot(document.querySelector("main"));
window.connect = (url, token) => void (window.client = new Client(url, token));
window.draw = (name) =>
    root.render(name && <StrictMode><Community client={client} name={name} /></StrictMode>);
"""


def npm(*arguments, cwd):
    result = subprocess.run(
        ["sh", ROOT / "scripts" / "npm.sh", *arguments], cwd=cwd, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def tool(name, *arguments, cwd):
    npm("exec", "--prefix", ROOT, "--no", "--", name, *arguments, cwd=cwd)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "own").mkdir()
    return tmp_path / "own"


@loop_fixture
async def origin(folder, aiohttp_server):
    app = web.Application()
    app.router.add_static("/", folder)
    return f"http://127.0.0.1:{(await aiohttp_server(app)).port}"


@loop_fixture
async def site(start_site, origin):
    return await start_site(allow_origin=(origin,))


async def test_the_lock_file_names_no_registry(deployment):
    assert '"resolved"' not in (ROOT / "package-lock.json").read_text()


async def test_the_timeline_page(site, folder, origin, page):
    text = (EXAMPLES / "timeline.html").read_text()
    (folder / "timeline.html").write_text(text.replace("http://127.0.0.1:8080", site.url))
    ada = site.client("ada")
    bodies = [(await ada.create_post(str(number))).body for number in range(21)][::-1]
    page.on("dialog", lambda dialog: dialog.accept(site.token("ada")))
    await page.goto(f"{origin}/timeline.html")

    rows = page.locator("li").all_text_contents
    await until_equal(rows, bodies[:20])
    await ada.create_post("live")
    await page.get_by_role("button").click()
    await until_equal(rows, ["live", *bodies])


async def test_the_packed_client_has_types_and_runs_the_react_hook(site, folder, origin, page):
    npm("pack", "--pack-destination", folder, cwd=ROOT)
    (folder / "package.json").write_text(json.dumps({"type": "module"}))
    npm("install", "--offline", "--no-audit", *folder.glob("*.tgz"), cwd=folder)
    for name in "react", "react-dom":
        (folder / "node_modules" / name).symlink_to(ROOT / "node_modules" / name)
    (folder / "typed.ts").write_text(TYPED)
    tool("tsc", "--strict", "--noEmit", "--module", "nodenext", "typed.ts", cwd=folder)

    shutil.copy(EXAMPLES / "react.jsx", folder)
    (folder / "app.jsx").write_text(REACT_APP)
    (folder / "index.html").write_text('<main></main><script src="bundle.js"></script>')
    tool("esbuild", "app.jsx", "--bundle", "--jsx=automatic", "--outfile=bundle.js", cwd=folder)

    ada = site.client("ada")
    for name in "pond", "garden":
        await site.backend().request("PUT", f"/v1/communities/{name}", {})
        await ada.create_post(f"in the {name}", community=name)
    await page.goto(f"{origin}/index.html")
    await page.evaluate(
        "([url, token]) => { connect(url, token); draw('pond') }", [site.url, site.token("bob")]
    )
    rows = page.locator("p").all_text_contents
    await page.get_by_role("button", name="0").click()
    await ada.create_post("live", community="pond")
    await until_equal(rows, ["0 live", "1 in the pond"])
    await page.evaluate("draw('garden')")
    await until_equal(rows, ["0 in the garden"])
    await page.evaluate("draw(null)")
    await until(lambda: not any(session.subscribed for session in site.sessions()))


async def test_event_source_works_as_the_docs_show_and_resumes(start_site, stack, page):
    site = await start_site(public=True)
    ada = site.client("ada")
    await site.backend().request("PUT", "/v1/communities/garden", {})
    relay = await stack.enter_async_context(Relay(site.url))
    blocks = re.findall(r"```js\n(.*?)```", (ROOT / "docs" / "browser-client.md").read_text(), re.DOTALL)
    [snippet] = [block for block in blocks if "EventSource" in block]
    await page.goto(f"{relay.url}/healthz")
    await page.evaluate(f"() => {{ window.heard = []; console.log = (each) => heard.push(each); {snippet} }}")
    await becomes(page, "heard.map(({ type }) => type)", ["reply"])

    bodies = "heard.flatMap(({ data }) => data?.body ?? [])"
    await ada.create_post("live", community="garden")
    await becomes(page, bodies, ["live"])
    relay.cut()
    await ada.create_post("missed", community="garden")
    relay.up = True
    await becomes(page, bodies, ["live", "missed"])
