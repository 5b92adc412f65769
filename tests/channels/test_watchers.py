import gc

import pytest
from feedline.channels import watchers
from feedline.store.database import Unavailable

from ..support.nodes import NodeProcess
from ..support.site import until


async def shows(socket, channel, count):
    await socket.wait_for(
        lambda: [message["data"]["count"] for message in socket.on(channel)][-1:] == [count]
    )


async def test_watchers_are_counted_across_nodes_and_told_only_of_changes(site):
    ann = site.client("ann")
    thread = f"thread:{(await ann.create_post('x')).id}"
    counter = await site.socket("bob", channels=["app:news"])
    for channel in thread, "app:news":
        await counter.subscribe(f"watchers:{channel}")
    await shows(counter, f"watchers:{thread}", 0)

    viewers = [await site.socket(f"viewer{n}", channels=["app:news"]) for n in range(3)]
    for viewer in viewers:
        await viewer.subscribe(thread)
    await viewers[0].subscribe("app:news")
    await shows(counter, f"watchers:{thread}", 3)
    await viewers[1].drop()
    await viewers[2].command("unsubscribe", channel=thread)
    await shows(counter, f"watchers:{thread}", 1)
    await shows(counter, "watchers:app:news", 1)
    assert [message["data"] for message in counter.on("watchers:app:news")] == [
        {"id": "app:news", "count": n} for n in (0, 1)
    ]

    await ann.block("bob")
    await counter.wait_for(lambda: counter.on(f"watchers:{thread}")[-1]["type"] == "unsubscribed")
    refusals = {
        f"watchers:{thread}": "not_found",
        "watchers:app:orders": "forbidden",
        "watchers:home": "invalid_channel",
    }
    for channel, code in refusals.items():
        assert (await counter.command("subscribe", channel=channel))["error"]["code"] == code


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_a_killed_nodes_watchers_stop_counting(site, backing_flags, tmp_path):
    counter = await site.socket("bob", channels=["app:news"])
    await counter.subscribe("watchers:app:news")
    with NodeProcess(tmp_path, *backing_flags) as other:
        await (await site.socket("ann", url=other.url, channels=["app:news"])).subscribe("app:news")
        await shows(counter, "watchers:app:news", 1)
    await shows(counter, "watchers:app:news", 0)


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_nothing_piles_up_while_writes_fail_and_counts_heal_afterwards(start_site, monkeypatch):
    monkeypatch.setattr(watchers, "_PERIOD_SECONDS", 0.001)
    monkeypatch.setattr("feedline.server.background._RESTART_SECONDS", 0.001)
    site, tried = await start_site(), []
    counter, visitor = [await site.socket(user, channels=["app:*"]) for user in ("bob", "ann")]
    await counter.command("subscribe", channels=["watchers:app:first", "watchers:app:9"])
    await visitor.subscribe("app:first")
    await shows(counter, "watchers:app:first", 1)
    (own,) = [
        each for each in gc.get_objects() if type(each) is watchers.Watchers and "app:first" in each._watched
    ]

    def fail(_, counts, **__):
        tried.append(counts)
        raise Unavailable("the disk is full")

    with monkeypatch.context() as outage:
        outage.setattr(watchers, "_note", fail)
        channels = ["app:first"]
        for number in range(10):
            await visitor.command("unsubscribe", channels=channels)
            await visitor.command(
                "subscribe", channels=(channels := [f"app:{number}", f"watchers:app:x{number}"])
            )
            await until(lambda wanted=channels[0]: tried and wanted in tried[-1])
        await until(lambda: (tried[-1], len(own._asked)) == ({"app:9": 1}, 3))
    await shows(counter, "watchers:app:first", 0)
    await shows(counter, "watchers:app:9", 1)
