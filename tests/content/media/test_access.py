import asyncio

import pytest
from feedline.content.media import access
from feedline.store.tables.uploads import upload_uses
from sqlalchemy import delete

from ...support.archive import export_records, import_records
from ...support.discussion import comment, community, moderate
from ...support.requests import refusal
from .support import fetch, on_both, on_sqlite, picture, stored

EVERYONE = {None, "ann", "bob", "eve"}


async def viewers(site, url):
    """Who can open it. Nobody else can tell it from one that does not exist, by any kind of request."""
    found = set()
    for user in EVERYONE:
        token = user and site.token(user)
        answer = await fetch(site, url, token=token)
        kept = await fetch(site, url, "HEAD", token=token, headers={"If-None-Match": f'"{url[10:]}"'})
        assert (answer.status, kept.status) in ((200, 304), (404, 404))
        if user or answer.status == 404:
            assert answer.headers["Cache-Control"] == kept.headers["Cache-Control"] == "no-store"
        if answer.status == 200:
            found.add(user)
    return found


@on_both
async def test_an_image_opens_for_whoever_may_now_see_something_that_uses_it(site):
    ann, backend, url = site.client("ann"), site.backend(), await stored(site)
    await community(site, "club", "ann", "bob", private=True)
    assert await viewers(site, url) == EVERYONE
    assert (await fetch(site, url)).headers["Cache-Control"] == "no-store"

    post = (await ann.create_post(url, community="club")).id
    assert await viewers(site, url) == {"ann", "bob"}
    assert (await fetch(site, url, token=site.token("bob", can="vote"))).status == 404
    await moderate(site, "post", post, "held")
    assert await viewers(site, url) == {"ann"}
    await backend.remove_member("club", "ann")
    assert await viewers(site, url) == set()
    assert await backend.image(f"https://elsewhere.invalid{url}") == picture()
    assert await refusal(backend.as_user("eve").image(url)) == (404, "not_found")
    await moderate(site, "post", post, "live")
    assert await viewers(site, url) == {"bob"}

    await community(site, "club", private=False)
    assert await viewers(site, url) == EVERYONE
    headers = (await fetch(site, url)).headers
    assert "s-maxage" in headers["Cache-Control"] and "Authorization" in headers["Vary"]
    await community(site, "club", private=True)
    await ann.update_user("ann", avatar=url)
    assert await viewers(site, url) == EVERYONE
    await ann.block("bob")
    assert await viewers(site, url) == EVERYONE - {"bob"}
    await ann.update_user("ann", avatar=None)
    assert await viewers(site, url) == set()


@on_sqlite
async def test_a_comments_image_is_hidden_with_its_post(site):
    bob, url = site.client("bob"), await stored(site)
    post = (await bob.create_post("his")).id
    reply = await comment(site.client("ann"), post, url)
    await bob.block("eve")
    assert await viewers(site, url) == EVERYONE - {"eve"}
    await moderate(site, "post", post, "held")
    assert await viewers(site, url) == {"bob"}
    await moderate(site, "comment", reply, "held")
    assert await viewers(site, url) == set()
    await moderate(site, "post", post, "live")
    assert await viewers(site, url) == {"ann"}


