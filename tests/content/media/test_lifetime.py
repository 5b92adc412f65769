"""How long an image is kept."""

import asyncio
import time

from feedline.content import uploads
from feedline.store.tables import uploads as tables

from ...support.discussion import comment, moderate
from ...support.requests import refusal
from .support import (
    column,
    files,
    on_both,
    served,
    stored,
)


@on_both
async def test_an_upload_lasts_as_long_as_something_uses_it(start_site):
    ahead = 0
    site = await start_site(lambda: time.time() + ahead)
    ann = site.client("ann")
    every = [await stored(site) for _ in range(8)]
    own, shared, edited_in, in_reply, edited_reply, avatar, in_data, unused = every

    first = (await ann.request("POST", "/v1/posts", {"media": [{"url": own}, {"url": shared}]}))["id"]
    second = (await ann.create_post(f"![](https://example.com{shared})", data={"cover": in_data})).id
    await ann.request("PATCH", f"/v1/posts/{first}", {"media": [], "url": edited_in})
    await comment(ann, first, in_reply)
    reply = await comment(ann, second)
    await ann.request("PATCH", f"/v1/comments/{reply}", {"body": edited_reply})
    await ann.request("PUT", "/v1/users/ann", {"avatar": avatar})
    await ann.request("PUT", "/v1/users/ann", {"name": "Ann"})
    left = set(every)
    assert await files(site) == left

    async def are_gone(*urls):
        left.difference_update(urls)
        assert set(await served(site, *every)) == left
        assert await files(site) == left

    ahead = uploads.UNUSED_SECONDS + 60
    await files(site)
    await are_gone(unused)
    await ann.delete_post(first)
    await are_gone(own, edited_in, in_reply)
    await ann.request("DELETE", f"/v1/comments/{reply}")
    await ann.request("PUT", "/v1/users/ann", {"avatar": None})
    await are_gone(edited_reply, avatar)
    await ann.delete_post(second)
    await are_gone(shared, in_data)
    assert not await column(site, tables.uploads.c.name) and not await column(
        site, tables.upload_uses.c.upload
    )


@on_both
async def test_erasing_a_user_removes_their_uploads(site, monkeypatch):
    monkeypatch.setattr(uploads, "_STEP_ROWS", 2)
    anns, bobs = [await stored(site) for _ in range(3)], await stored(site, "bob")
    await site.client("bob").create_post(f"{anns[0]} {bobs}")
    await site.client("ann").request("PUT", "/v1/users/ann", {"avatar": bobs})
    await site.backend().request("DELETE", "/v1/users/ann")
    assert await served(site, *anns, bobs) == [bobs] and await files(site) == {bobs}
    assert await column(site, tables.upload_uses.c.profile) == {""}


@on_both
async def test_only_its_owner_and_the_backend_keep_an_image_or_delete_it(site):
    ann, eve, backend = site.client("ann"), site.client("eve"), site.backend()
    linked, featured, dropped, banned = [await stored(site) for _ in range(4)]
    post = await ann.create_post(f"{linked} {featured}")
    await backend.create_post(f"{featured} {dropped} {banned}")
    await eve.update_user("eve", bio=linked)
    await comment(site.backend("eve"), (await eve.create_post(linked)).id, linked)
    await moderate(site, "post", (await eve.create_post(featured)).id, "removed")
    await ann.delete_post(post.id)

    assert await refusal(eve.delete_image(dropped)) == (403, "forbidden")
    await asyncio.gather(ann.delete_image(dropped), backend.delete_image(banned))
    assert await refusal(ann.delete_image(dropped)) == (404, "not_found")
    assert await served(site, linked, featured, dropped, banned) == [featured]

    supplied = await stored(site, "backend")
    await site.backend("eve").create_post(supplied)
    assert await files(site) == {featured, supplied}
    assert await column(site, tables.uploads.c.expires_at) == {None}
