"""Taking an upload in: what is refused, and how slots and room are shared out."""

import asyncio
import io
import threading
from urllib.parse import urlsplit

import pytest
from feedline.content import uploads
from feedline.content.media.images import Redrawer
from feedline.protocol import limits
from feedline.protocol.errors import Refusal
from feedline.server import media
from feedline.store.tables import uploads as tables

from ...support.site import until
from .support import (
    FORM,
    column,
    files,
    form,
    on_both,
    on_sqlite,
    picture,
    post_form,
    stored,
    upload,
)


@on_sqlite
async def test_an_oversized_disguised_or_malformed_upload_is_refused_and_leaves_nothing(start_site):
    site = await start_site(max_upload_bytes=50_000, max_image_pixels=10_000)
    good = form(picture())
    cases = [
        (form(bytes(50_001)), {}, 413, "50000 bytes"),
        (b"", {"Content-Length": str(10**12)}, 413, "50000 bytes"),
        (iter([form(bytes(400_000))]), {}, 413, "50000 bytes"),
        (form(picture(101)), {}, 413, "10000 pixels"),
        (form(b"<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>"), {}, 400, "not a JPEG"),
        (form(picture(kind="TIFF")), {}, 400, "not a JPEG"),
        (form(b""), {}, 400, "not a JPEG"),
        (form(picture(60, "JPEG")[:-500]), {}, 400, "damaged"),
        (form(), {}, 400, "no file"),
        (form(picture(), picture()), {}, 400, "more than one"),
        (good[:-12], {}, 400, "malformed"),
        (b"junk", {}, 400, "malformed"),
        (good, {"Content-Type": "multipart/form-data"}, 400, "malformed"),
        (picture(), {"Content-Type": "image/png"}, 400, "multipart/form-data"),
        (good, {"Content-Encoding": "gzip"}, 400, "Content-Encoding"),
    ]
    for body, headers, status, cause in cases:
        answer = await post_form(site, body, headers)
        assert (answer.status, cause in answer.json["error"]["message"]) == (status, True), answer.content
    assert (await post_form(site, good, user=None)).status == 401
    assert (await post_form(site, good, can="read")).status == 403
    assert not await files(site) and not await column(site, tables.uploads.c.name)


@on_sqlite
async def test_a_user_who_stalls_uploads_holds_up_nobody_else(site, monkeypatch):
    monkeypatch.setattr(limits, "MEDIA", 1)
    _, stalled = await asyncio.open_connection("127.0.0.1", urlsplit(site.url).port)
    head = f"POST /v1/media HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {site.token('ann')}\r\n"
    stalled.write(f"{head}Content-Type: {FORM['Content-Type']}\r\nContent-Length: 999\r\n\r\n--edge".encode())

    async def ann_is_refused():
        return (await post_form(site, form())).json["error"]["code"] == "too_many"

    await until(ann_is_refused)
    assert (await post_form(site, form(picture()), user="bob")).status == 201
    stalled.close()
    await until(lambda: not site.nodes[0].images._under_way)
    assert len(await files(site)) == 1


@on_sqlite
async def test_with_no_slot_free_a_newcomer_displaces_an_upload_of_whoever_has_the_most(site, monkeypatch):
    monkeypatch.setattr(media, "_MAX_UNDER_WAY", 4)
    images, body, stalled = site.nodes[0].images, form(picture()), []

    async def stall(user):
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(site.url).port)
        head = f"POST /v1/media HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {site.token(user)}\r\n"
        head += f"Content-Type: {FORM['Content-Type']}\r\nContent-Length: {len(body)}\r\n\r\n"
        before = set(images._waiting)
        writer.write(head.encode() + body[:100])
        stalled.append((reader, writer))
        await until(lambda: set(images._waiting) - before)

    for user in "eve", "eve", "eve", "ann":
        await stall(user)
    assert (await post_form(site, body, user="eve")).status == 503
    await stall("bob")
    assert b" 503 " in await stalled[2][0].readline()
    # Eve has two, and so would Ann.
    assert (await post_form(site, body, user="ann")).status == 503
    assert (await post_form(site, body, user="cy")).status == 201

    statuses = []
    for reader, writer in stalled[:2] + stalled[3:]:
        writer.write(body[100:])
        statuses.append(int((await reader.readline()).split()[1]))
    assert statuses == [201, 503, 201, 201]
    for _, writer in stalled:
        writer.close()
    assert not images._under_way and not images._waiting and len(await files(site)) == 4


@on_sqlite
async def test_a_repeat_with_the_same_key_stores_one_file(site):
    key, ann = {"Idempotency-Key": "k"}, site.client("ann")
    first = await post_form(site, form(picture()), key)
    boundary = {"Content-Type": "multipart/form-data; boundary=other"}
    again = await post_form(site, form(picture()).replace(b"--edge", b"--other"), key | boundary)
    assert (again.status, again.json, len(await files(site))) == (201, first.json, 1)
    assert (await post_form(site, form(picture(9)), key)).status == 409

    await ann.delete_post((await ann.request("POST", "/v1/posts", {"media": [first.json]}))["id"])
    assert (await post_form(site, form(picture()), key)).status == 410
    assert not await files(site)


@on_sqlite
async def test_one_users_images_take_one_turn_and_those_that_wait_can_be_displaced(site, monkeypatch):
    monkeypatch.setattr(media, "_MAX_UNDER_WAY", 3)
    run, entered, release = Redrawer._run, [], threading.Event()

    def held_up(self, source, target):
        if source.tell() > 500:
            entered.append(source)
            release.wait(20)
        return run(self, source, target)

    monkeypatch.setattr(Redrawer, "_run", held_up)
    anns = asyncio.gather(*(post_form(site, form(picture(20))) for _ in range(3)))
    await until(lambda: entered and site.nodes[0].images._under_way.total() == 3)
    assert (await post_form(site, form(picture()), user="bob")).status == 201
    assert len(entered) == 1
    release.set()
    assert sorted(answer.status for answer in await anns) == [201, 201, 503]


@on_both
async def test_a_user_has_only_so_much_that_is_unused(start_site, monkeypatch):
    monkeypatch.setattr(limits, "MEDIA", 1)
    site = await start_site(max_upload_bytes=len(picture()))
    used, *_ = [await stored(site) for _ in range(3)]
    assert (await post_form(site, form(picture()))).json["error"]["code"] == "too_many"
    await site.client("ann").create_post(used)
    await upload(site, picture(7))

    monkeypatch.setattr(uploads, "MAX_UNUSED", 3)
    with pytest.raises(Refusal, match="at most 3 uploads"):
        await site.nodes[0].images.library.add("ann", io.BytesIO(b"x"), "png", None, 10**9)