@on_both
@pytest.mark.parametrize("kind", ["post", "comment"])
async def test_an_image_that_was_edited_out_opens_only_for_those_who_may_read_a_version_with_it(site, kind):
    ann, backend = site.client("ann"), site.backend()
    first, second = await stored(site), await stored(site)
    item = (await ann.create_post(first)).id if kind == "post" else None
    item = item or await comment(ann, (await ann.create_post("x")).id, first)
    path = f"/v1/{kind}s/{item}"

    async def edit_while(status, client, body):
        await moderate(site, kind, item, status)
        await client.request("PATCH", path, {"body": body})
        await moderate(site, kind, item, "live")
        return await viewers(site, first), await viewers(site, second)

    await ann.request("PATCH", path, {"body": "none"})
    await moderate(site, kind, item, "held")
    await ann.request("PATCH", path, {"body": second})
    assert await edit_while("held", ann, "second thoughts") == (EVERYONE, {"ann"})
    assert await edit_while("removed", backend, "redacted") == ({"ann"}, {"ann"})

    await ann.request("POST", f"{path}/rollback", {"revision": 1})
    assert (await viewers(site, first), await viewers(site, second)) == (EVERYONE, {"ann"})

    records = await export_records(site)
    await site.nodes[0].database.write(lambda connection: connection.execute(delete(upload_uses)))
    await import_records(site, records)
    assert (await viewers(site, first), await viewers(site, second)) == (EVERYONE, {"ann"})


@on_sqlite
async def test_a_copied_url_opens_nothing_even_after_the_backend_edits_what_holds_it(site):
    eve, backend, url = site.client("eve"), site.backend(), await stored(site)
    await community(site, "club", "ann", private=True)
    await site.client("ann").create_post(url, community="club")
    post = (await eve.create_post(url)).id
    reply = await comment(eve, post, url)
    await eve.update_user("eve", avatar=url)

    await backend.edit_post(post, tags=["red"])
    await backend.request("PATCH", f"/v1/comments/{reply}", {"body": f"{url} [edited]"})
    await backend.update_user("eve", bio="verified")
    assert await viewers(site, url) == {"ann"}


@on_sqlite
async def test_an_import_keeps_images_as_hidden_as_they_were(site):
    ann, held, removed = site.client("ann"), await stored(site), await stored(site)
    for url, status in (held, "held"), (removed, "removed"):
        await moderate(site, "post", (await ann.create_post(url)).id, status)
    await ann.update_user("ann", bio=removed)

    records = await export_records(site)
    await site.nodes[0].database.write(lambda connection: connection.execute(delete(upload_uses)))
    assert await viewers(site, held) == set()
    await import_records(site, records)
    assert (await viewers(site, held), await viewers(site, removed)) == ({"ann"}, set())


@on_both
async def test_a_community_or_a_thread_full_of_hidden_uses_is_passed_over(site, monkeypatch):
    monkeypatch.setattr(access, "_LOOKS", 3)
    ann, url = site.client("ann"), await stored(site)
    await community(site, "club", "ann", private=True)
    await community(site, "town")
    thread = (await ann.create_post("held soon")).id
    await asyncio.gather(*(ann.create_post(url, community="club") for _ in range(41)))
    await asyncio.gather(*(comment(site.backend("ann"), thread, url) for _ in range(21)))
    await moderate(site, "post", thread, "held")
    assert await viewers(site, url) == {"ann"}
    await ann.create_post(url, community="town")
    assert await viewers(site, url) == EVERYONE


@on_sqlite
@pytest.mark.parametrize("status", ["live", "held", "removed"])
async def test_the_check_costs_the_same_however_many_items_use_the_image(site, status):
    def steps(connection, name, viewer):
        driver, taken = connection.connection.driver_connection, []
        driver.set_progress_handler(lambda: taken.append(1), 1)
        try:
            assert access.find(connection, name, viewer) is None
        finally:
            driver.set_progress_handler(None, 1)
        return len(taken)

    await community(site, "club", private=True)
    costs = []
    for count in 30, 200:
        name = (await stored(site, "backend"))[10:]
        post = {"type": "post", "author": "ann", "body": "x", "community": "club", "status": status}
        ids = [str(count * 10**6 + n) for n in range(count)]
        uses = [{"type": "upload_use", "upload": name, "post_id": each} for each in ids]
        await import_records(site, [*(post | {"id": each} for each in ids), *uses])
        costs.append([await site.nodes[0].database.read(steps, name, viewer) for viewer in (None, "eve")])
    assert all(many < few * 1.2 for few, many in zip(*costs, strict=True)), costs
