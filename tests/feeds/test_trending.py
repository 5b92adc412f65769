import asyncio
import random
import time
from datetime import UTC, datetime

import pytest
from feedline.content import trends

from ..content.archive import support as records
from ..support.discussion import comment, counted, thread, vote
from ..support.questions import ask, reputation

DAY = 24 * 3600


def days_ago(days):
    return datetime.fromtimestamp(time.time() - days * DAY, UTC).isoformat()


def test_the_rank_orders_as_votes_that_halve_every_two_weeks():
    dice, now = random.Random(1), 500_000
    pairs = []
    for _ in range(300):
        votes = [(dice.choice([1, 1, -1]), dice.randrange(3_000)) for _ in range(dice.randrange(6))]
        trend = sum(value * trends.weight((now - hours) * 3_600 * 10**6) for value, hours in votes)
        assert trends.unpacked(trends.packed(trend)) == trend
        pairs.append((trends.rank(trend), sum(value * 0.5 ** (hours / 336) for value, hours in votes)))
    decayed = [value for _, value in sorted(pairs)]
    assert decayed == pytest.approx(sorted(decayed), abs=1e-4)


@pytest.mark.parametrize("deployment", ["sqlite", "postgres"])
async def test_40_fresh_votes_pass_900_old_ones_and_fall_back_when_taken_back(site, backing, tmp_path):
    born = {"created_at": days_ago(1_100)}
    dump = [records.post("q", kind="question", **born), {"type": "acceptance", "comment_id": "old"}]
    dump += [records.comment(name, "q", body=name, **born) for name in ("old", "fresh", "undated", "none")]
    dump += [records.comment("totals", "q", body="totals", anonymous_ups=5_000, **born)]
    dump += [{"type": "acceptance", "comment_id": "undated"}]
    dump += [
        records.vote(f"u{n}", comment_id="old", created_at=days_ago(n * 1_095 / 900)) for n in range(900)
    ]
    dump += [records.vote(f"u{n}", comment_id="undated") for n in range(50)]
    # A float would lose this one beside the fresh votes.
    dump += [records.vote("early", comment_id="fresh", created_at=days_ago(1_099))]
    loaded = await records.Commands(tmp_path, backing.get("database")).load(dump)
    backend = site.backend()
    assert loaded["acceptance"] == (1, 0, 1)
    assert await reputation(backend, "bob") == 10 * 5_951 + 15

    async def order(sort="trending"):
        await counted(site)
        return [each["body"] for each in (await thread(backend, "ext:q", sort=sort))["items"]]

    before = ["old", "totals", "undated", "fresh", "none"]
    assert await order() == before
    voters = [site.client(f"u{n}") for n in range(40)]
    await asyncio.gather(*(vote(each, "ext:fresh") for each in voters))
    assert await order() == ["fresh", "old", "totals", "undated", "none"]
    assert await order("top") == ["totals", "old", "undated", "fresh", "none"]

    # Casting an old vote again makes it no fresher.
    for item, value in ("ext:fresh", 0), ("ext:undated", 0), ("ext:undated", 1):
        await asyncio.gather(*(vote(each, item, value) for each in voters))
    assert await order() == before


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_snapshot_holds_when_a_fresh_vote_replaces_an_old_one(start_site):
    ahead = [-60 * DAY]
    site = await start_site(clock=lambda: time.time() + ahead[0])
    ann, bob = (site.client(name) for name in ("ann", "bob"))
    post = await ask(ann)
    ids = [await comment(ann, post) for _ in range(3)]
    await asyncio.gather(*(vote(ann, each) for each in ids))
    await counted(site)

    ahead[0] = 0
    first = await thread(ann, post, sort="trending", limit=1)
    # Its ups and downs stay as they were.
    await asyncio.gather(vote(ann, ids[0], 0), vote(bob, ids[0]))
    await counted(site)
    rest = await thread(ann, post, after=first["next"])
    assert [each["id"] for each in first["items"] + rest["items"]] == ids[::-1]
    assert (await thread(ann, post, sort="trending"))["items"][0]["id"] == ids[0]
