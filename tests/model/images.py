"""Uploads: making and deleting them, and who is served each. state.py knows what keeps one."""

import asyncio
from io import BytesIO

import aiohttp
from feedline.clients.requester import Upload
from PIL import Image

from ..support.requests import refusal
from .actions import action
from .model import BACKEND, USERS
from .nodes import claims_of
from .state import Picture


@action(1)
async def upload(world):
    """Each has a width of its own, by which it is known when it is served."""
    owner, width, file = world.pick(USERS), 1 + next(world.serial), BytesIO()
    Image.new("1", (width, 1)).save(file, "PNG")
    answer = await world.client(owner).request("POST", "/v1/media", Upload(file.getvalue()))
    await world.record(None, lambda state: state.images.update({answer["url"]: Picture(width, owner)}))


def _path_of(url):
    return url[url.index("/v1/") :]


@action(1)
async def delete_image(world):
    state, url = world.state, world.pick(world.state.urls)
    owner = state.images[url].owner
    actor = world.pick([owner or BACKEND, BACKEND, world.pick(USERS)])
    world.claim(url)
    request = world.client(actor).request("DELETE", _path_of(url))
    if owner is None:
        assert await refusal(request) == (404, "not_found")
    elif actor not in (owner, BACKEND):
        assert await refusal(request) == (403, "forbidden")
    else:
        await request
        await world.record(None, lambda state: state.drop_image(url))


async def check(world):
    async def fetch(http, url, viewer):
        token = viewer and world.site.token(viewer, **claims_of(viewer))
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with http.get(world.pick(world.site.urls) + _path_of(url), headers=headers) as answer:
            got = Image.open(BytesIO(await answer.read())).width if answer.ok else answer.status
        due = (True, world.state.images[url].width) if world.state.serves(url, viewer) else (False, 404)
        assert (answer.ok, got) == due, f"{url} is wrong for {viewer or 'the signed-out'}"

    async with aiohttp.ClientSession() as http:
        for url in world.state.urls:
            await asyncio.gather(*(fetch(http, url, viewer) for viewer in (None, BACKEND, *USERS)))
