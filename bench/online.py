"""Home timelines on one server core: 10,000 people online, who follow 200 of each other and one celebrity.

Random authors make 100 posts a second, and the celebrity one. Then all sockets drop, posting goes on, and all
resume at once. Last, a community turns private, for which every subscription loads its view again. Every
socket must get exactly the posts that are due to it. With --cluster it runs on Redis and PostgreSQL, which
share the core.
"""

import random
import re
import sys
import time
from collections import defaultdict
from contextlib import closing

from feedline.clients import BlockingClient, sign_token
from servers import Servers, memory_kib
from wire import Poller, Wire, command, dial, http_request, on_server_core

PEOPLE, FOLLOWS, POSTS_A_SECOND, STAR = 10_000, 200, 100, "star"
NUMBER, POSITION = re.compile(rb'"body":"(\d+) '), re.compile(rb'"position":"([^"]+)"')


class Site:
    def __init__(self, url, secret, followers):
        self.url, self.followers, self.chance = url, followers, random.Random(2)
        self.backend = sign_token(secret, "backend", scope="backend")
        self.hellos = [command("hello", token=sign_token(secret, str(person))) for person in range(PEOPLE)]
        self.positions = [None] * PEOPLE
        self.due_at, self.due, self.got = [], defaultdict(list), defaultdict(list)
        self.owed, self.delays = 0, []
        self.poller, self.lines = Poller(), []

    def connect(self):
        commands = {
            person: hello + command("subscribe", channel="home", since=self.positions[person])
            for person, hello in enumerate(self.hellos)
        }
        for person, wire in enumerate(Wire.rush(self.url, commands)):
            self.poller.add(wire.socket, (person, wire))

    def drop(self):
        self.poller.close()
        self.poller, self.lines = Poller(), []

    def post(self, author, due_at):
        number = len(self.due_at)
        self.due_at.append(due_at)
        for person in self.followers[author]:
            self.due[person].append(number)
        self.owed += len(self.followers[author])
        if not self.lines:
            self.poller.add(line := dial(self.url), (None, line))
            self.lines.append(line)
        body = b'{"body":"%d %b"}' % (number, b"word " * 30)
        self.lines.pop().sendall(http_request("POST", f"/v1/posts?as={author}", self.backend, body))

    def read(self):
        for person, wire in self.poller.ready():
            if person is None:
                if (answer := wire.recv(1 << 16)).startswith(b"HTTP/1.1 201"):
                    self.lines.append(wire)
                elif not answer and wire in self.lines:
                    self.lines.remove(wire)
                    wire.close()
                else:
                    sys.exit(f"a post was refused: {answer[:300]}")
                continue
            text, now = b"".join(wire.read()), time.monotonic()
            if b'"error"' in text or b'"reset"' in text:
                sys.exit(f"a socket was told {text[:300]}")
            for number in map(int, NUMBER.findall(text)):
                self.got[person].append(number)
                self.delays.append(now - self.due_at[number])
                self.owed -= 1
            if positions := POSITION.findall(text):
                self.positions[person] = positions[-1].decode()

    def read_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.read()
            if time.monotonic() > deadline:
                sys.exit(f"{self.owed} deliveries never came")

    def keep_posting(self, seconds):
        began = time.monotonic()
        for turn in range(seconds * POSTS_A_SECOND):
            due_at = began + turn / POSTS_A_SECOND
            self.read_until(lambda due_at=due_at: time.monotonic() >= due_at)
            self.post(self.chance.randrange(PEOPLE), due_at)
            if turn % POSTS_A_SECOND == 0:
                self.post(STAR, due_at)

    def settle(self):
        """Returns once all are live: they hold what is due, and a post that was made just now."""
        self.post(STAR, time.monotonic())
        self.read_until(lambda: not self.owed)
        if any(sorted(self.got[person]) != due for person, due in self.due.items()):
            sys.exit("posts were lost or repeated")

    def close(self):
        self.poller.close()


def graph():
    """For each author, those whose home has their posts."""
    chance, followers = random.Random(1), {person: [person] for person in range(PEOPLE)}
    for person in range(PEOPLE):
        for other in chance.sample(range(PEOPLE - 1), FOLLOWS):
            followers[other + (other >= person)].append(person)
    return followers | {STAR: list(range(PEOPLE))}


if __name__ == "__main__":
    followers = graph()
    with Servers() as servers:
        if "--cluster" in sys.argv:
            with on_server_core():
                servers.use_cluster()
        table = servers.folder / "follows.tsv"
        table.write_text("".join(f"{one}\t{a}\n" for a, own in followers.items() for one in own if one != a))
        servers.import_follows(table)
        with on_server_core():
            url = servers.start_node("--drain-seconds", "0")
        pids = [servers.nodes[0].pid]

        with closing(Site(url, servers.secret, followers)) as site:
            before = memory_kib(pids)
            site.connect()
            site.read_until(lambda: all(site.positions))
            site.settle()
            site.delays.clear()
            site.keep_posting(15)
            site.read_until(lambda: not site.owed)
            delays, kib = sorted(site.delays), (memory_kib(pids) - before) / PEOPLE
            median, p99 = (delays[len(delays) * share // 100] * 1e3 for share in (50, 99))
            print(
                f"post to follower: median {median:.0f} ms, p99 {p99:.0f} ms; {kib:.1f} KiB a socket",
                flush=True,
            )

            site.drop()
            site.keep_posting(5)
            began = time.monotonic()
            site.connect()
            site.settle()
            print(f"all resumed, after 5 s away, and live in {time.monotonic() - began:.1f} s")

            (backend := BlockingClient(url, site.backend)).put_community("club")
            began = time.monotonic()
            backend.put_community("club", private=True)
            site.settle()
            print(f"all live again, after a change of privacy, in {time.monotonic() - began:.1f} s")
