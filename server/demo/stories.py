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


class Question(NamedTuple):
    """Each answer is a speaker and a text, and the first is the one to accept."""

    author: str
    community: str
    tags: list[str]
    title: str
    body: str
    answers: list[tuple[str, str]]


def _question(line: str) -> Question:
    author, community, tags, title, body, *answers = line.split("|")
    spoken = [(speaker, text) for speaker, _, text in (each.partition(":") for each in answers)]
    return Question(author, community, tags.split(","), title, body, spoken)


QUESTIONS = tuple(map(_question, Path(__file__).with_name("questions.txt").read_text("utf-8").splitlines()))
