import asyncio
import itertools
import json
import random
import time

import pytest
from click.testing import CliRunner
from feedline.content import ring_search, rings, votes
from feedline.content.ring_search import Support, rings_among
from feedline.protocol.errors import SetupError
from feedline.server.cli import feedline
from feedline.store.writer import one_by_one

from ..support.discussion import counted, counts_of, vote
from ..support.questions import ledger, reputation
from ..support.requests import listed, refusal
from .archive import support as records

RING, PAIR = ["r0", "r1", "r2", "r3"], ["p0", "p1"]


def crowd():
    """Two rings, among people who only look like one."""
    dice, dump = random.Random(2), []
    fans, public = [f"fan{n}" for n in range(30)], [f"u{n}" for n in range(30)]
    for author in "star", "niche", *RING, *PAIR, *fans, *public:
        dump += [records.post(f"{author}-{n}", author=author) for n in range(6)]
        dump += [records.comment(f"{author}-{n}", "star-0", author=author) for n in range(6, 12)]

    def give(voter, author, numbers, value=1):
        for n in numbers:
            dump.append(records.vote(voter, value, **{"post_id" if n < 6 else "comment_id": f"{author}-{n}"}))

    for voter, author in itertools.product(RING, RING):
        give(voter, author, range(4, 9))
    give("r0", "r1", [0], -1)
    for voter, author in itertools.permutations(PAIR):
        give(voter, author, range(12))
    for fan in fans:
        # They vote for nobody else, and the star returns every vote.
        give(fan, "star", range(12))
        give("star", fan, range(12))
    for fan in fans[:2]:
        give(fan, "niche", range(12))
    give("fan0", "r0", range(5))
    for voter in *public, *RING:
        for author in dice.sample(public, 8):
            give(voter, author, dice.sample(range(12), dice.choice([1, 1, 1, 3])))
    return dump


@pytest.mark.parametrize("deployment", ["sqlite", "postgres"])
async def test_rings_are_reported_and_reversed_and_fans_are_left_alone(
    site, backing, tmp_path, caplog, monkeypatch
):
    commands, backend, node = (
        records.Commands(tmp_path, backing.get("database")),
        site.backend(),
        site.nodes[0],
    )
    await commands.load(crowd())

    async def search():
        await ring_search.search(node.database, node.writer, time.time)
        page = await site.client("op", scope="ops").request("GET", "/v1/rings")
        return {each["members"][0]: each for each in page["items"]}

    async def command(*arguments):
        arguments = ["rings", *arguments, *map(str, commands.flags)]
        result = await asyncio.to_thread(CliRunner().invoke, feedline, arguments, catch_exceptions=False)
        return result.stdout

    found = await search()
    assert {(*each["members"], each["votes"], each["status"]) for each in found.values()} == {
        (*RING, 60, "open"),
        (*PAIR, 24, "open"),
    }
    ring, pair = found["r0"]["id"], found["p0"]["id"]
    assert await search() == found
    assert sorted(each.ring for each in caplog.records if hasattr(each, "ring")) == sorted([ring, pair])
    assert await listed(backend, "/v1/rings", limit=1) == [each["id"] for each in found.values()]
    assert await refusal(site.client("r0").request("GET", "/v1/rings")) == (403, "forbidden")

    # A reversal is cut short, by when the rest no longer looks like a ring.
    discard, steps = votes.discard, itertools.count()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rings, "_VOTES_A_STEP", 7)
        patch.setattr(votes, "discard", lambda *given: 1 / (next(steps) < 10) and discard(*given))
        await rings.reverse(node.writer, ring)
    assert (await search())["r0"]["status"] == "reversing"
    assert 0 < int((await command("reverse", ring)).removeprefix("Votes taken back: ").strip(".\n")) < 60
    await counted(site)
    assert [await reputation(backend, each) for each in (*RING, *PAIR)] == [50, -2, 0, 0, 120, 120]
    assert (await ledger(backend, "r2"))[-1]["points"] < 0
    assert (await counts_of(backend, "ext:r0-4"))["ups"] == 2
    assert await listed(backend, "/v1/rings", status="reversed") == [ring]
    assert await rings.reverse(node.writer, ring) == 0

    # One ring dissolves, and the other starts again.
    await backend.request("DELETE", "/v1/users/p0/votes")
    for voter, author in itertools.pairwise([*RING, "r0"]):
        client = site.client(voter)
        for n in range(12):
            await vote(client, f"ext:{author}-{n}")
    assert [(each["id"], each["status"]) for each in (await search()).values()] == [(ring, "open")]

    await command("dismiss", ring)
    assert json.loads(await command("list")) == (shown := (await search())["r0"])
    assert shown["status"] == "dismissed"
    with pytest.raises(SetupError, match="no ring 'nope'"):
        await command("reverse", "nope")
    await node.writer.submit(one_by_one(rings.forget_user), "r3")
    assert await listed(backend, "/v1/rings") == []


def test_a_ring_is_a_small_circle_whose_members_rest_on_each_other():
    def circle(name, size):
        return {f"{name}{n}": Support(10, {f"{name}{(n + 1) % size}": 10}) for n in range(size)}

    suspects = circle("a", 3) | circle("b", 2) | circle("large", 3_000)
    # One ring also backs another, and an author who returns nothing.
    suspects["b0"] = Support(20, {"b1": 10, "a0": 10})
    suspects["idol"] = Support(30, {"a1": 30})
    # These two fall once the fan is left out.
    suspects |= {"x": Support(30, {"y": 10, "fan": 20}), "y": Support(10, {"x": 10})}
    assert sorted(map(sorted, rings_among(suspects))) == [["a0", "a1", "a2"], ["b0", "b1"]]
