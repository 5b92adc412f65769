import asyncio
import io
import random
import socket
import threading
import time
from urllib.parse import urlsplit

import pytest
from feedline.content import uploads
from feedline.content.media.images import Redrawer
from feedline.protocol import limits
from feedline.protocol.errors import Refusal, SetupError
from feedline.server import media
from feedline.server.media import library_of
from feedline.server.settings import Settings
from feedline.store.tables import uploads as tables
from PIL import Image
from sqlalchemy import delete, select

from ...support.archive import export_records, import_records
from ...support.discussion import comment, community, moderate
from ...support.jobs import run_job
from ...support.requests import refusal, send
from ...support.s3 import S3
from ...support.site import until

on_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])
on_both = pytest.mark.parametrize("deployment", ["sqlite", "cluster"])
FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
KEYS = {"s3_key_id": "test", "s3_secret_key": "test"}


def picture(side=8, kind="PNG"):
    noise = Image.frombytes("RGB", (side, side), random.Random(side).randbytes(3 * side * side))
    noise.save(file := io.BytesIO(), kind)
    return file.getvalue()


def form(*files):
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="../a.png"\r\n'
    return (
        b"".join(head + b"Content-Type: image/png\r\n\r\n" + file + b"\r\n" for file in files)
        + b"--edge--\r\n"
    )


def post_form(site, body, headers=None, user="ann", **claims):
    return send(
        site.url, "POST", "/v1/media", body, user and site.token(user, **claims), FORM | (headers or {})
    )


async def upload(site, content):
    answer = await post_form(site, form(content))
    assert answer.status == 201, answer.content
    return answer.json["url"]


async def stored(site, owner="ann"):
    """Past the check of the image, which takes a process."""
    return "/v1/media/" + await site.nodes[0].images.library.add(owner, io.BytesIO(picture()), "png", None)


def fetch(site, url, method="GET", **options):
    return send(site.url, method, urlsplit(url).path, **options)


async def served(site, *urls):
    return [url for url in urls if (await fetch(site, url)).status == 200]


def column(site, column):
    return site.nodes[0].database.read(lambda connection: set(connection.scalars(select(column))))


async def files(site):
    """After the job has run."""
    node = site.nodes[0]
    await run_job(node, "media")
    names = {path.name for path in node.settings.data_dir.glob("media/*")}
    names |= await column(site, tables.upload_parts.c.upload)
    return {f"/v1/media/{name}" for name in names}


@on_both
async def test_an_upload_is_served_by_every_node_and_never_as_a_page(site, deployment):
    content = picture(400)
    answer = await post_form(site, form(content + b"<script>alert(1)</script>"))
    url = answer.json["url"]
    assert (answer.status, answer.json) == (201, {"url": url, "width": 400, "height": 400})
    # A cluster's nodes may be on different machines.
    assert (site.nodes[0].settings.data_dir / "media").exists() == (deployment == "sqlite")

    for _ in site.urls:
        image = await fetch(site, url)
        assert Image.open(io.BytesIO(image.content)).tobytes() == Image.open(io.BytesIO(content)).tobytes()
    assert b"script" not in image.content
    assert (image.headers["Content-Type"], image.headers["X-Content-Type-Options"]) == (
        "image/png",
        "nosniff",
    )
    assert "sandbox" in image.headers["Content-Security-Policy"]
    assert (await fetch(site, url, "HEAD")).headers["Content-Length"] == str(len(image.content))
    assert (await fetch(site, url, headers={"If-None-Match": image.headers["ETag"]})).status == 304
    for other in url.replace(".png", ".gif"), "/v1/media/..%2Ffeedline.db", "/v1/media/":
        assert (await fetch(site, other)).status == 404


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
async def test_a_hidden_posts_images_are_not_named_or_served(site):
    await community(site, "club", "ann", private=True)
    ann, private, held, removed, in_reply = site.client("ann"), *[await stored(site) for _ in range(4)]
    posts = [(await ann.create_post(private, community="club")).id]
    posts += [(await ann.create_post(url)).id for url in (held, removed)]
    reply = await comment(ann, posts[0], in_reply)
    await moderate(site, "post", posts[1], "held")
    await moderate(site, "post", posts[2], "removed")
    await moderate(site, "comment", reply, "removed")

    for path in "/v1/users/ann/posts", *(f"/v1/posts/{post}" for post in posts):
        assert b"/v1/media" not in (await send(site.url, "GET", path, token=site.token("bob"))).content
    assert await served(site, private, held, removed, in_reply) == []
    assert (await fetch(site, removed, token=site.token("ann"))).status == 404
    review = await fetch(site, removed, token=site.token("backend", scope="backend"))
    assert (review.status, review.headers["Cache-Control"]) == (200, "no-store")
    await moderate(site, "post", posts[2], "live")
    assert await served(site, removed) == [removed]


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


