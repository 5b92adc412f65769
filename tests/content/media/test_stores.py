"""Where the files are: the database, a folder or a bucket."""

import io
import socket
import time

import pytest
from feedline.protocol.errors import SetupError
from feedline.server.media import library_of
from feedline.server.settings import Settings
from feedline.store.tables import uploads as tables
from PIL import Image
from sqlalchemy import delete

from ...support.archive import export_records, import_records
from ...support.discussion import comment
from ...support.s3 import S3
from .support import (
    column,
    fetch,
    files,
    form,
    picture,
    post_form,
    served,
    stored,
    upload,
)

KEYS = {"s3_key_id": "test", "s3_secret_key": "test"}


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
