import io
import random
from urllib.parse import urlsplit

import pytest
from feedline.store.tables import uploads as tables
from PIL import Image
from sqlalchemy import select

from ...support.jobs import run_job
from ...support.requests import send

on_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])
on_both = pytest.mark.parametrize("deployment", ["sqlite", "cluster"])
FORM = {"Content-Type": "multipart/form-data; boundary=edge"}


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
