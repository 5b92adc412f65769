"""Real Chromium, and the web app as a user works it."""

import asyncio
import contextlib
import shutil
from pathlib import Path

from playwright.async_api import async_playwright

from .site import DEADLINE_SECONDS, until

# Even headless, each window would load pages for its own toolbar, at several times the cost of the test's.
_UNWANTED = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,"
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess,RenderDocument,PaintHolding,"
    "AutofillServerCommunication,HttpsUpgrades,MediaRouter,OptimizationHints,Translate"
)
_FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    f"--disable-features={_UNWANTED}",
]
# Each look at a page is work for three processes.
_LOOK_SECONDS = 0.05

# Leaves a `client`, every socket opened, `listen(channel)`, which fills `heard[channel]`, and `show(view)`,
# which runs a view and keeps its `history`.
_START = """async (token) => {
    window.sockets = [];
    window.WebSocket = class extends WebSocket {
        constructor(...given) { super(...given); sockets.push(this); }
    };
    window.Client = (await import("/js/index.js")).Client;
    window.client = new Client("/", token ?? window.nextToken ?? null);
    window.heard = {};
    window.listen = (channel, since, name = channel) => {
        const log = (heard[name] = []);
        const onEvent = (event) => log.push(event.data?.body ?? event.type);
        return client.subscribe(channel, { since, onEvent, onError: (error) => log.push(error.code) });
    };
    window.show = (view) => {
        view.history = [];
        view.leave = view.subscribe((snapshot) => view.history.push(snapshot));
        return view;
    };
}"""

_AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
_FAULTS = """async () => {
    await Promise.all(document.getAnimations().map((each) => each.finish()));
    const { violations } = await axe.run({ preload: false });
    const tooWide = document.documentElement.scrollWidth > innerWidth ? ["it scrolls sideways"] : [];
    return [...tooWide, ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)];
}"""

_OUTLINE = """[...document.querySelectorAll(".comment")].map((node) => {
    const depth = (node) => (node ? 1 + depth(node.parentElement.closest(".comment")) : -1);
    return "-".repeat(depth(node)) + (node.querySelector(":scope > .content .body")?.textContent ?? "");
})"""


@contextlib.asynccontextmanager
async def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need `chromium` on PATH"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        await browser.close()


@contextlib.asynccontextmanager
async def windows(browser):
    """Gives a function that opens a window with storage of its own. An uncaught error in one, or anything
    that its CSP had to stop, fails the test."""
    errors = []

    async def open_window():
        context = await browser.new_context(viewport={"width": 900, "height": 700})
        context.set_default_timeout(DEADLINE_SECONDS * 1000)
        context.on("weberror", lambda report: errors.append(report.error))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and errors.append(line.text)
        )
        return await context.new_page()

    yield open_window
    for context in browser.contexts:
        await context.close()
    assert not errors


@contextlib.asynccontextmanager
async def chromium_page():
    async with chromium() as browser, windows(browser) as open_window:
        yield await open_window()


async def until_equal(read, expected):
    """Waits for an async function to give `expected`, and shows the difference if it never does."""

    async def matches():
        return await read() == expected or await asyncio.sleep(_LOOK_SECONDS)

    try:
        await until(matches)
    except AssertionError:
        raise AssertionError(f"expected {expected!r}, but found {await read()!r}") from None


async def becomes(page, expression, expected):
    await until_equal(lambda: page.evaluate(expression), expected)


async def start(page, url, token=None):
    """Opens a page of the node's origin in which nothing runs but `_START`."""
    await page.goto(f"{url}/healthz")
    await page.evaluate(_START, token)


class WebApp:
    def __init__(self, page):
        self.page = page

    async def paste(self, token):
        await self.page.get_by_label("Sign in with a token").fill(token)
        await self.page.get_by_role("button", name="Sign in").click()

    async def sign_in(self, url, token):
        await self.page.goto(url)
        await self.paste(token)
        await self.until_connection("Live")

    async def post(self, body):
        await self.page.get_by_label("Your post").fill(body)
        await self.button("Post").click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def go(self, link):
        await self.page.get_by_role("link", name=link, exact=True).first.click()

    async def open(self, address):
        await self.page.evaluate("(address) => { location.hash = address }", address)

    def item(self, body):
        """The post or comment with this text."""
        return self.page.get_by_text(body, exact=True).locator("xpath=ancestor::article[1]")

    async def press(self, name, body):
        """The item's own button, and not one of a reply's."""
        await self.item(body).get_by_role("button", name=name, exact=True).first.click()

    async def until_score(self, body, score):
        await until_equal(self.item(body).locator(".score").first.text_content, str(score))

    async def until_outline(self, expected):
        """The thread's comments, each after a dash for every level that it is nested."""
        await becomes(self.page, _OUTLINE, expected)

    async def bodies(self):
        return await self.page.locator(".post .body").all_text_contents()

    async def until_bodies(self, expected):
        await until_equal(self.bodies, expected)

    async def until_connection(self, state):
        await until_equal(self.page.get_by_role("status").text_content, state)

    async def until_problem(self, text):
        await self.page.get_by_role("alert").filter(has_text=text).wait_for()

    async def faults(self):
        """What axe-core finds on the screen, and whether that is too wide."""
        if not await self.page.evaluate("'axe' in window"):
            await self.page.evaluate(_AXE.read_text())
        return await self.page.evaluate(_FAULTS)

    async def scroll_to_the_end(self):
        async def at_the_end():
            await self.page.evaluate("scrollTo(0, document.body.scrollHeight)")
            return await self.page.get_by_text("That is everything.").count() > 0

        await until_equal(at_the_end, True)


class Relay:
    """Stands between the browser and a node, to count what the node sends and to cut the line."""

    def __init__(self, url):
        self.bytes_from_node = 0
        self.up = True
        self._port = int(url.rpartition(":")[2])
        self._writers = []
        self._sockets = []
        self._silenced = []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self.cut()
        self._server.close()

    def cut(self):
        """Until `up` is set again."""
        self.up = False
        while self._writers:
            self._writers.pop().close()

    def go_silent(self):
        """The sockets now open stay so, but carry nothing more."""
        self._silenced += self._sockets

    async def _join(self, from_browser, to_browser):
        from_node, to_node = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers += to_browser, to_node
        if not self.up:
            return self.cut()
        await asyncio.gather(
            self._copy(from_browser, to_node, False), self._copy(from_node, to_browser, True)
        )

    async def _copy(self, reader, writer, counted):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while (data := await reader.read(1 << 16)) and not writer.is_closing():
                self.bytes_from_node += len(data) * counted
                if data.startswith(b"HTTP/1.1 101"):
                    self._sockets.append(writer)
                if writer not in self._silenced:
                    writer.write(data)
