import asyncio
import itertools
import json
import random
import time

import pytest

from ..support.discussion import (
    comment,
    counted,
    counts_of,
    flat,
    shown_counts,
    shown_scores,
    shows_scores,
    thread,
    vote,
)
from ..support.requests import refusal


def last_counts(socket, channel):
    return shown_counts(socket.on(channel))


async def test_a_thread_carries_comments_and_counts_live_and_after_a_drop(site):
    ann = site.client("ann")
    post = (await ann.create_post("thread")).id
    channel, viewer = f"thread:{post}", await site.socket("bob")
    start = await viewer.subscribe(channel)
    await viewer.subscribe(f"counts:{post}")
    first = await comment(ann, post)

    voter = await site.socket("cy", codec="msgpack")
    ballots = [(post, -1), (post, 1), (post, 1), (first, -1), ("1", 1)]
    replies = await asyncio.gather(
        *(voter.command("vote", target=item, value=value) for item, value in ballots)
    )
    assert [reply["ok"] for reply in replies] == [True, True, True, True, False]

    def settled(socket):
        counts = last_counts(socket, channel)
        return [
            (counts.get(item, {}).get("score"), counts.get(item, {}).get("comments"))
            for item in (post, first)
        ] == [(1, 1), (-1, 0)]

    await viewer.wait_for(lambda: settled(viewer))
    assert last_counts(viewer, channel)[post]["version"] > replies[2]["data"]["counted_after"]
    await viewer.wait_for(
        lambda: last_counts(viewer, f"counts:{post}") == {post: last_counts(viewer, channel)[post]}
    )

    resumed = await site.socket("bob")
    await resumed.subscribe(channel, start)
    await resumed.wait_for(lambda: settled(resumed) and resumed.on(channel)[-1]["type"] == "comment.created")


async def test_votes_sent_without_waiting_take_effect_and_are_answered_in_order(site):
    ann, socket = site.client("ann"), await site.socket("bob")
    post = (await ann.create_post("x")).id
    # More than may wait at once, with refusals and other commands among them.
    commands = [{"op": "vote", "target": post, "value": n % 3 - 1} for n in range(1_201)]
    commands[5]["value"], commands[700]["target"] = 2, "1"
    commands[900] = {"op": "subscribe", "channel": f"counts:{post}"}
    for number, command in enumerate(commands, 100):
        await socket.connection.send(json.dumps(command | {"id": number}))

    await socket.wait_for(lambda: any(message.get("id") == 1_300 for message in socket.messages))
    replies = [message for message in socket.messages[1:] if message["type"] == "reply"]
    assert [reply["id"] for reply in replies] == list(range(100, 1_301))
    assert [reply["id"] for reply in replies if not reply["ok"]] == [105, 800]
    await counted(site)
    counts = await counts_of(ann, post)
    assert (counts["ups"], counts["downs"]) == (0, 1)


