"""What one user's subscriptions can make a node hold."""

import pytest
from feedline.channels import views
from feedline.protocol import limits

from ..support.archive import import_records
from ..support.site import until
from ..support.sockets import summary

pytestmark = pytest.mark.parametrize("deployment", ["sqlite"])


async def live_subscriptions(site):
    found = [each for session in site.sessions() for each in session.subscriptions.values()]
    await until(lambda: all(each.live or each.ended for each in found))
    return found


async def test_a_users_subscriptions_share_their_blocks_wherever_they_resume(site):
    ann, positions = site.client("ann"), []
    await ann.block("foe")
    for name in "abcd":
        positions.append((await ann.home()).position)
        await ann.block(name)
        await site.client(name).create_post("while blocked", tags=["0"])
        await ann.unblock(name)
    await site.client("a").create_post("afterwards", tags=["0"])

    sockets = [await site.socket("ann") for _ in range(2)]
    for socket in sockets:
        for number, since in enumerate([*positions, None, None]):
            await socket.subscribe(f"tag:{number}", since)
    held = await live_subscriptions(site)
    # One copy with the blocks that have ended, and one without.
    assert (len(held), len({id(each._view.viewer) for each in held})) == (12, 2)
    for socket in sockets:
        assert summary(await socket.take("tag:0", 9)) == [*["refresh"] * 8, "afterwards"]


async def test_a_user_listens_to_only_so_many_sources_on_a_node(site, monkeypatch):
    monkeypatch.setattr(limits, "ROUTES_A_SOCKET", 5)
    monkeypatch.setattr(limits, "ROUTES_A_USER", 25)
    await import_records(site, [{"type": "follow", "user": "ann", "tag": f"{n}"} for n in range(10)])

    async def at_home(socket):
        await socket.subscribe("home")
        await live_subscriptions(site)
        return socket

    first, second, third = [await at_home(await site.socket("ann")) for _ in range(3)]
    [ended] = await third.take("home", 1)
    assert (ended["type"], ended["reason"]) == ("unsubscribed", "too_many")

    acting = await site.socket()
    await acting.command("hello", token=site.token("host", scope="backend"), **{"as": "ann"})
    await at_home(acting)
    await third.subscribe("tag:0")
    await site.client("bob").create_post("one", tags=["0"])
    for socket, channel in (first, "home"), (second, "home"), (acting, "home"), (third, "tag:0"):
        assert summary(await socket.take(channel, 1)) == ["one"]

    await acting.drop()
    await second.command("unsubscribe", channel="home")
    await third.command("unsubscribe", channel="tag:0")
    await until(lambda: len(site.sessions()) == 3)
    await at_home(third)
    await site.client("bob").create_post("two", tags=["0"])
    assert summary(await third.take("home", 2)) == ["unsubscribed", "two"]


async def test_homes_that_reload_together_read_their_follows_once(site, monkeypatch):
    for _ in range(5):
        await (socket := await site.socket("ann")).subscribe("home")
    await live_subscriptions(site)
    reads, pulled_sources = [], views.pulled_sources
    monkeypatch.setattr(
        views, "pulled_sources", lambda c, users: reads.extend(users) or pulled_sources(c, users)
    )

    await site.client("ann").request("PUT", "/v1/follows/tag/t")
    await socket.take("home", 1)
    await live_subscriptions(site)
    assert reads == ["ann"]
