"""Search over a made-up Q&A site, on each database: the time to index it, and the time of each kind of query.

Words follow Zipf's law, as those of real text do, so the commonest is in nearly every post. Results are
checked against the text, and the two databases against each other. It fails if any p99 is over 100 ms.
"""

import argparse
import asyncio
import random
import subprocess
import sys
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product

import orjson
import uvloop
from feedline.clients import Client, sign_token
from servers import FEEDLINE, Servers

PAGE, GOAL_MS = 20, 100
SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtv", "aiou")]
WORDS = ["".join(each) + "n" for each in random.Random(1).sample(list(product(SYLLABLES, repeat=3)), 60_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def text(dice, words):
    return " ".join(dice.choices(WORDS, cum_weights=ZIPF, k=words))


def error(number, reporter, depth):
    """Its message is its own. Its frames are those of one of a few frameworks, with the reporter's paths."""
    own, shared = random.Random(number), random.Random(-(number % 5))
    lines = [f"{text(own, 2).title().replace(' ', '')}Exception: {text(own, 9)}"]
    for _ in range(depth):
        path = f"/home/{text(reporter, 3).replace(' ', '/')}.py:{reporter.randrange(999)}"
        lines.append(f"  at {text(shared, 4).replace(' ', '.')} ({path})")
    return "\n".join(lines)


def make_site(file, count):
    """Returns the title and all the text of each post that a stranger may see."""
    dice, start, visible = random.Random(2), datetime(2016, 1, 1, tzinfo=UTC), {}
    file.write(b'{"type": "community", "name": "staff", "private": true}\n')
    for number in range(count):
        created_at = start + timedelta(seconds=dice.uniform(0, 10 * 365 * 86_400))
        common = {"author": f"user{dice.randrange(20_000)}", "created_at": created_at}
        title, tags, body = text(dice, 8), text(dice, 2), text(dice, int(dice.lognormvariate(3.9, 0.7)) + 1)
        body += "\n" + error(number, dice, 6) if number % 20 == 0 else ""
        answers = [text(dice, 40) for _ in range(dice.choice([0, 0, 1, 2]))]
        post = {"type": "post", "id": number, "kind": "question", "title": title, "body": body, **common}
        post |= {"tags": tags.split(), "views": int(10 * dice.paretovariate(0.8))}
        if number % 20 == 7:
            post["community"] = "staff"
        else:
            visible[str(number)] = title, f" {' '.join([title, tags, body, *answers])} "
        records = [
            {"type": "comment", "id": f"{number}.{place}", "post_id": number, "body": answer, **common}
            for place, answer in enumerate(answers)
        ]
        file.writelines(orjson.dumps(record) + b"\n" for record in [post, *records])
    return visible


def make_queries(visible, each):
    """By kind: the route, its parameters, and a post that must be on the first page."""
    dice, posts = random.Random(3), list(visible)
    quoting = [post for post in posts if int(post) % 20 == 0]

    def search(q, post=None):
        return "/v1/search", {"q": q}, post

    def among(low, high, words):
        return search(" ".join(dice.sample(WORDS[low:high], words)))

    def pasted(depth, lines_around=0):
        post, log = dice.choice(quoting), [text(dice, 8) for _ in range(2 * lines_around)]
        return search("\n".join([*log[::2], error(int(post), dice, depth), *log[1::2]]), post)

    def typed(words):
        post = dice.choice(posts)
        title = " ".join(visible[post][0].split()[:words])[: -dice.randint(1, 5)]
        return "/v1/search/duplicates", {"title": title}, post if words == 8 else None

    kinds = {
        "1 of the 20 commonest words": lambda: among(0, 20, 1),
        "3 of the 20 commonest words": lambda: among(0, 20, 3),
        "2 of the next 200": lambda: among(20, 220, 2),
        "1 of the next 2,000": lambda: among(220, 2_220, 1),
        "1 rare word": lambda: among(20_000, None, 1),
        "8 of the 40 commonest words": lambda: among(0, 40, 8),
        "a pasted error": lambda: pasted(6),
        "one of 15,000 characters": lambda: pasted(220),
        "one amid 200 lines of log": lambda: pasted(6, 100),
        "a title, 1 to 4 words typed": lambda: typed(dice.randint(1, 4)),
        "a title, nearly all typed": lambda: typed(8),
    }
    return {kind: [make() for _ in range(each)] for kind, make in kinds.items()}


def check(visible, parameters, wanted, page):
    assert all(post in visible for post in page), "a private post was found"
    assert wanted in [None, *page], f"post {wanted} was not found by {parameters}"
    if 0 < len(words := parameters.get("q", "").split()) <= 3:
        assert all(word in visible[post][1].lower() for post in page for word in words), parameters
        if len(page) < PAGE:
            matches = {post for post, (_, whole) in visible.items() if all(f" {w} " in whole for w in words)}
            assert matches <= set(page), f"a match was left out for {parameters}"


async def measure(servers, url, queries):
    times, pages = defaultdict(list), defaultdict(list)
    for kind, each in queries.items():
        # Each kind has its own reader, who stays within the default --search-rate.
        async with Client(url, sign_token(servers.secret, f"stranger {kind}")) as reader:
            for path, parameters, _ in each:
                began = time.perf_counter()
                page = await reader.request("GET", path, query=parameters)
                times[kind].append((time.perf_counter() - began) * 1_000)
                pages[kind].append([post["foreign_id"] for post in page["items"]])

    async with (
        Client(url, sign_token(servers.secret, "stranger")) as reader,
        servers.client(url, "ann") as writer,
    ):
        post, began = await writer.create_post("unheard"), time.perf_counter()
        while not (await reader.request("GET", "/v1/search", query={"q": "unheard"}))["items"]:
            await asyncio.sleep(0.02)
        print(f"  a new post is found after {time.perf_counter() - began:.2f} s")
        await writer.request("DELETE", f"/v1/posts/{post.id}")
    return times, pages


def run(servers, *arguments):
    began = time.monotonic()
    subprocess.run([*FEEDLINE, *arguments], env=servers.environment, stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began


def report(times):
    """Returns the worst p99."""
    p99s = {kind: sorted(each)[len(each) * 99 // 100] for kind, each in times.items()}
    for kind, each in times.items():
        print(
            f"  {kind:30} median {sorted(each)[len(each) // 2]:6.1f} ms   p99 {p99s[kind]:6.1f} ms",
            flush=True,
        )
    return max(p99s.values())


def main(servers, options):
    with (archive := servers.folder / "site.jsonl").open("wb") as file:
        visible = make_site(file, options.posts)
    queries, results, worst = make_queries(visible, options.queries), [], 0
    for name in options.on:
        on_postgres = name == "postgres"
        place = servers.postgres.new_database() if on_postgres else f"sqlite:///{servers.folder}/site.db"
        servers.environment["FEEDLINE_DATABASE"] = place
        imported, indexed = run(servers, "import", archive), run(servers, "job", "search")
        print(f"{name}: {options.posts:,} posts imported in {imported:.0f} s, and indexed in {indexed:.0f} s")
        if on_postgres:
            # Otherwise PostgreSQL does this for the whole import while the first queries are being timed.
            for statement in "VACUUM ANALYZE", "CHECKPOINT":
                servers.postgres.sql(statement, place)
        times, pages = uvloop.run(measure(servers, servers.start_node(), queries))
        servers.nodes[-1].terminate()
        servers.nodes[-1].wait()
        worst = max(worst, report(times))
        results.append(pages)

    for kind, each in queries.items():
        for (_, parameters, wanted), page in zip(each, results[0][kind], strict=True):
            check(visible, parameters, wanted, page)
    assert results[0] == results[-1], "the databases found different posts"
    print("Every result is right" + (", and the same on both." if results[1:] else "."))
    if worst > GOAL_MS:
        sys.exit(f"a p99 is over {GOAL_MS} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=200_000)
    parser.add_argument("--queries", type=int, default=200, help="of each kind, at most 600")
    parser.add_argument("--on", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    with Servers() as servers:
        main(servers, parser.parse_args())
