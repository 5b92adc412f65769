import pytest

from ..support.sockets import summary


@pytest.mark.parametrize("threshold", [1, 100], ids=["celebrity", "ordinary"])
async def test_a_follow_unfollow_and_block_act_at_once_and_replay_alike(start_site, threshold):
    site = await start_site(celebrity_threshold=threshold)
    ann, bob, cy = site.client("ann"), site.client("bob"), site.client("cy")
    await site.client("fan").follow("bob")
    live = await site.socket("ann")
    start = await live.subscribe("home")

    await bob.create_post("before the follow")
    await ann.follow("bob")
    await bob.create_post("followed")
    await ann.unfollow("bob")
    await bob.create_post("after the unfollow")
    await ann.follow("cy")
    await cy.block("ann")
    await cy.create_post("after the block")
    await ann.create_post("own")

    expected = ["refresh", "followed", "refresh", "refresh", "refresh", "own"]
    assert summary(await live.take("home", 6)) == expected
    resumed = await site.socket("ann")
    await resumed.subscribe("home", start)
    assert await resumed.take("home", 6) == live.on("home")
    assert [post.body for post in (await ann.home()).items] == ["own"]


async def test_the_python_client_goes_on_from_a_page(site):
    ann = site.client("ann")
    page = await ann.home()
    await ann.create_post("first")

    async for event in ann.subscribe("home", since=page.position):
        assert (event.type, event.data["body"]) == ("post.created", "first")
        break
