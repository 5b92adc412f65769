"""Pauses for garbage collection, as /metrics gives them, on a node with 15,000 sockets and full caches.

The sockets subscribe to `home`, and 70,000 posts and as many comments are read, which is more than the
caches hold. Then come three waves of traffic. In each, a third of the sockets reconnect, all the pages are
read again, and a celebrity's posts go to everyone. The sockets and the pages are checked.
"""

import itertools
import subprocess
import time
import urllib.request
from collections import defaultdict

import orjson
from feedline.clients import BlockingClient, sign_token
from hammer import hammer
from prometheus_client.parser import text_string_to_metric_families
from servers import FEEDLINE, Servers, memory_kib
from wire import Wire, command, http_request, on_server_core

SOCKETS, AUTHORS, PAGE, WAVES, POSTS_A_WAVE = 15_000, 700, 100, 3, 5


def records():
    body = {"body": "word " * 30, "created_at": "2024-01-01T00:00:00Z"}
    for author, n in itertools.product(range(AUTHORS), range(PAGE)):
        yield {"type": "post", "id": f"p{author}-{n}", "author": f"author{author}", **body}
        commenter = f"fan{(author * PAGE + n) % SOCKETS}"
        yield {
            "type": "comment",
            "id": f"c{author}-{n}",
            "post_id": f"p{author}-0",
            "author": commenter,
            **body,
        }


class Site:
    def __init__(self, url, secret):
        self.url, self.wires = url, {}
        self.tokens = [sign_token(secret, f"fan{n}") for n in range(SOCKETS)]
        self.star = BlockingClient(url, sign_token(secret, "star"), timeout_seconds=60)

    def connect(self, people):
        for person in self.wires.keys() & people:
            self.wires.pop(person).socket.close()
        subscribe = command("subscribe", channel="home")
        commands = {n: command("hello", token=self.tokens[n]) + subscribe for n in people}
        self.wires.update(zip(people, Wire.rush(self.url, commands), strict=True))
        for person in people:
            self.wires[person].expect(b'"ok":true', 2)

    def read_pages(self):
        paths = ("/v1/users/author{}/posts", "/v1/posts/ext:p{}-0/comments")
        requests = [
            http_request("GET", f"{path.format(n)}?limit={PAGE}", self.tokens[n], b"")
            for n, path in itertools.product(range(AUTHORS), paths)
        ]
        hammer(self.url, requests, lambda body: body.count(b'"body"') == PAGE, connections=8, seconds=600)

    def post(self):
        for _ in range(POSTS_A_WAVE):
            self.star.create_post("news")
        for wire in self.wires.values():
            wire.expect(b'"post.created"', POSTS_A_WAVE)


def show_pauses(url):
    time.sleep(1)
    request = urllib.request.Request(f"{url}/metrics", headers={"Authorization": "Bearer bench"})
    with urllib.request.urlopen(request) as answer:
        families = {each.name: each for each in text_string_to_metric_families(answer.read().decode())}
    generations = defaultdict(dict)
    for name, labels, value, *_ in families["feedline_gc_pause_seconds"].samples:
        generations[labels["generation"]][labels.get("le") or name.rpartition("_")[2]] = value
    for generation, figures in sorted(generations.items()):
        count, seconds = figures.pop("count"), figures.pop("sum")
        bound = next(float(bound) for bound, within in figures.items() if within == count)
        print(
            f"generation {generation}: {count:5.0f} pauses, {seconds / count * 1e3:5.1f} ms on average, "
            f"the longest under {bound * 1e3:.0f} ms"
        )


if __name__ == "__main__":
    with Servers() as servers:
        (follows := servers.folder / "follows.tsv").write_text(
            "".join(f"fan{n}\tstar\n" for n in range(SOCKETS))
        )
        servers.import_follows(follows)
        archive = b"\n".join(map(orjson.dumps, records()))
        subprocess.run(
            [*FEEDLINE, "import", "-"],
            input=archive,
            env=servers.environment,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        with on_server_core():
            # The sockets are read only now and then, so they would miss pings. No job indexes the posts.
            flags = "--patience-seconds=3600", "--role=sessions", "--metrics-token=bench"
            url = servers.start_node("--drain-seconds=0", *flags)

        site = Site(url, servers.secret)
        site.connect(range(SOCKETS))
        site.read_pages()
        for wave in range(WAVES):
            site.connect(range(wave, SOCKETS, WAVES))
            site.read_pages()
            site.post()
        show_pauses(url)
        print(f"{memory_kib([servers.nodes[0].pid]) / 1024:.0f} MiB in all")