@on_both
async def test_no_other_use_brings_back_a_removed_image(site):
    ann, in_post, in_reply, innocent = site.client("ann"), *[await stored(site) for _ in range(3)]
    post, bobs = (await ann.create_post(in_post)).id, (await site.client("bob").create_post("his")).id
    reply = await comment(ann, bobs, in_reply)
    await comment(ann, bobs, innocent)
    for kind, item in ("comment", reply), ("post", post), ("post", bobs):
        await moderate(site, kind, item, "removed")
    await ann.update_user("ann", bio=f"{in_post} {in_reply} {innocent}")
    assert await served(site, in_post, in_reply, innocent) == [innocent]

    await site.backend().delete_post(post)
    await site.backend().delete_post(bobs)
    assert await served(site, in_post, in_reply, innocent) == [innocent]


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


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_images_in_the_database_are_exported_and_move_to_a_store_that_is_given_later(site, tmp_path):
    node, ann = site.nodes[0], site.client("ann")
    url, avatar = await upload(site, picture(400)), await stored(site)
    await comment(ann, (await ann.create_post(url)).id, url)
    await ann.request("PUT", "/v1/users/ann", {"avatar": avatar})
    content, records = (await fetch(site, url)).content, await export_records(site)

    for table in tables.uploads, tables.upload_parts, tables.upload_uses:
        await node.database.write(lambda connection, table=table: connection.execute(delete(table)))
    assert not await served(site, url, avatar)
    for _ in range(2):
        await import_records(site, records)
    assert await export_records(site) == records and (await fetch(site, url)).content == content
    assert await column(site, tables.uploads.c.expires_at) == {None}

    await library_of(node.database, node.writer, Settings(media_dir=tmp_path / "shared"), node.clock).tidy()
    assert (tmp_path / "shared" / url.rpartition("/")[2]).read_bytes() == content
    assert not await column(site, tables.upload_parts.c.upload)
    assert "--media-dir" in (await fetch(site, url)).json["error"]["message"]
    # A node without the store must leave the row, or the file would stay for ever.
    await ann.request("PUT", "/v1/users/ann", {"avatar": None})
    await files(site)
    assert len(await column(site, tables.uploads.c.name)) == 2


@pytest.mark.parametrize("deployment", ["cluster"])
async def test_an_s3_bucket(start_site, tmp_path, monkeypatch):
    with S3(tmp_path) as s3, socket.create_server(("127.0.0.1", 0)) as decoy:
        for name in "AWS_ENDPOINT", "AWS_ENDPOINT_URL_S3", "AWS_METADATA_ENDPOINT":
            monkeypatch.setenv(name, f"http://127.0.0.1:{decoy.getsockname()[1]}")
        s3.make_bucket("images")
        site = await start_site(s3_url=f"{s3.url}/images/site", **KEYS)
        ann, url = site.client("ann"), await upload(site, picture(400))
        assert (await post_form(site, form(b"<html>"))).status == 400
        assert s3.keys("images") == ["site/" + url.rpartition("/")[2]] and not await files(site)
        for _ in site.urls:
            Image.open(io.BytesIO((await fetch(site, url)).content)).load()

        await ann.delete_post((await ann.create_post(url)).id)
        await files(site)
        assert s3.keys("images") == []
        url = await stored(site)
        s3.stop()
        assert (await fetch(site, url)).status == (await post_form(site, form(picture()))).status == 503

        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"s3_url": "http://127.0.0.1/images"}, "FEEDLINE_S3_KEY_ID"),
        ({"s3_url": "http://127.0.0.1", **KEYS}, "bucket"),
        ({"s3_url": "http://127.0.0.1/images", "media_dir": "x"}, "not both"),
    ],
)
def test_a_store_that_is_half_given_is_refused(settings, cause):
    with pytest.raises(SetupError, match=cause):
        library_of(None, None, Settings(**settings), time.time)
