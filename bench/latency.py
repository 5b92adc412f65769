"""From commit to socket on an idle node, for a post by an author with 200 followers, one of them online.

A post's `created_at` is read as its commit begins, so the time from there includes its statements and the
write to disk. Its answer is sent just after the commit ends. Posts come one at a time, at random intervals.
All servers share one core.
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
    """For each post, the milliseconds to the socket from the start of its commit, and from its answer."""
    token, chance = sign_token(secret, "backend", scope="backend"), random.Random(1)
    with closing(Poller()) as poller:
        poller.add((reader := Wire(url, 0, sign_token(secret, "0"), channel)).socket, reader)
        poller.add(line := dial(url), line)
        for number in range(WARM_UP + POSTS):
            time.sleep(chance.uniform(0.01, 0.04))
            line.sendall(http_request("POST", "/v1/posts?as=author", token, b'{"body":"%d"}' % number))
            answer, events = b"", []
            while not (answer and events):
                for ready in poller.ready(5) or sys.exit("a post never came"):
                    if ready is line:
                        answered_at, answer = time.time(), line.recv(1 << 16)
                    elif not events:
                        heard_at = time.time()
                        events = [m["data"] for raw in reader.read() for m in json.loads(raw) if "data" in m]
            if [each["body"] for each in events] != [str(number)] or b" 201 " not in answer:
                sys.exit(f"post {number} came as {events}")
            if number >= WARM_UP:
                began_at = datetime.fromisoformat(events[0]["created_at"]).timestamp()
                yield (heard_at - began_at) * 1e3, max(0, heard_at - answered_at) * 1e3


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
                began, answered = zip(*measure(url, servers.secret, channel), strict=True)
                print(f"{name:22}{channel:13}from its start: {spread(began)}; answer: {spread(answered)}")
