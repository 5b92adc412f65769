"""A cached listing and a cached thread, beside a bare aiohttp handler that answers with the same bytes.

1,000 signed-in readers ask, over 64 connections, of a server on one core. In the busy rows another
community takes 100 posts a second meanwhile. With --cluster, Redis and PostgreSQL share the core.
"""

import asyncio
import itertools
import random
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import uvloop
from feedline.clients import sign_token
from hammer import hammer
from servers import Servers, cpu_seconds_of
from wire import dial, http_request, on_server_core

READERS = 1_000


async def populate(servers, url):
    chance = random.Random(1)
    async with servers.client(url, "author") as client:
        for name in "news", "busy":
            await client.request("PUT", f"/v1/communities/{name}", {})
        writes = (client.create_post(f"post {n} " + "word " * 30, community="news") for n in range(200))
        post = (await asyncio.gather(*writes))[0].id
        ids = [None] * 100
        for _ in range(10):
            bodies = ({"body": "word " * 20, "parent_id": chance.choice(ids)} for _ in range(100))
            made = await asyncio.gather(
                *(client.request("POST", f"/v1/posts/{post}/comments", b) for b in bodies)
            )
            ids += [comment["id"] for comment in made]
    await asyncio.sleep(1)
    return {"listing": "/v1/communities/news/posts?sort=hot", "thread": f"/v1/posts/{post}/comments"}


@contextmanager
def posting(url, token):
    stopping = threading.Event()

    def keep_posting():
        with dial(url) as line:
            while not stopping.wait(0.01):
                line.sendall(http_request("POST", "/v1/posts", token, b'{"body":"x","community":"busy"}'))
                line.recv(1 << 16)

    (thread := threading.Thread(target=keep_posting)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def measure(url, pid, path, tokens, items):
    requests = [http_request("GET", path, token, b"") for token in tokens]
    hammer(url, requests, lambda body: body.startswith(items))
    before = cpu_seconds_of(pid)
    figures = hammer(url, itertools.cycle(requests), lambda body: body.startswith(items))
    return figures.rate, (cpu_seconds_of(pid) - before) * 1e6 / figures.count


if __name__ == "__main__":
    with Servers() as servers:
        with on_server_core():
            if "--cluster" in sys.argv:
                servers.use_cluster()
            url = servers.start_node()
        tokens = [sign_token(servers.secret, f"reader{number}") for number in range(READERS)]
        for name, path in uvloop.run(populate(servers, url)).items():
            request = urllib.request.Request(url + path, headers={"Authorization": f"Bearer {tokens[0]}"})
            with urllib.request.urlopen(request) as answer:
                (file := servers.folder / name).write_bytes(page := answer.read())
            items = page[: page.rindex(b',"next":')]

            with on_server_core():
                command = [sys.executable, Path(__file__).parent / "peers/bare.py", file]
                bare = servers.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
                servers.callback(bare.kill)
            rows = {"bare aiohttp": measure(bare.stdout.readline().strip(), bare.pid, "/", tokens, items)}
            rows["Feedline"] = measure(url, servers.nodes[0].pid, path, tokens, items)
            with posting(url, sign_token(servers.secret, "backend", scope="backend")):
                rows["Feedline, busy"] = measure(url, servers.nodes[0].pid, path, tokens, items)

            print(f"a {name} of {len(page) / 1e3:.0f} kB")
            for row, (rate, cpu) in rows.items():
                ratio = rate / rows["bare aiohttp"][0]
                print(f"  {row:16}{rate:8,.0f}/s ({ratio:.2f}x), {cpu:.0f} µs of CPU each", flush=True)
