"""Views of the river, painted on the spot."""

import asyncio
import io
import math
from random import Random
from typing import NamedTuple

from msgspec.structs import replace
from PIL import Image, ImageDraw, ImageOps
from yarl import URL

from ...clients import Client
from ...protocol.models import Media

# Twice the size at which it is saved, which smooths the edges.
_WIDTH, _HEIGHT, _SHORE = 2000, 900, 580


class Scene(NamedTuple):
    author: str
    caption: str
    alt: str
    sky: str
    horizon: str
    hills: tuple[str, str]


SCENES = (
    Scene(
        "otter",
        "The last crossing of the day. No charge for the sky.",
        "A small boat on a river at sunset",
        "#5b4b9e",
        "#ffb977",
        ("#a8648c", "#5c3d6e"),
    ),
    Scene(
        "moth",
        "The big lamp was on again last night. Still no sign of a switch.",
        "A full moon over a river and a small boat",
        "#0f1c3f",
        "#4a6aa8",
        ("#2c4276", "#17264d"),
    ),
    Scene(
        "heron",
        "The view from my office. I have been in it since six.",
        "Green hills and a small boat on a clear morning",
        "#69b3ea",
        "#e6f5f7",
        ("#8cc49a", "#4e9470"),
    ),
)


async def upload(author: Client, scene: Scene) -> Media:
    """Its URL has no host, since the demo may next run on another port."""
    media = await author.upload_image(await asyncio.to_thread(_paint, scene))
    return replace(media, url=URL(media.url).path, alt=scene.alt)


def _paint(scene: Scene) -> bytes:
    random, light = Random(), "#fff6dc"
    rows = (bytes([255 * y // _SHORE]) * _WIDTH for y in range(_SHORE))
    shades = Image.frombytes("L", (_WIDTH, _SHORE), b"".join(rows))
    picture = Image.new("RGB", (_WIDTH, _HEIGHT))
    picture.paste(ImageOps.colorize(shades, scene.sky, scene.horizon))
    picture.paste(ImageOps.colorize(shades, scene.horizon, scene.sky), (0, _SHORE))
    pen = ImageDraw.Draw(picture)

    sun = random.randint(1100, 1600)
    pen.circle((sun, 250), 95, light)
    for y in range(_SHORE + 30, _HEIGHT, 38):
        middle, half = sun + random.randint(-35, 35), random.randint(40, 130)
        pen.rounded_rectangle((middle - half, y, middle + half, y + 8), 4, light)
    for colour, height in zip(scene.hills, (170, 75), strict=True):
        phase = random.uniform(0, math.tau)
        ridge = [
            (x, _SHORE - height * (1 + math.sin(x / 290 + phase) / 2.5 + math.sin(x / 110 - phase) / 9))
            for x in range(0, _WIDTH + 1, 10)
        ]
        pen.polygon([(0, _SHORE), *ridge, (_WIDTH, _SHORE)], colour)

    x, y = random.randint(350, 750), _SHORE + 150
    pen.polygon([(x - 130, y), (x + 140, y), (x + 90, y + 50), (x - 95, y + 50)], "#33263f")
    pen.polygon([(x + 8, y - 14), (x + 8, y - 250), (x + 125, y - 14)], light)
    pen.polygon([(x - 8, y - 14), (x - 8, y - 195), (x - 105, y - 14)], "#f2705e")

    picture.reduce(2).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()
