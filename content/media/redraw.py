"""A program that draws an image anew, so that nothing of the file survives but its pixels and colours.

It reads standard input and writes standard output. On standard error it reports, as JSON, the result or why
there is none. It imports nothing of Feedline's, to start quickly.
"""

import json
import os
import signal
import sys
import warnings
from contextlib import suppress
from typing import IO, Any

from PIL import ExifTags, Image, ImageSequence, JpegImagePlugin

_MAX_FRAMES = 1_000
# All else that Pillow found beside the pixels, it would write out again: EXIF, XMP, comments.
_KEPT = "icc_profile", "transparency"
# By EXIF orientation. ImageOps.exif_transpose would also write the tags anew, and fails on odd ones.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class TooLarge(Exception):
    pass


def redraw(source: IO[bytes], target: IO[bytes], max_pixels: int) -> dict[str, Any]:
    # Pillow checks twice this, wherever a format lets the canvas grow.
    Image.MAX_IMAGE_PIXELS = max_pixels
    image = Image.open(source, formats=["JPEG", "PNG", "GIF", "WEBP"])
    options: dict[str, Any]
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        # With the same tables, little is lost. A phone's further pictures in the file are left out.
        kind, moves = "JPEG", False
        options = {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
    else:
        kind, moves = image.format or "", getattr(image, "is_animated", False)
        options = {"quality": 90, "method": 2} if kind == "WEBP" else {}

    timing = {"loop": image.info["loop"]} if "loop" in image.info else {}
    frames, durations, pixels = list[Image.Image](), list[float](), 0
    for frame in ImageSequence.Iterator(image) if moves else [image]:
        if (pixels := pixels + frame.width * frame.height) > max_pixels or len(frames) == _MAX_FRAMES:
            raise TooLarge
        frame.load()
        durations.append(frame.info.get("duration", 0))
        frames.append(_upright_and_bare(frame.convert("RGBA") if moves else frame))

    first, *rest = frames
    if rest:
        # Each frame is whole, so none may show through a later one.
        disposal = {"disposal": 2} if kind == "GIF" and any(map(_has_holes, frames)) else {}
        options |= {"save_all": True, "append_images": rest, "duration": durations, **timing, **disposal}
    first.save(target, kind, icc_profile=first.info.get("icc_profile"), **options)
    return {"extension": kind.lower().replace("jpeg", "jpg"), "width": first.width, "height": first.height}


def _upright_and_bare(frame: Image.Image) -> Image.Image:
    turn = None
    # Browsers show a photo whose EXIF is damaged, so that is no reason to refuse one.
    with suppress(Exception):
        turn = _TURNS.get(frame.getexif()[ExifTags.Base.Orientation])
    bare = frame.copy() if turn is None else frame.transpose(turn)
    bare.info = {name: frame.info[name] for name in _KEPT if name in frame.info}
    return bare


def _has_holes(frame: Image.Image) -> bool:
    return frame.getchannel("A").histogram()[0] > 0


def _report(max_pixels: int) -> dict[str, Any]:
    try:
        return redraw(sys.stdin.buffer, sys.stdout.buffer, max_pixels)
    except (TooLarge, Image.DecompressionBombError):
        return {
            "code": "too_large",
            "message": f"an image may have at most {max_pixels} pixels, in at most {_MAX_FRAMES} frames",
        }
    except Image.UnidentifiedImageError:
        return {"code": "invalid_request", "message": "the file is not a JPEG, PNG, GIF or WebP image"}
    except Exception as error:
        # A failed system call is the machine's fault. Decoders raise all sorts, but with no number.
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        return {"code": "invalid_request", "message": "the image is damaged or cut short"}


if __name__ == "__main__":
    max_pixels, max_seconds = map(int, sys.argv[1:])
    # It ends by itself, even if the node has died.
    signal.alarm(max_seconds)
    os.nice(10)
    warnings.simplefilter("ignore")
    print("\n" + json.dumps(_report(max_pixels)), file=sys.stderr)
