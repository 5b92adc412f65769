"""What the sample people post."""

from pathlib import Path
from typing import NamedTuple


class Story(NamedTuple):
    author: str
    community: str | None
    title: str | None
    body: str


def _story(line: str) -> Story:
    """The community and the title may be blank."""
    author, community, title, body = line.split("|")
    return Story(author, community or None, title or None, body)


STORIES = tuple(map(_story, Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()))
AFTERTHOUGHTS = ("Update: all is well.", "Edit: I stand by this.", "Correction: it was Tuesday.")
