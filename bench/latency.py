"""From commit to socket on an idle node, for a post by an author with 200 followers, one of them online.

A post's `created_at` is read as its commit begins, so the time from there includes the write to disk. Posts
come one at a time, at random intervals. All servers share one core.
"""

import json
import random
import sys
import time
from contextlib import closing
from datetime import datetime

from feedline.clients import sign_token
from servers import Servers
from wire import Poller, Wire, dial, http_request, on_server_core

FOLLOWERS, WARM_UP, POSTS = 200, 20, 500


def measure(url, secret, channel):
    """For each post, the milliseconds from its request and from its commit."""
    token, chance = sign_token(secret, "backend", scope="backend"), random.Random(1)
    with closing(Poller()) as poller, dial(url) as line:
        poller.add((reader := Wire(url, 0, sign_token(secret, "0"), channel)).socket, reader)
        for number in range(WARM_UP + POSTS):
            time.sleep(chance.uniform(0.01, 0.04))
            asked_at, events = time.time(), []
            line.sendall(http_request("POST", "/v1/posts?as=author", token, b'{"body":"%d"}' % number))
            while not events:
                if not poller.ready(5):
                    sys.exit("a post never came")
                heard_at = time.time()
                events = [each for message in reader.read() for each in json.loads(message) if "data" in each]
            if [each["data"]["body"] for each in events] != [str(number)] or b" 201 " not in line.recv(
                1 << 16
            ):
                sys.exit(f"post {number} came as {events}")
            committed_at = datetime.fromisoformat(events[0]["data"]["created_at"]).timestamp()
            if number >= WARM_UP:
                yield (heard_at - asked_at) * 1e3, (heard_at - committed_at) * 1e3


def spread(delays):
    delays = sorted(delays)
    return f"median {delays[POSTS // 2]:4.1f} ms, p99 {delays[POSTS * 99 // 100]:4.1f} ms"


if __name__ == "__main__":
    for name in "SQLite", "Redis and PostgreSQL":
        with Servers() as servers:
            with on_server_core():
                if "Redis" in name:
                    servers.use_cluster()
                table = servers.folder / "follows.tsv"
                table.write_text("".join(f"{follower}\tauthor\n" for follower in range(FOLLOWERS)))
                servers.import_follows(table)
                url = servers.start_node("--drain-seconds", "0")
            for channel in "user:author", "home":
                asked, committed = zip(*measure(url, servers.secret, channel), strict=True)
                print(f"{name:22}{channel:13}from commit: {spread(committed)}; from request: {spread(asked)}")
