import asyncio
import random

import pytest
from feedline.content import counts
from feedline.content import reputation as rules
from feedline.store.writer import one_by_one

from ..support.discussion import comment, counted, moderate, thread, vote
from ..support.questions import accept, ask, ledger, reputation
from ..support.requests import refusal
from .archive import support as records


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_each_change_is_one_entry_and_its_reversal_the_opposite(site):
    ann, bob = site.client("ann"), site.client("bob")
    post = await ask(ann)
    answer, own = await comment(bob, post), await comment(ann, post)
    for value in 1, 0, -1, 1:
        await asyncio.gather(vote(ann, answer, value), vote(ann, answer, value), vote(bob, answer, value))
        await counted(site)
    for chosen in answer, answer, own, answer:
        await accept(ann, post, chosen)
    await asyncio.gather(vote(bob, post), vote(ann, post), vote(ann, own))
    await counted(site)

    entries = await ledger(bob, "bob")
    assert [(each["reason"], each["points"]) for each in entries] == [
        *(("votes", points) for points in (10, -10, -2, 12)),
        *(("accepted", points) for points in (15, -15, 15)),
    ]
    assert {(each["post_id"], each["comment_id"]) for each in entries} == {(post, answer)}
    assert [(each["points"], each["comment_id"]) for each in await ledger(site.backend(), "ann")] == [
        (10, None)
    ]
    assert (await reputation(ann, "bob"), await reputation(ann, "ann")) == (25, 10)
    # It names items that others may not see.
    assert await refusal(ledger(ann, "bob")) == (403, "forbidden")

    await site.backend().request("DELETE", "/v1/users/ann/votes")
    await counted(site)
    assert (await ledger(bob, "bob"))[-1]["points"] == -10
    assert (await reputation(ann, "bob"), await reputation(ann, "ann")) == (15, 10)

    while await site.nodes[0].writer.submit(one_by_one(rules.forget_user), "bob"):
        pass
    assert (await ledger(bob, "bob"), await reputation(ann, "bob"), await reputation(ann, "ann")) == (
        [],
        0,
        10,
    )


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_reputation_follows_from_what_stands_and_an_import_gives_the_same(site, backing, tmp_path):
    dice, people = random.Random(3), {name: site.client(name) for name in ("ann", "bob", "cy", "dee")}
    authors, threads = {}, {}
    for asker, client in people.items():
        authors[post := await ask(client)] = asker
        answers = {await comment(people[name], post): name for name in people}
        authors |= answers
        threads[post] = list(answers)
    standing = {}
    for _ in range(4):
        ballots = {
            (dice.choice([*people]), dice.choice([*authors])): dice.choice([1, 1, 0, -1]) for _ in range(30)
        }
        await asyncio.gather(
            *(vote(people[voter], item, value) for (voter, item), value in [*ballots.items()] * 2)
        )
        standing |= ballots
        accepted = {post: dice.choice(answers) for post, answers in threads.items()}
        for post, answer in accepted.items():
            await accept(people[authors[post]], post, answer)

    # With votes on them still waiting to be counted.
    backend, (lost, cut, hidden, _) = site.backend(), threads
    await backend.request("DELETE", f"/v1/posts/{lost}")
    await backend.request("DELETE", f"/v1/comments/{accepted[cut]}")
    await moderate(site, "comment", accepted[hidden], "removed")
    gone = {lost, *threads[lost], accepted[cut]}
    await counted(site)

    expected = dict.fromkeys(people, 0)
    for (voter, item), value in standing.items():
        if item not in gone and voter != authors[item]:
            expected[authors[item]] += {1: 10, 0: 0, -1: -2}[value]
    for post, answer in accepted.items():
        if answer not in gone and authors[post] != authors[answer]:
            expected[authors[answer]] += 15

    async def check():
        for name in people:
            entries = await ledger(backend, name)
            assert (
                await reputation(backend, name) == sum(each["points"] for each in entries) == expected[name]
            )
            assert not gone & {each["comment_id"] or each["post_id"] for each in entries}
        posts = [post for post in threads if post != lost]
        return [
            ((await backend.post(post)).accepted_id, [each["id"] for each in page["items"]])
            for post in posts
            for page in [await thread(backend, post), await thread(backend, post, sort="trending")]
        ]

    before = await check()
    commands = records.Commands(tmp_path, backing.get("database"))
    archive = await commands.export()
    for post in threads.keys() - {lost}:
        await backend.request("DELETE", f"/v1/posts/{post}")
    assert [await reputation(backend, name) for name in people] == [0, 0, 0, 0]
    assert (await commands.load(archive))["acceptance"] == (2, 0, 0)
    assert await check() == before
    assert (await commands.load(archive))["acceptance"] == (0, 2, 0)
    assert await check() == before


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_pass_that_fails_after_its_entries_leaves_none_to_be_repeated(site):
    ann, bob = site.client("ann"), site.client("bob")
    post = int(await ask(ann))

    @one_by_one
    def failing(transaction, _):
        counts.add_up(transaction)
        raise OSError(len(rules.entries(transaction.connection, "ann", 2**62, 10)))

    @one_by_one
    def note(transaction, change):
        counts.note(transaction, [change])

    writer = site.nodes[0].writer
    _, error = await asyncio.gather(
        writer.submit(note, counts.Change(post, post, ups=1, points=10)),
        writer.submit(failing, None),
        return_exceptions=True,
    )
    await counted(site)
    assert error.args == (1,)
    assert (len(await ledger(ann, "ann")), await reputation(bob, "ann")) == (1, 10)
