"""Votes on one post, on one server core, while 1,000 viewers watch its thread.

Each voter has a connection and a token of their own, and keeps changing their vote, so every vote
changes a row. The last line of each table is the same server with one vote in flight, and so one
transaction for each. At the end the score, and every viewer's, must equal the sum of the last votes.
With --cluster it runs on Redis and PostgreSQL, which share the core.
"""

import json
import sys
import time
import urllib.request
from collections import Counter
from contextlib import closing

from feedline.clients import sign_token
from servers import Servers
from wire import Poller, Wire, command, dial, http_request, on_server_core

VIEWERS, SECONDS = 1_000, 5
# A name, whether by socket, how many voters, and how many votes each has in flight.
WAYS = [
    ("2,000 sockets, one vote in flight each", True, 2_000, 1),
    ("100 sockets, 20 votes in flight each", True, 100, 20),
    ("500 HTTP connections", False, 500, 1),
    ("one transaction a vote", True, 1, 1),
]


class Voter:
    def __init__(self, url, number, token, post, by_socket):
        self.wire = Wire(url, number, token) if by_socket else None
        self.socket = self.wire.socket if by_socket else dial(url, number)
        self.value, self.in_flight = 1 if number % 3 else -1, 0
        self.ballots = {
            value: command("vote", target=post, value=value)
            if by_socket
            else http_request("PUT", f"/v1/votes/{post}", token, b'{"value":%d}' % value)
            for value in (1, -1)
        }

    def vote(self, count):
        ballots = []
        for _ in range(count):
            self.value = -self.value
            ballots.append(self.ballots[self.value])
        self.in_flight += count
        self.socket.sendall(b"".join(ballots))

    def answered(self):
        answers = b"".join(self.wire.read()) if self.wire else self.socket.recv(1 << 16)
        if b'"error"' in answers:
            raise SystemExit(f"a vote was refused: {answers[:300]}")
        count = answers.count(b'"counted_after"')
        self.in_flight -= count
        return count


def run(url, secret, by_socket, people, depth):
    """Returns votes a second, and the most counts messages that any viewer got in any second."""
    headers = {"Authorization": f"Bearer {sign_token(secret, 'author')}"}
    with urllib.request.urlopen(
        urllib.request.Request(f"{url}/v1/posts", b'{"body":"x"}', headers)
    ) as answer:
        post = json.load(answer)["id"]

    with closing(Poller()) as poller:
        seen = {Wire(url, n, sign_token(secret, f"viewer{n}"), f"thread:{post}"): [] for n in range(VIEWERS)}
        voters = [Voter(url, n, sign_token(secret, f"voter{n}"), post, by_socket) for n in range(people)]
        for each in *seen, *voters:
            poller.add(each.socket, each)

        def serve(voting):
            answered = 0
            for ready in poller.ready():
                if ready in seen:
                    seen[ready] += [
                        (time.monotonic(), message) for message in ready.read() if b"counts" in message
                    ]
                elif count := ready.answered():
                    answered += count
                    if voting:
                        ready.vote(count)
            return answered

        began, votes = time.monotonic(), 0
        for voter in voters:
            voter.vote(depth)
        while time.monotonic() < began + SECONDS:
            votes += serve(voting=True)
        while any(voter.in_flight for voter in voters):
            serve(voting=False)

        # Viewers have one second to show the true score.
        ended = time.monotonic()
        while time.monotonic() < ended + 1:
            serve(voting=False)

    score = sum(voter.value for voter in voters)
    if any(json.loads(messages[-1][1])[-1]["data"]["score"] != score for messages in seen.values()):
        raise SystemExit(f"a viewer does not show the true score, {score}, within a second")
    by_second = Counter()
    for viewer, messages in seen.items():
        for at, message in messages:
            by_second[viewer, int(at - began)] += message.count(b'"type":"counts"')
    return votes / SECONDS, max(by_second.values())


if __name__ == "__main__":
    with Servers() as servers:
        with on_server_core():
            if "--cluster" in sys.argv:
                servers.use_cluster()
            url = servers.start_node()
        results = {name: run(url, servers.secret, *way) for name, *way in WAYS}
    for name, (rate, most) in results.items():
        ratio = rate / results[WAYS[-1][0]][0]
        print(
            f"{name:42}{rate:8,.0f} votes/s ({ratio:5.1f}x); a viewer got at most {most} counts in a second"
        )
