"""The shapes and names of uploaded images."""

import re

from msgspec import Struct

PATH = "/v1/media/"
CONTENT_TYPES = {"jpg": "image/jpeg", "png": "image/png", "gif": "image/gif", "webp": "image/webp"}
# 128 random bits, since an image that nothing uses yet opens for whoever knows its name.
NAME = rf"[0-9a-f]{{32}}\.(?:{'|'.join(CONTENT_TYPES)})"

_MENTION = re.compile(f"{PATH}({NAME})")


class Uploaded(Struct):
    """As it stands, an entry for a post's `media`."""

    url: str
    width: int
    height: int


def names_in(*texts: str | None) -> set[str]:
    """Whatever the host before them, since a server's address may change."""
    return {name for text in texts if text for name in _MENTION.findall(text)}