async def test_a_flood_of_votes_is_a_few_counts_a_second_that_end_on_the_true_value(site):
    post = (await site.client("ann").create_post("x")).id
    channel, viewer = f"counts:{post}", await site.socket("bob")
    await viewer.subscribe(channel)
    voters, began = [await site.socket(f"voter{n}") for n in range(4)], time.monotonic()

    for turn in itertools.count():
        await voters[turn % 4].command("vote", target=post, value=turn // 4 % 2 - 1)
        if turn >= 100 and len(viewer.on(channel)) > 3:
            break
    for voter in voters:
        await voter.command("vote", target=post, value=1)
    await shows_scores(viewer, channel, {post: 4})

    versions = [message["data"]["version"] for message in viewer.on(channel)]
    assert versions == sorted(versions)
    assert len(versions) <= 3 + 5 * (time.monotonic() - began)
    assert all(message.keys() == {"type", "channel", "data"} for message in viewer.on(channel))
    assert viewer.on(channel)[-1]["data"] == {"id": post} | await counts_of(site.client("ann"), post)


async def test_a_socket_watches_500_items(site):
    ann, viewer, voter = site.client("ann"), await site.socket("bob"), await site.socket("cy")
    posts = []
    for _ in range(10):
        posts += [post.id for post in await asyncio.gather(*(ann.create_post("x") for _ in range(50)))]
    assert (await viewer.command("subscribe", channels=[f"counts:{post}" for post in posts]))["ok"]
    await viewer.wait_for(lambda: shown_scores(viewer.messages) == dict.fromkeys(posts, 0))

    scores = {post: number % 3 - 1 for number, post in enumerate(posts)}
    for post, value in scores.items():
        await voter.connection.send(json.dumps({"op": "vote", "target": post, "value": value}))
    await viewer.wait_for(lambda: shown_scores(viewer.messages) == scores)
    assert all(m["channel"] == f"counts:{m['data']['id']}" for m in viewer.messages if m["type"] == "counts")


async def test_switching_threads_while_voting_in_both_ends_on_the_scores_that_pages_show(site, monkeypatch):
    monkeypatch.setattr("feedline.channels.state._COMMENTS_A_CHUNK", 2)
    ann, socket, chance = site.client("ann"), await site.socket("bob"), random.Random(1)
    posts = [(await ann.create_post("x")).id for _ in range(2)]
    items = {f"thread:{post}": [post, *[await comment(ann, post) for _ in range(4)]] for post in posts}
    start = (await ann.home()).position

    for channel, other in itertools.islice(itertools.cycle(itertools.permutations(items)), 30):
        ballots = [(chance.choice(own), chance.choice([1, 0, -1])) for own in items.values()]
        await asyncio.gather(
            socket.command("unsubscribe", channel=other),
            socket.subscribe(channel, start),
            *(socket.command("vote", target=item, value=value) for item, value in ballots),
        )
    await counted(site)

    for post, (channel, own) in zip(posts, items.items(), strict=True):
        await socket.subscribe(channel, start)
        scores = {each["id"]: each["counts"]["score"] for each in (await thread(ann, post))["items"]}
        scores[post] = (await counts_of(ann, post))["score"]
        await shows_scores(socket, channel, {item: score for item, score in scores.items() if score})
        assert shown_scores(socket.on(channel)).items() <= scores.items()
        assert {message["data"]["id"] for message in socket.on(channel)} <= set(own)


@pytest.mark.parametrize("order", [1, -1], ids=["blocker first", "blocker last"])
async def test_viewers_of_one_thread_each_get_their_own_view_live_replayed_and_in_pages(site, order):
    url, post = site.url, (await site.client("host").create_post("x")).id
    channel, foe, friend = f"thread:{post}", site.client("foe"), site.client("friend")
    clients = {user: site.client(user, url=url) for user in ["ann", "bob"][::order]}
    live = {user: await site.socket(user, url=url) for user in clients}
    for socket in live.values():
        start = await socket.subscribe(channel)
    await clients["ann"].block("foe")
    await clients["bob"].mute("foe")
    await live["ann"].wait_for(lambda: "refresh" in str(live["ann"].on(channel)))

    lone, answered = [await comment(foe, post, "rude") for _ in range(2)]
    answer = await comment(friend, post, "kind", answered)
    await foe.request("PATCH", f"/v1/comments/{lone}", {"body": "ruder"})
    await asyncio.gather(*(vote(clients["bob"], item) for item in (lone, answered, answer)))
    await counted(site)
    await comment(friend, post, "last")

    for user, client in clients.items():
        late = await site.socket(user, url=url)
        await late.subscribe(channel, start)
        for socket in live[user], late:
            await socket.wait_for(lambda s=socket: "'last'" in str(s.on(channel)))
            told = {message["data"]["id"] for message in socket.on(channel) if "data" in message}
            assert told & {lone, answered} == (set() if user == "ann" else {lone, answered})
            assert shown_scores(socket.on(channel))[answer] == 1
        bodies = [each["body"] for each in flat((await thread(client, post, sort="old"))["items"])]
        assert bodies == (["", "kind", "last"] if user == "ann" else ["ruder", "rude", "kind", "last"])
        own = await client.request("GET", "/v1/votes", query={"ids": answer})
        assert own["votes"] == {answer: int(user == "bob")}

    await site.client("host").block("ann")
    await live["ann"].wait_for(lambda: live["ann"].on(channel)[-1]["type"] == "unsubscribed")
    assert await refusal(thread(clients["ann"], post)) == (404, "not_found")
