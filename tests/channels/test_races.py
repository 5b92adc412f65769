"""Subscribers that share a node, and changes that race with posts."""

import asyncio

import pytest

from ..support.sockets import summary


async def test_one_tab_does_not_unsubscribe_another(site):
    url, bob = site.url, site.client("bob")
    steady, *tabs = [await site.socket("ann", url=url) for _ in range(21)]
    await steady.subscribe("user:bob")

    async def flicker(tab):
        for _ in range(25):
            await tab.subscribe("user:bob")
            await tab.command("unsubscribe", channel="user:bob")

    flickering, sent = asyncio.gather(*map(flicker, tabs)), []
    while not flickering.done():
        sent.append((await bob.create_post(str(len(sent)))).body)
    await flickering
    await bob.create_post("sentinel")
    assert summary(await steady.take("user:bob", len(sent) + 1)) == [*sent, "sentinel"]


@pytest.mark.parametrize("threshold", [1, 4, 100], ids=["celebrity", "crossing", "ordinary"])
async def test_a_follow_that_races_posts_brings_every_later_one(start_site, threshold):
    site = await start_site(celebrity_threshold=threshold)
    star, fans = site.client("star"), {f"fan{number}": None for number in range(8)}
    for name in fans:
        fans[name] = await site.socket(name)
        await fans[name].subscribe("home")

    async def follow_in_turn():
        for name in fans:
            await site.client(name).follow("star")

    async def keep_posting():
        while not following.done():
            await star.create_post("more")

    following = asyncio.create_task(follow_in_turn())
    await asyncio.gather(following, *(keep_posting() for _ in range(3)))
    await star.create_post("sentinel")

    for name, socket in fans.items():
        await socket.wait_for(lambda socket=socket: "sentinel" in summary(socket.on("home")))
        refresh, *events = socket.on("home")
        witness = await site.socket(name)
        await witness.subscribe("user:star", refresh["position"])
        await witness.wait_for(lambda witness=witness: "sentinel" in summary(witness.on("user:star")))
        assert refresh["type"] == "refresh"
        assert [event["data"] for event in events] == [event["data"] for event in witness.on("user:star")]


@pytest.mark.parametrize("order", [["ann", "bob"], ["bob", "ann"]])
async def test_viewers_on_one_node_do_not_get_each_others_blocks(start_site, order):
    site = await start_site(celebrity_threshold=1)
    url, sockets, hidden = site.url, {}, {"ann": "cy", "bob": "dee"}
    for viewer in order:
        for author in "cy", "dee", "eve":
            await site.client(viewer).follow(author)
        await site.client(viewer).block(hidden[viewer])
        sockets[viewer] = await site.socket(viewer, url=url)
        await sockets[viewer].subscribe("home")

    await asyncio.gather(*(site.client(author).create_post(author) for author in ("cy", "dee")))
    await site.client("eve").create_post("sentinel")
    assert summary(await sockets["ann"].take("home", 2)) == ["dee", "sentinel"]
    assert summary(await sockets["bob"].take("home", 2)) == ["cy", "sentinel"]

    for socket in sockets.values():
        await socket.subscribe("user:eve")
    await site.client("eve").block("ann")
    await site.client("eve").create_post("not for ann")
    assert summary(await sockets["ann"].take("user:eve", 1)) == ["unsubscribed"]
    assert summary(await sockets["bob"].take("user:eve", 1)) == ["not for ann"]
