import asyncio
import gc
import weakref

import pytest
from feedline.feeds import snapshots

from ..support.discussion import comment, thread


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_snapshots_are_bounded_by_size_and_freed_when_dropped(start_site, monkeypatch, stack):
    monkeypatch.setattr(snapshots, "_MAX_BYTES", 10_000)
    site = await start_site()
    ann, held = site.client("ann"), site.nodes[0].threads._outlines._entries
    post = (await ann.create_post("x")).id
    for _ in range(10):
        await comment(ann, post)
    gc.disable()
    stack.callback(gc.enable)

    await thread(ann, post, limit=10)
    (first,) = map(weakref.ref, held.values())
    for limit in range(11, 20):
        assert len((await thread(ann, post, limit=limit))["items"]) == 10
    assert (len(held), first()) == (3, None)

    # One that is larger than the whole cache is still served.
    await asyncio.gather(*(comment(site.backend("ann"), post) for _ in range(30)))
    assert (len((await thread(ann, post))["items"]), len(held)) == (40, 0)
