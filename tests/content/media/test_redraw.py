import io
import random

import pytest
from feedline.content.media.redraw import TooLarge, redraw
from PIL import ExifTags, Image, ImageOps, ImageSequence, PngImagePlugin

RED, BLUE = (255, 0, 0, 255), (0, 0, 255, 255)
PLACE = "Nowhere Lane"


@pytest.fixture(autouse=True)
def _pillows_own_limit_is_put_back(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def redrawn(content, max_pixels=10**6):
    report = redraw(io.BytesIO(content), target := io.BytesIO(), max_pixels)
    return report, target.getvalue(), Image.open(target)


def is_near(image, place, colour):
    return all(abs(a - b) < 30 for a, b in zip(image.convert("RGBA").getpixel(place), colour, strict=True))


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "WEBP"])
def test_a_photo_loses_its_place_and_stays_upright(kind):
    photo, exif, text = Image.new("RGB", (64, 32), BLUE), Image.Exif(), PngImagePlugin.PngInfo()
    photo.paste(RED, (0, 0, 32, 32))
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51, 30, 0), ExifTags.GPS.GPSMapDatum: PLACE}
    text.add_text("Location", PLACE)
    more = {"save_all": True, "append_images": [photo]} if kind == "MPO" else {}
    content = saved(photo, kind, exif=exif, xmp=PLACE.encode(), comment=PLACE, pnginfo=text, **more)
    assert Image.open(io.BytesIO(content)).getexif().get_ifd(ExifTags.IFD.GPSInfo)

    report, output, image = redrawn(content + f"<script>{PLACE}</script>".encode())
    assert PLACE.encode() not in output and not image.getexif()
    assert image.size == (report["width"], report["height"]) == (32, 64)
    assert is_near(image, (16, 8), RED) and is_near(image, (16, 56), BLUE)
    assert image.format == kind.replace("MPO", "JPEG")


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = saved(Image.frombytes("L", (3, 2), b"abcdef"), "PNG", exif=exif)
    assert redrawn(content)[2].tobytes() == ImageOps.exif_transpose(Image.open(io.BytesIO(content))).tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_damaged_exif_is_only_dropped(kind):
    content = saved(Image.new("RGB", (8, 8)), kind, exif=b"Exif\0\0" + PLACE.encode())
    assert PLACE.encode() in content and PLACE.encode() not in redrawn(content)[1]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("PNG", mode) for mode in ("1", "L", "LA", "P", "RGBA", "I;16")] + [("GIF", "P"), ("GIF", "L")],
)
def test_lossless_formats_keep_every_pixel(kind, mode):
    noise = Image.frombytes("RGBA", (8, 8), random.Random(1).randbytes(256))
    source = noise.convert("L").convert(mode) if mode == "I;16" else noise.convert(mode)
    content = saved(source, kind, comment=PLACE)
    _, output, image = redrawn(content)
    assert image.convert("RGBA").tobytes() == Image.open(io.BytesIO(content)).convert("RGBA").tobytes()
    assert PLACE.encode() not in output


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_keeps_its_quality_and_colour_profile(mode):
    content = saved(Image.new(mode, (16, 16)), "JPEG", quality=40, progressive=True, icc_profile=b"profile")
    image = redrawn(content)[2]
    assert (image.mode, image.info["icc_profile"]) == (mode, b"profile")
    assert image.quantization == Image.open(io.BytesIO(content)).quantization


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_an_animation_keeps_its_frames_and_all_count_towards_the_limit(kind):
    frames = [Image.new("RGBA", (48, 16)) for _ in range(3)]
    for n, frame in enumerate(frames):
        frame.paste(RED, (16 * n, 0, 16 * n + 16, 16))
    timing = {"duration": [50, 100, 200], "loop": 3, "disposal": 2 if kind == "GIF" else 0}
    content = saved(frames[0], kind, save_all=True, append_images=frames[1:], **timing)

    image = redrawn(content, 3 * 48 * 16)[2]
    assert image.info["loop"] == 3
    seen = [
        ([is_near(frame, (x, 8), RED) for x in (8, 24, 40)].index(True), frame.info["duration"])
        for frame in ImageSequence.Iterator(image)
    ]
    assert seen == [(0, 50), (1, 100), (2, 200)]
    with pytest.raises(TooLarge):
        redrawn(content, 3 * 48 * 16 - 1)
