"""A reader turns away from an author in mid-connection."""

import pytest

from ..support.sockets import summary


@pytest.mark.parametrize("threshold", [1, 100], ids=["celebrity", "ordinary"])
async def test_after_a_block_mute_or_unfollow_live_events_replay_and_pages_agree(start_site, threshold):
    site = await start_site(celebrity_threshold=threshold)
    star, friend, readers = site.client("star"), site.client("friend"), {}
    for way in "block", "mute", "unfollow", "stay":
        for author in "star", "friend":
            await site.client(way).follow(author)
        live = await site.socket(way)
        readers[way] = live, await live.subscribe("home")

    await star.create_post("before")
    for way, (live, _) in readers.items():
        await live.take("home", 1)
        if way != "stay":
            await getattr(site.client(way), way)("star")
    await star.create_post("after")
    await friend.create_post("sentinel")

    for way, (live, start) in readers.items():
        assert summary(await live.take("home", 3)) == [
            "before",
            "after" if way == "stay" else "refresh",
            "sentinel",
        ]
        late = await site.socket(way)
        await late.subscribe("home", start)
        await late.wait_for(lambda late=late: "sentinel" in summary(late.on("home")))
        # A replay may already leave out what the `refresh` takes off the page.
        assert late.on("home") in (live.on("home"), live.on("home")[way != "stay" :])
        shown = [post.body for post in (await site.client(way).home()).items]
        assert shown == (["sentinel", "after", "before"] if way == "stay" else ["sentinel"])
