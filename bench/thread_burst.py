"""A burst of real comments on one thread, to 5,000 viewers on one server core, with and without blocks.

It finds the most comments a second with p99 under 500 ms, as push.py's `burst` does. 200 people comment.
With blocks, a tenth of the viewers block three people each, and for half of those the three are commenters.
Every socket of that half is checked: it must get all the others' comments, in order, and none of theirs.
With --cluster it runs on Redis and PostgreSQL, which share the core.
"""

import json
import random
import sys
from contextlib import closing, contextmanager
from functools import cache, partial

from feedline.clients import BlockingClient, sign_token
from load import Load, fastest, prose
from servers import Servers
from wire import Wire, http_request, on_server_core

VIEWERS, COMMENTERS, BLOCKS_EACH = 5_000, 200, 3


@cache
def commenter(number):
    return f"commenter{random.Random(number).randrange(COMMENTERS)}"


def some_blocks():
    """For each viewer who has any."""
    chance = random.Random(1)
    return {
        viewer: {f"{group}{n}" for n in chance.sample(range(COMMENTERS), BLOCKS_EACH)}
        for first, group in ((0, "commenter"), (10, "stranger"))
        for viewer in range(first, VIEWERS, 20)
    }


@contextmanager
def open_load(packed, blocks):
    with Servers() as servers:
        with on_server_core():
            if "--cluster" in sys.argv:
                servers.use_cluster()
            url = servers.start_node("--drain-seconds", "0")
        token = sign_token(servers.secret, "backend", scope="backend")
        backend = BlockingClient(url, token)
        post = backend.as_user("host").create_post("Ask me anything")
        for viewer, people in blocks.items():
            for person in people:
                backend.as_user(f"viewer{viewer}").block(person)

        def request(number):
            body = json.dumps({"body": f"number:{number} {prose()}"}).encode()
            return http_request("POST", f"/v1/posts/{post.id}/comments?as={commenter(number)}", token, body)

        tokens = [sign_token(servers.secret, f"viewer{n}") for n in range(VIEWERS)]
        wires = Wire.crowd(url, tokens, f"thread:{post.id}", packed=packed)
        choosy = {
            wires[viewer]: lambda number, people=people: commenter(number) not in people
            for viewer, people in blocks.items()
            if min(people).startswith("commenter")
        }
        with closing(Load(url, wires, request, choosy)) as load:
            yield load


if __name__ == "__main__":
    for codec in "json", "msgpack":
        plain = None
        for name, blocks in ("no blocks", {}), ("blocks", some_blocks()):
            rate, size = fastest(partial(open_load, codec == "msgpack", blocks))
            plain = plain or rate
            print(
                f"{codec:8}{name:10}{rate:6,.0f} comments a second ({rate / plain:.2f}x), "
                f"{rate * VIEWERS / 1e6:.1f} million deliveries a second, {size:.0f} bytes each",
                flush=True,
            )
